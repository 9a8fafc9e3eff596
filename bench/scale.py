"""How time and memory grow with rows, labels and classes. Each case runs in a fresh process."""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances_argmin

from sigmapath import GraphClassifier, Instance, neighbor_graph

from .data import Array, features, hide_labels, load, parser
from .report import seconds, timed, write_table

Rows = Iterator[list[Any]]
_SHIFTS = sorted(
    ((x, y) for x in range(-2, 3) for y in range(-2, 3)), key=lambda s: s[0] ** 2 + s[1] ** 2
)


def shifted_mnist(folder: Path | None, n: int) -> tuple[Array, Array]:
    images, digits = load("mnist", folder)
    pca = PCA(45, svd_solver="covariance_eigh").fit(images)
    shifts = _SHIFTS[: -(-n // len(images))]
    parts = [
        pca.transform(np.roll(images.reshape(-1, 28, 28), shift, (1, 2)).reshape(-1, 784))
        for shift in shifts
    ]
    rows = np.random.default_rng(0).permutation(len(shifts) * len(images))[:n]
    return np.vstack(parts)[rows], np.tile(digits, len(shifts))[rows]


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )


def _run(case: Callable[..., Any], path: str, *arguments: Any) -> tuple[Any, float]:
    with np.load(path) as arrays:
        return case(arrays["X"], arrays["truth"], *arguments), peak_gigabytes()


def alone(case: Callable[..., Any], X: Array, truth: Array, *arguments: Any) -> tuple[Any, float]:
    """The result, and the process's peak memory. A fork server's children do not inherit ours."""
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool,
    ):
        np.savez(path := f"{folder}/data.npz", X=X, truth=truth)
        return pool.submit(_run, case, path, *arguments).result()


def fit_case(X: Array, truth: Array, search: str, draws: int) -> tuple[float, float, list[float]]:
    """The times of a fit and of its part past the graph, and the accuracies."""
    rng = np.random.default_rng(0)
    ys = [hide_labels(truth, 10, rng) for _ in range(draws)]
    model, right = GraphClassifier(search=search), []
    times: list[float] = []
    for y in ys:
        start = time.perf_counter()
        labels = (model.refit(y) if times else model.fit(X, y)).transduction_
        times.append(time.perf_counter() - start)
        right.append(float(np.mean((labels == truth)[y < 0])))
    return times[0], float(np.mean(times[1:])), right


def pynndescent_case(X: Array, _: Array) -> float:
    from pynndescent import NNDescent

    NNDescent(X[:5000], n_neighbors=15, n_jobs=-1)  # compiles it
    return timed(lambda: NNDescent(X, n_neighbors=15, n_jobs=-1).neighbor_graph, most=1)[0]


def curve_case(X: Array, truth: Array) -> str:
    task = Instance(neighbor_graph(X), hide_labels(truth, 10, np.random.default_rng(0)), truth)
    taken, curve = timed(lambda: task.loss_curve((0.2, 1.4)), most=1)
    return (
        f"{seconds(taken)}, {curve.n_solves} solves, {len(curve.losses):,} pieces, "
        f"edge error {curve.edge_error:.0e}, score error {curve.score_error:.0e}"
    )


def mnist(folder: Path | None) -> None:
    X, truth = features("mnist", folder)
    (_, _, right), fit_peak = alone(fit_case, X, truth, "auto", 8)
    curve, curve_peak = alone(curve_case, X, truth)
    rows = [
        [
            "`fit`, 10 labels a class",
            f"accuracy {np.mean(right):.2%}; eight draws from {min(right):.1%} to {max(right):.1%}",
            f"{fit_peak:.2f} GB",
        ],
        ["ten-class `loss_curve` on [0.2, 1.4]", curve, f"{curve_peak:.2f} GB"],
    ]
    write_table("scale_mnist", ["all of MNIST", "result", "peak memory"], rows)


def rows(folder: Path | None) -> None:
    X, truth = shifted_mnist(folder, 1_000_000)

    def table() -> Rows:
        for n, search in ((100_000, "auto"), (1_000_000, "auto"), (1_000_000, "exact")):
            (whole, past, right), peak = alone(fit_case, X[:n], truth[:n], search, 4)
            cells = seconds(whole), seconds(past), f"{peak:.2f} GB", f"{np.mean(right):.2%}"
            yield [f"{n:,}", search, *cells]
            if (n, search) == (1_000_000, "auto"):
                theirs, peak = alone(pynndescent_case, X, truth)
                beside = f"{seconds(theirs)}: our fit is {theirs / whole:.2f}× as fast"
                yield [f"{n:,}", "pynndescent's graph alone", beside, "", f"{peak:.2f} GB", ""]

    header = ["rows", "search", "`fit`", "`refit`", "peak memory", "accuracy"]
    write_table("scale_rows", header, table())


def mapped_case(_: Array, truth: Array, path: str) -> tuple[float, float]:
    y = hide_labels(truth, 100, np.random.default_rng(0))
    model, X = GraphClassifier(verbose=True), np.load(path, mmap_mode="r")
    taken = timed(lambda: model.fit(X, y), most=1)[0]
    return taken, float(np.mean(model.transduction_ == truth))


def ten_million(folder: Path | None) -> None:
    """Each row lies between a shifted image and a neighbour of the same digit, plus noise."""
    X, digits = shifted_mnist(folder, 1_000_000)
    edges, rng = neighbor_graph(X, 5, search="approximate").distances, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        path = f"{scratch}/rows.npy"
        mapped = np.lib.format.open_memmap(path, "w+", np.float32, (10 * len(X), X.shape[1]))
        for part in np.split(mapped, 10):
            other = edges.indices[rng.integers(edges.indptr[:-1], edges.indptr[1:])]
            step = (X[other] - X) * (digits[other] == digits)[:, None] * rng.random((len(X), 1))
            part[:] = X + step + rng.normal(0, 0.3, X.shape)
        del mapped, part
        (taken, right), peak = alone(mapped_case, X[:1], np.tile(digits, 10), path)
    row = ["10,000,000 × 45, memory-mapped", seconds(taken), f"{peak:.1f} GB", f"{right:.2%}"]
    write_table("scale_ten_million", ["rows", "`fit`", "peak memory", "accuracy"], [row])


def cells(X: Array, count: int) -> Array:
    """Any number of classes: each row's nearest of the first few."""
    return pairwise_distances_argmin(X, X[:count])


def classes_case(X: Array, truth: Array, new_rows: int) -> float:
    y = hide_labels(truth, 3, np.random.default_rng(0))
    taken, model = timed(lambda: GraphClassifier().fit(X, y), most=1)
    if not new_rows:
        return taken
    new = np.resize(X, (new_rows, X.shape[1])) + 0.1
    return timed(lambda: model.predict(new), most=1)[0]


def refit_time(
    model: GraphClassifier, truth: Array, labels: int, rng: np.random.Generator
) -> float:
    y = hide_labels(truth, labels // (truth.max() + 1), rng, balanced=False)
    return timed(lambda: model.refit(y), 4)[0]


def classes(folder: Path | None) -> None:
    X, digits = features("mnist", folder)
    rng, model = np.random.default_rng(0), GraphClassifier().fit(X, digits)

    def times() -> Rows:
        ten, hundred = cells(X, 10), cells(X, 100)
        for few, many in ((100, 1000), (1000, 1000), (30_000, 30_000)):
            a, b = refit_time(model, ten, few, rng), refit_time(model, hundred, many, rng)
            yield [f"{few:,} / {many:,}", seconds(a), seconds(b), f"{b / a:.1f}"]

    write_table("scale_refit", ["labels", "10 classes", "100 classes", "ratio"], times())

    def memory() -> Rows:
        for n, count, new in ((3000, 1000, 0), (70_000, 1000, 0), (5000, 500, 500_000)):
            taken, peak = alone(classes_case, X[:n], cells(X[:n], count), new)
            work = f"`predict` {new:,} rows" if new else f"`fit` {n:,} rows"
            yield [f"{work} in {count:,} classes", seconds(taken), f"{peak:.2f} GB"]

    write_table("scale_classes", ["work", "time", "peak memory"], memory())


def solve_time(X: Array, truth: Array, n: int) -> float:
    graph, y = neighbor_graph(X[:n]), hide_labels(truth[:n], 10, np.random.default_rng(0))
    return timed(lambda: Instance(graph, y).scores(0.35))[0]


def solves(folder: Path | None) -> None:
    def table() -> Rows:
        for name in ("mnist", "fashion_mnist"):
            small, large = (solve_time(*features(name, folder), n) for n in (7000, 70_000))
            yield [name, seconds(small), seconds(large), f"{large / small:.1f}"]

    write_table("scale_solves", ["one ten-class solve", "7,000 rows", "70,000", "ratio"], table())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (mnist, rows, classes, solves, ten_million)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = arguments.parse_args()
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as first:
        first.submit(peak_gigabytes).result()  # starts the fork server while this process is small
    for name in options.only:
        parts[name](options.data)
