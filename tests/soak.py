"""Checks generated problems against the oracles: `python tests/soak.py [COUNT] [FIRST_SEED]`."""

import sys
import traceback

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import oracles
from checks import assert_curve_is_exact
from problems import FAMILIES, hard, sigma_for_span
from sigmapath import GraphClassifier, Harmonic, Instance, Mincut, neighbor_graph


def check_problem(seed):
    """Returns the largest error of a score."""
    rng = np.random.default_rng(seed)
    family, classes = rng.choice(list(FAMILIES)), int(rng.integers(2, 5))
    n = int(rng.integers(8, 40) if seed % 10 == 0 else np.exp(rng.uniform(2, 6.3)))
    X, y = hard(family, n, classes, rng)
    k, mode = (
        int(rng.integers(1, 12)),
        rng.choice(["union", "mutual", "complete" if n < 60 else "union"]),
    )
    options = {
        "mode": str(mode),
        "scaling": rng.choice(["local", None]),
        "connect": rng.random() < 0.7,
    }
    graph = neighbor_graph(X, k, **options)
    lengths = oracles.dense(graph.distances)
    reached = oracles.reachable(lengths, y)
    if family != "near_ties":  # there, rounding decides which neighbour is nearer
        plain = neighbor_graph(X, k, mode=str(mode), scaling=None, connect=False)
        assert_allclose(
            oracles.dense(plain.distances), oracles.graph_lengths(X, k, mode), rtol=1e-12
        )

    solver = "auto" if rng.random() < 0.3 else "cg"
    sigma, class_mass = (
        sigma_for_span(graph, np.exp(rng.uniform(0, 7.5))),
        rng.choice([0, 0, 0.5, 1]),
    )
    longest = np.max(graph.distances.data, initial=0)

    def expected_scores(sigma):
        return oracles.harmonic(
            lengths, y, sigma, class_mass, unbounded=(longest / sigma) ** 2 > 5000
        )

    truth = rng.integers(classes, size=n)
    task = Instance(graph, y, truth, Harmonic(class_mass, solver=solver))
    error = np.abs(task.scores(sigma) - expected_scores(sigma)).max()
    assert error < 1e-6

    if seed % 10 == 0 and family not in ("near_ties", "duplicates"):
        low = sigma_for_span(graph, 100)
        curve = task.loss_curve((low, 10 * low))
        # Rounding blurs where a margin fades into the tie band. The curve must own up to that.
        margins = [
            np.diff(np.sort(expected_scores(s)[reached])[:, -2:]).min() for s in curve.bounds
        ]
        tolerance = max(1e-6, curve.edge_error) if min(margins) < 1e-10 else 1e-6
        assert_curve_is_exact(
            curve,
            lambda s: oracles.predictions(expected_scores(s), reached),
            y,
            truth,
            scan=30,
            tolerance=tolerance,
        )
    if seed % 10 == 1 and family not in ("near_ties", "duplicates") and n < 150 and longest:
        binary = np.minimum(y, 1)
        expected = np.where(reached, oracles.side_by_max_flow(lengths, binary, sigma, 1), -1)
        assert_array_equal(Instance(graph, binary, labeler=Mincut()).predict(sigma), expected)

    model = GraphClassifier(n_neighbors=k, **{**options, "connect": True}).fit(X, y)
    assert_allclose(model.label_distributions_.sum(axis=1), 1)
    assert_array_equal(model.transduction_[y >= 0], y[y >= 0])
    assert_allclose(model.predict_proba(X + 0.01).sum(axis=1), 1)
    return error


def main(count=10_000, first=0):
    worst, failed = 0, 0
    for seed in range(first, first + count):
        try:
            worst = max(worst, check_problem(seed))
        except Exception:
            failed += 1
            print(f"seed {seed}\n{traceback.format_exc(limit=-3)}", flush=True)
    print(f"largest score error {worst:.1e}\n{count - failed} passed, {failed} failed")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
