"""Each public feature beside its fastest peer, in one run and on the same threads."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.semi_supervised import LabelSpreading
from threadpoolctl import threadpool_info

from sigmapath import GraphClassifier, Instance, Mincut, neighbor_graph

from . import peers
from .data import Array, features, hide_labels, pair_instance, parser
from .report import seconds, timed, write_table

Rows = Iterator[list[str]]
SETS = ("mnist", "fashion_mnist")


def compare(
    work: str,
    ours: Callable[[], Any],
    rivals: dict[str, Callable[[], Any]],
    note: Callable[[Any, Any], str],
) -> list[str]:
    our_time, our_result = timed(ours)
    name, (their_time, their_result) = min(
        ((name, timed(run)) for name, run in rivals.items()), key=lambda item: item[1][0]
    )
    ratio = f"{their_time / our_time:.1f}×"
    return [
        work,
        seconds(our_time),
        name,
        seconds(their_time),
        ratio,
        note(our_result, their_result),
    ]


def accuracies(truth: Array, rows: Any) -> Callable[[Any, Any], str]:
    return lambda *both: (
        "accuracy " + " / ".join(f"{np.mean((p == truth)[rows]):.3f}" for p in both)
    )


def solves(folder: Path | None, rng: np.random.Generator) -> Rows:
    for name in SETS:
        X, truth = features(name, folder)
        graph, y = neighbor_graph(X), hide_labels(truth, 10, rng)
        for factor in (0.25, 0.35, 1):
            yield solve_row(
                f"ten-class solve, {name}, σ = {factor}", graph, y, factor * graph.median_distance
            )


def solve_row(work: str, graph: Any, y: Array, sigma: float) -> list[str]:
    """Each peer runs at the loosest tolerance that brings it within 1e-6 of a far tighter solve."""
    lengths = graph.distances
    reference = peers.cg_scores("approx-chol", lengths, y, sigma, 1e-14)
    rivals: dict[str, Callable[[], Any]] = {}
    patience = np.inf
    for name in peers.PRECONDITIONERS:
        with contextlib.suppress(TimeoutError):
            for rtol in 10.0 ** -np.arange(5, 14):
                run = partial(peers.cg_scores, name, lengths, y, sigma, rtol)
                taken, scores = timed(partial(run, patience), most=1)
                if np.abs(scores - reference).max() <= 1e-6:
                    # A peer that takes longer than this is not the fastest.
                    rivals[name], patience = run, min(patience, 1.5 * taken)
                    break

    def errors(ours: Array, theirs: Array) -> str:
        return "error " + " / ".join(
            f"{np.abs(s - reference).max():.0e}" for s in (ours[y < 0], theirs)
        )

    return compare(work, lambda: Instance(graph, y).scores(sigma), rivals, errors)


def fits(folder: Path | None, rng: np.random.Generator) -> Rows:
    def poisson(X: Array, y: Array) -> Array:
        return peers.graphlearning_labels("poisson", peers.graphlearning_graph(X), y)

    for name in SETS:
        X, truth = features(name, folder)
        y = hide_labels(truth, 10, rng)
        for title, model in (
            ("σ fixed", GraphClassifier(sigma=0.33)),
            ("tuned", GraphClassifier()),
        ):
            rivals = {"GraphLearning Poisson": partial(poisson, X, y)}
            yield compare(
                f"`fit`, {title}, {name}, 70,000",
                partial(model.fit_predict, X, y),
                dict(rivals),
                accuracies(truth, y < 0),
            )
        for n in (2000, 10_000):
            y = hide_labels(truth[:n], 10, rng)
            rivals = {"GraphLearning 8 × 5 grid": partial(peers.graphlearning_grid, X[:n], y)}
            ours = partial(GraphClassifier().fit_predict, X[:n], y)
            yield compare(
                f"`fit`, tuned, {name}, {n:,}", ours, dict(rivals), accuracies(truth[:n], y < 0)
            )


def predictions(folder: Path | None, rng: np.random.Generator) -> Rows:
    for name, n in (("mnist", 60_000), ("fashion_mnist", 2000)):
        X, truth = features(name, folder)
        y = hide_labels(truth[:n], 10, rng)
        ours = GraphClassifier().fit(X[:n], y)
        theirs = LabelSpreading(
            kernel="knn", n_neighbors=10, alpha=0.9, max_iter=1000, n_jobs=-1
        ).fit(X[:n], y)
        note = accuracies(truth[-10_000:], ...)
        for count in (1, 10_000):
            new = X[-count:]
            rivals = {"LabelSpreading": partial(theirs.predict, new)}
            work = f"`predict` {count:,}, {name}, fitted on {n:,}"
            yield compare(
                work, partial(ours.predict, new), dict(rivals), note if count > 1 else lambda *_: ""
            )


def curve_row(
    name: str, graph: Any, y: Array, truth: Array, bounds: tuple[float, float]
) -> list[str]:
    sigmas = np.linspace(*bounds, 50)
    return compare(
        f"`loss_curve`, {name}, {len(y):,}",
        lambda: Instance(graph, y, truth).loss_curve(bounds),
        {"50 SciPy LU solves": partial(peers.lu_grid_losses, graph.distances, y, truth, sigmas)},
        lambda curve, grid: (
            f"{curve.n_solves} solves; {np.isclose(curve(sigmas), grid).sum()} of 50 losses equal"
        ),
    )


def curves(folder: Path | None, rng: np.random.Generator) -> Rows:
    for name in SETS:
        for n in (500, 2000):
            X, y, truth = pair_instance(name, folder, n, rng)
            yield curve_row(name, neighbor_graph(X, 6, scaling=None), y, truth, (1, 7))


def cut_row(name: str, graph: Any, y: Array, sigma: float) -> list[str]:
    upper = sparse.triu(graph.distances).tocoo()
    return compare(
        f"`Mincut`, {name}, σ = {sigma}",
        lambda: Instance(graph, y, labeler=Mincut()).predict(sigma),
        {"PyMaxflow": partial(peers.pymaxflow_cut, upper, y, sigma)},
        lambda ours, theirs: f"{np.mean(ours == theirs):.2%} equal",
    )


def cuts(folder: Path | None, rng: np.random.Generator) -> Rows:
    for name in SETS:
        X, truth = features(name, folder)
        graph, y = neighbor_graph(X), hide_labels(truth // 5, 50, rng)
        for sigma in (0.35, 1):
            yield cut_row(name, graph, y, sigma)


def main() -> None:
    parts = {part.__name__: part for part in (solves, fits, predictions, curves, cuts)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = arguments.parse_args()
    print(
        [
            (pool["prefix"], pool.get("architecture"), pool["num_threads"])
            for pool in threadpool_info()
        ]
    )
    rows = (
        row for name in options.only for row in parts[name](options.data, np.random.default_rng(0))
    )
    write_table("speed", ["work", "ours", "fastest peer", "its time", "ratio", "ours / peer"], rows)


if __name__ == "__main__":
    main()
