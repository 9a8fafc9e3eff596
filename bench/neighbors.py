"""Neighbour graphs beside the fastest peer, in one run, on the same threads and at equal recall."""

import contextlib
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from sigmapath import neighbor_graph

from . import neighbor_peers as peers
from .data import Array, available, features, load, parser
from .report import seconds, timed, write_table
from .scale import shifted_mnist

Rows = Iterator[list[str]]
RECALL, CHECKED = 0.98, 5000
TEXTS = ("text_agnews", "text_banking77", "text_clinc150", "text_sms_spam", "text_sst2")


def mixed_embeddings(folder: Path | None, n: int, rng: np.random.Generator) -> Array:
    """Each row is one sentence's embedding, with a tenth to a third of another's."""
    sentences = np.vstack([load(name, folder)[0] for name in TEXTS]).astype(np.float32)
    share = rng.uniform(0.1, 0.35, (n, 1)).astype(np.float32)
    first, second = rng.integers(len(sentences), size=(2, n))
    return normalize((1 - share) * sentences[first] + share * sentences[second])


def generated_text(n: int, rng: np.random.Generator, stop_words: int = 0) -> Any:
    """TF-IDF of about 60 words a row, from Zipf's law. A third are from one of 200 topics."""
    words = 50_000
    row = np.repeat(np.arange(n), rng.lognormal(3.9, 0.6, n).astype(int))
    chance = 1 / np.arange(2.7, words + 2)
    word = rng.choice(words, len(row), p=chance / chance.sum())
    topical = (word + 100 + 241 * rng.integers(200, size=n)[row]) % words
    word = np.where(rng.random(len(row)) < 1 / 3, topical, word)
    counts = sparse.csr_matrix((np.ones(len(row)), (row, word)), (n, words))
    return TfidfTransformer().fit_transform(counts[:, stop_words:])


def true_neighbors(X: Any, k: int, metric: str = "euclidean") -> Array:
    """Of the first rows, each of which is among its own."""
    search = NearestNeighbors(algorithm="brute", metric=metric).fit(X)
    return search.kneighbors(X[:CHECKED], k + 1)[1]


def recall(found: Any, truth: Array) -> float:
    """Of lists, or of a graph's k shortest edges at each row."""
    k = truth.shape[1] - 1
    if not isinstance(found, np.ndarray):
        edges = found.distances[:CHECKED]
        parts = (np.split(part, edges.indptr[1:-1]) for part in (edges.indices, edges.data))
        found = [others[np.argsort(lengths)[:k]] for others, lengths in zip(*parts, strict=True)]
    shared = [np.setdiff1d(np.intersect1d(found[u], true), u).size for u, true in enumerate(truth)]
    return float(np.mean(shared) / k)


def line(work: str, ours: float, peer: str, theirs: float, note: str) -> list[str]:
    return [work, seconds(ours), peer, seconds(theirs), f"{theirs / ours:.1f}×", note]


def beside(work: str, ours: Callable[[], Any], rivals: dict[str, Callable[[], Array]]) -> list[str]:
    our_time, graph = timed(ours, 1.5)
    runs = {name: timed(run, 1.5) for name, run in rivals.items()}
    name = min(runs, key=lambda name: runs[name][0])
    edges, listed = graph.distances, runs[name][1][:CHECKED, 1:]
    edges.data[:] = 1
    shared = edges[np.repeat(np.arange(CHECKED), listed.shape[1]), listed.ravel()].mean()
    return line(work, our_time, name, runs[name][0], f"{shared:.2%} of the peer's edges")


def exact(folder: Path | None, rng: np.random.Generator) -> Rows:
    sets = ("mnist", "fashion_mnist")
    cases = {f"{name}, 70,000 × 45": features(name, folder)[0] for name in sets}
    cases |= {f"{name}, 20,000 × 784": load(name, folder)[0][:20_000] for name in sets}
    for n, d in ((70_000, 45), (20_000, 784), (200_000, 3), (50_000, 16)):
        cases[f"Gaussian, {n:,} × {d}"] = rng.normal(size=(n, d))
    factors = rng.normal(size=(20_000, 32)) @ rng.normal(size=(32, 784))
    cases["rank 32 plus noise, 20,000 × 784"] = factors + 3 * rng.normal(size=factors.shape)
    for name, X in cases.items():
        rival = "cKDTree" if X.shape[1] == 3 else "faiss flat"
        yield beside(name, partial(neighbor_graph, X), {rival: partial(peers.EXACT[rival], X, 10)})


def approximate_row(name: str, X: Array) -> list[str]:
    peers.nn_descent(X[:5000], 10, 15, np.inf)  # compiles it
    truth = true_neighbors(X, 10)
    ours, graph = timed(partial(neighbor_graph, X, scaling=None, search="approximate"), 5)
    best = np.inf, "none", 0.0
    for peer, (search, efforts) in peers.APPROXIMATE.items():
        # Each peer gets the least effort that reaches the recall, and stops once it has lost.
        with contextlib.suppress(TimeoutError):
            for effort in efforts:
                run = partial(search, X, 10, effort, time.perf_counter() + best[0])
                taken, found = timed(run, most=1)
                if (reached := recall(found, truth)) >= RECALL:
                    best = min(best, (taken, f"{peer} ({effort})", reached))
                    break
    return line(name, ours, best[1], best[0], f"recall {recall(graph, truth):.3f} / {best[2]:.3f}")


def approximate(folder: Path | None, rng: np.random.Generator) -> Rows:
    cases = {"shifted MNIST, 1,000,000 × 45": lambda: shifted_mnist(folder, 1_000_000)[0]}
    if all(available(name, folder) for name in TEXTS):
        cases["mixed embeddings, 200,000 × 384"] = partial(mixed_embeddings, folder, 200_000, rng)
    for name, make in cases.items():
        yield approximate_row(name, make())


def hard_row(name: str, X: Array, k: int) -> list[str]:
    build = partial(neighbor_graph, X, k, scaling=None)
    ours, graph = timed(partial(build, search="approximate"))
    note = f"recall {recall(graph, true_neighbors(X, k)):.3f}"
    return line(f"approximate, {name}", ours, "our exact search", timed(build)[0], note)


def hard(folder: Path | None, rng: np.random.Generator) -> Rows:
    yield hard_row("k = 100, shifted MNIST, 200,000 × 45", shifted_mnist(folder, 200_000)[0], 100)
    yield hard_row("Gaussian, 100,000 × 64", rng.normal(size=(100_000, 64)), 10)


def disturbed(folder: Path | None, rng: np.random.Generator) -> Rows:
    X = features("mnist", folder)[0][:30_000]
    filled = X.copy()
    filled[7, 3] = 1e30
    cases = {"one cell of 1e30": filled}
    for count in (3, 30):
        offsets = 1e6 * rng.normal(size=(count, 45))
        cases[f"{count} clusters far apart"] = X + offsets[rng.integers(count, size=len(X))]
    clean = timed(partial(neighbor_graph, X), 1)[0]
    for name, rows in cases.items():
        ours = timed(partial(neighbor_graph, rows), 1)[0]
        yield line(f"{name}, mnist, 30,000 × 45", ours, "ours on clean rows", clean, "")


def text_row(name: str, X: Any) -> list[str]:
    X = X[X.getnnz(axis=1) > 0]
    rivals = {"sparse_dot_topn": partial(peers.top_products, X, 10)}
    return beside(f"TF-IDF, {name}", partial(neighbor_graph, X, metric="cosine"), dict(rivals))


def text(folder: Path | None, rng: np.random.Generator) -> Rows:
    for n, stop_words in ((50_000, 0), (50_000, 100), (200_000, 100)):
        yield text_row(
            f"{n:,} rows, {stop_words} stop words removed", generated_text(n, rng, stop_words)
        )


def metrics(folder: Path | None, rng: np.random.Generator) -> Rows:
    places = np.column_stack([np.arcsin(rng.uniform(-1, 1, 100_000)), rng.uniform(-3, 3, 100_000)])
    for name, X, metric, algorithms in (
        ("Gaussian, 200,000 × 3", rng.normal(size=(200_000, 3)), "manhattan", ["kd_tree"]),
        (
            "mnist, 20,000 × 45",
            features("mnist", folder)[0][:20_000],
            "manhattan",
            ["brute", "kd_tree"],
        ),
        ("mnist, 5,000 × 784", load("mnist", folder)[0][:5000], "manhattan", ["brute"]),
        ("100,000 places", places, "haversine", ["ball_tree"]),
    ):
        rivals: dict[str, Callable[[], Array]] = {
            f"scikit-learn {how}": partial(peers.scikit_learn, X, 10, metric, how)
            for how in algorithms
        }
        yield beside(f"{metric}, {name}", partial(neighbor_graph, X, metric=metric), rivals)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (exact, approximate, hard, disturbed, text, metrics)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments.add_argument("--seed", type=int, default=0, help="of the generated inputs")
    options = arguments.parse_args()
    write_table(
        "neighbors",
        ["10-NN graph", "ours", "fastest peer", "its time", "ratio", "ours / peer"],
        (
            row
            for name in options.only
            for row in parts[name](options.data, np.random.default_rng(options.seed))
        ),
    )
