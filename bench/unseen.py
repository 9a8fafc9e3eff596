"""The speed figures again, on inputs that no constant of the package was chosen on."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer

from sigmapath import GraphClassifier, neighbor_graph

from . import neighbor_peers as peers
from . import neighbors, scale, speed
from .data import Array, hide_labels, load, parser
from .neighbors import beside, line
from .report import write_table

Rows = Iterator[list[str]]
TURNED = "turned Fashion-MNIST"


def turned_fashion(folder: Path | None, rng: np.random.Generator) -> tuple[Array, Array]:
    """A million images, each turned by one of 15 angles, at 45 principal components."""
    images, kinds = load("fashion_mnist", folder)
    pixels = np.eye(784, dtype=np.float32).reshape(-1, 28, 28)
    turns = [
        ndimage.rotate(pixels, angle, (1, 2), reshape=False, order=1).reshape(784, 784)
        for angle in np.linspace(-28, 28, 15)
    ]
    axes = (
        PCA(45, svd_solver="covariance_eigh")
        .fit(np.vstack([images[:500] @ turn for turn in turns]))
        .components_.T
    )
    rows = rng.permutation(15 * len(images))[:1_000_000]
    return np.vstack([images @ (turn @ axes) for turn in turns])[rows], np.tile(kinds, 15)[rows]


def graphs(X: Array, truth: Array, rng: np.random.Generator) -> Rows:
    yield neighbors.approximate_row(f"{TURNED}, 1,000,000 × 45", X)
    yield neighbors.hard_row(f"k = 100, {TURNED}, 200,000 × 45", X[:200_000], 100)
    yield neighbors.hard_row("uniform, 70,000 × 64", rng.random((70_000, 64)), 10)
    low = np.ascontiguousarray(X[:200_000, :3], dtype=np.float64)
    ours = partial(neighbor_graph, low)
    yield beside(f"{TURNED}, 200,000 × 3", ours, {"cKDTree": partial(peers.tree, low, 10)})
    towns = rng.uniform(-1, 1, (300, 2))[rng.zipf(1.3, 100_000) % 300]
    for name, rows, metric, how in (
        (f"{TURNED}, 20,000 × 45", X[:20_000], "manhattan", "brute"),
        (
            "100,000 places in towns",
            towns + rng.laplace(0, 0.002, towns.shape),
            "haversine",
            "ball_tree",
        ),
    ):
        rivals = {f"scikit-learn {how}": partial(peers.scikit_learn, rows, 10, metric, how)}
        yield beside(
            f"{metric}, {name}", partial(neighbor_graph, rows, metric=metric), dict(rivals)
        )


def fits(X: Array, truth: Array, rng: np.random.Generator) -> Rows:
    (ours, _, _), _ = scale.alone(scale.fit_case, X, truth, "auto", 2)
    theirs = scale.alone(scale.pynndescent_case, X, truth)[0]
    yield line(f"`fit`, {TURNED}, 1,000,000", ours, "pynndescent's graph alone", theirs, "")
    X, truth = X[:70_000], truth[:70_000]
    model = GraphClassifier().fit(X, truth)
    few, many = (
        scale.refit_time(model, scale.cells(X, count), 10 * count, rng) for count in (10, 100)
    )
    yield line(f"`refit`, ten classes, {TURNED}, 70,000", few, "ours on 100 classes", many, "")


def solves(X: Array, truth: Array, rng: np.random.Generator) -> Rows:
    small, large = (scale.solve_time(X, truth, n) for n in (7000, 70_000))
    yield line(f"ten-class solve, {TURNED}, 7,000", small, "ours on 70,000", large, "")
    graph, y = neighbor_graph(X[:70_000]), hide_labels(truth[:70_000] % 2, 50, rng)
    for sigma in (0.35, 1):
        yield speed.cut_row(TURNED, graph, y, sigma)
    for pair in ((0, 3), (8, 9)):
        rows = np.flatnonzero(np.isin(truth, pair))[:2000]
        graph, second = (
            neighbor_graph(X[rows], 6, scaling=None),
            (truth[rows] == pair[1]).astype(int),
        )
        yield speed.curve_row(
            f"{TURNED} {pair}", graph, hide_labels(second, 5, rng), second, (1, 7)
        )


def own_files(embeddings: Path | None, texts: Path | None) -> Rows:
    if embeddings:
        X = np.load(embeddings)
        yield neighbors.approximate_row(f"{embeddings.stem}, {len(X):,} × {X.shape[1]}", X)
    if texts:
        lines = texts.read_text("utf-8").splitlines()
        for n in sorted({min(most, len(lines)) for most in (50_000, 200_000)}):
            X = TfidfVectorizer(stop_words="english").fit_transform(lines[:n])
            yield neighbors.text_row(f"{texts.stem}, {n:,} rows", X)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (graphs, fits, solves)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="*", choices=parts, default=list(parts))
    arguments.add_argument("--embeddings", type=Path, help="a .npy file of your own rows")
    arguments.add_argument("--texts", type=Path, help="a file with one of your own texts a line")
    options = arguments.parse_args()
    images = turned_fashion(options.data, np.random.default_rng(0))

    def table() -> Rows:
        yield from own_files(options.embeddings, options.texts)
        for name in options.only:
            yield from parts[name](*images, np.random.default_rng(1))

    write_table("unseen", ["work", "ours", "beside", "its time", "ratio", "ours / peer"], table())
