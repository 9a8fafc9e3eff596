"""Every kind of neighbour search, against distances that SciPy computes for all pairs."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances
from sklearn.preprocessing import normalize

import oracles
from sigmapath import GraphClassifier, _core, neighbor_graph
from sigmapath._neighbors.index import make_index, prepare

SHAPES = {
    "line": lambda rng: rng.random((2500, 1)),
    "plane": lambda rng: rng.random((2500, 3)),
    "decaying": lambda rng: rng.normal(size=(2500, 45)) * 0.8 ** np.arange(45),
    "isotropic": lambda rng: rng.normal(size=(2500, 70)),
    "wide": lambda rng: rng.normal(size=(1100, 8)) @ rng.normal(size=(8, 300)),
    "integer ties": lambda rng: rng.integers(0, 3, (2500, 6)).astype(float),
    "binary ties": lambda rng: rng.integers(0, 2, (2500, 60)).astype(np.float32),
    "far clusters": lambda rng: rng.normal(size=(1500, 9)) + 1e7 * rng.integers(0, 3, (1500, 1)),
    "outlier": lambda rng: np.vstack([rng.normal(size=(1200, 9)), np.full(9, 1e30)]),
    "rank one": lambda rng: np.outer(rng.random(1200), np.arange(12.0)),
    "identical": lambda rng: np.ones((1100, 7)),
    "below a 16-bit step": lambda rng: (
        rng.normal(size=(1500, 33)) + 3e4 * rng.normal(size=(9, 33))[rng.integers(9, size=1500)]
    ),
    "norms over decades": lambda rng: (
        rng.normal(size=(2500, 5)) * 10 ** rng.uniform(-35, 0, (2500, 1))
    ),
    # Equal columns round the same way, so their errors add up. Too few rows to be rotated.
    "equal columns": lambda rng: np.column_stack(
        [np.arange(999) % 3, np.outer(rng.random(999), np.full(400, 0.02))]
    ),
    "on the axes": lambda rng: np.eye(40)[rng.integers(40, size=2500)] * rng.normal(size=(2500, 1)),
}


def index_of(X, metric="euclidean", search="exact"):
    return make_index(prepare(X, metric), metric, search)


def others(X, rows, metric="euclidean"):
    """Distances from some rows to all, with each row's own out of reach."""
    distances = cdist(X[rows], X, metric)
    distances[np.arange(len(distances)), rows] = np.inf
    return distances


def assert_nearest(found, distances, rtol=1e-12, atol=0):
    """The right distances, to distinct rows that lie at those distances."""
    index, distance = found
    k = index.shape[1]
    assert_allclose(distance, np.sort(np.partition(distances, k)[:, :k]), rtol, atol)
    assert_allclose(distance, np.take_along_axis(distances, index, axis=1), rtol, atol)
    assert np.diff(np.sort(index)).all()


def recall(found, distances):
    k = found.shape[1]
    return np.mean(
        np.take_along_axis(distances, found, axis=1)
        <= np.partition(distances, k - 1)[:, [k - 1]] * (1 + 1e-6)
    )


@pytest.mark.parametrize("name", SHAPES)
def test_neighbours_equal_brute_force(name):
    X = SHAPES[name](np.random.default_rng(1))
    graph = neighbor_graph(X, 7, scaling=None, connect=False)
    assert_allclose(oracles.dense(graph.distances), oracles.graph_lengths(X, 7), rtol=1e-12)


@pytest.mark.parametrize("metric", ["cityblock", "chebyshev"])
@pytest.mark.parametrize(
    "name", ["line", "plane", "decaying", "integer ties", "far clusters", "outlier"]
)
def test_manhattan_and_chebyshev_equal_brute_force(name, metric):
    X = SHAPES[name](np.random.default_rng(2))[-1100:]
    index, distances = index_of(X, metric), others(X, np.arange(len(X)), metric)
    found = index.nearest(7, 2)
    assert_nearest(found, distances)
    assert_array_equal(found[0], np.argsort(distances, kind="stable")[:, :7])
    assert_nearest(index.query(X[:70] + 0.25, 5, 2), cdist(X[:70] + 0.25, X, metric))


@pytest.mark.parametrize("metric", ["sqeuclidean", "correlation", "haversine", "canberra"])
def test_metrics_measure_as_scikit_learn_does(metric):
    rng = np.random.default_rng(3)
    X = rng.uniform(-1.5, 1.5, (330, 2)) * [1, 2] if metric == "haversine" else rng.random((330, 9))
    index, distances = index_of(X[:300], metric), pairwise_distances(X, X[:300], metric=metric)
    assert_array_equal(index.data, X[:300])
    assert_nearest(index.query(prepare(X[300:], metric), 5, 1), distances[300:], 1e-9)
    np.fill_diagonal(distances, np.inf)
    assert_nearest(index.nearest(250, 1), distances[:300], 1e-9)


@pytest.mark.parametrize(
    ("X", "metric", "message"),
    [
        ([[48.9, 2.3], [51.5, -0.1], [40.4, -3.7]], "haversine", "radians.*48.9 at row 0"),
        (np.ones((3, 3)), "haversine", "two columns"),
        ([[1, 2, 3], [2, 2, 2], [1, 0, 1]], "correlation", "row 1 of X is constant"),
        (sparse.csr_array(np.eye(99)), "chebyshev", "dense"),
    ],
)
def test_rows_that_a_metric_cannot_measure(X, metric, message):
    with pytest.raises(ValueError, match=message):
        neighbor_graph(X, metric=metric)


@pytest.mark.parametrize("metric", ["chebyshev", "manhattan", "canberra"])
def test_narrow_sparse_rows_fit_and_predict(metric):
    rng = np.random.default_rng(0)
    X = rng.random((200, 6)) * (rng.random((200, 6)) < 0.7)
    y = np.where(np.arange(200) < 40, X[:, 0] > 0.4, -1)
    dense, stored = (GraphClassifier(metric=metric).fit(x, y) for x in (X, sparse.csr_array(X)))
    assert_array_equal(stored.predict(sparse.csr_array(X * 1.01)), dense.predict(X * 1.01))


def words(name, rng, n=4500):
    counts = rng.poisson(1.5 / np.arange(1, 121), (n, 120)) * (rng.random((n, 1)) < 0.9)
    X = counts.astype(float)
    if name == "unit rows":
        X = normalize(X * np.log(np.arange(2, 122)))
    elif name == "signed":
        X *= rng.choice([-1, 1], X.shape)
    elif name == "disjoint":
        X = (rng.random(X.shape) < 0.004) * rng.integers(1, 999, X.shape).astype(float)
    elif name == "fill value":
        X[[0, 50], 2] = 9.97e36
    elif name == "offset":
        X[:, 0] += 1e5
    elif name == "norms over decades":
        X *= 10 ** rng.uniform(-35, 0, (n, 1))
    return X


@pytest.mark.parametrize(
    "name",
    ["counts", "unit rows", "signed", "disjoint", "fill value", "offset", "norms over decades"],
)
def test_sparse_rows_equal_brute_force(name):
    X = words(name, np.random.default_rng(4), 900 if name == "offset" else 4500)
    rows, index = np.arange(0, len(X), 25), index_of(sparse.csr_array(X))
    found, distances = index.nearest(7, 2), others(X, rows)
    assert_nearest((found[0][rows], found[1][rows]), distances)
    if name in ("counts", "signed"):
        assert_array_equal(found[0][rows], np.argsort(distances, kind="stable")[:, :7])
    assert_nearest(index.query(sparse.csr_array(X[rows] / 2), 7, 1), cdist(X[rows] / 2, X))


@pytest.mark.parametrize("common", [0, 6])
def test_many_sparse_rows_equal_brute_force(common):
    """Enough for the search to take them in several blocks."""
    rng = np.random.default_rng(11)
    X = rng.normal(size=(17_003, 200)) * (rng.random((17_003, 200)) < 0.02)
    X[:, :common] = rng.normal(size=(len(X), common)) * (rng.random((len(X), common)) < 0.5)
    rows, found = np.arange(2, len(X), 100), index_of(sparse.csr_array(X)).nearest(7, 2)
    assert_nearest((found[0][rows], found[1][rows]), others(X, rows))
    # Blocks follow the order of the norms. These rows stand where one ends and the next begins.
    edge = X[np.argsort(np.linalg.norm(X, axis=1))[16_360:16_460]]
    assert_nearest(
        index_of(sparse.csr_array(X)).query(sparse.csr_array(edge), 7, 2), cdist(edge, X)
    )


def far_apart(name, rng):
    X = rng.normal(size=(4200, 6))
    if name == "scattered":
        X += 1e7 * rng.normal(size=(12, 6))[rng.integers(12, size=len(X))]
    elif name == "batches":
        X[:, 0] = 1e4 * rng.integers(3, size=len(X))
    elif name == "islands of islands":
        X += 1e3 * rng.normal(size=(8, 6))[part := rng.integers(8, size=len(X))]
        X[:, 1] += 1e8 * (part % 2)
    elif name == "small islands":
        X[:2000] += 1e5
        X[:5] += 1e6 * rng.normal(size=(5, 6))
    return X


@pytest.mark.parametrize("name", ["scattered", "batches", "islands of islands", "small islands"])
def test_far_clusters_get_their_neighbours_and_shortest_links(name):
    rng = np.random.default_rng(5)
    X = far_apart(name, rng)
    index, distances = index_of(X), others(X, np.arange(len(X)))
    assert_nearest(index.nearest(5, 2), distances)
    between = np.vstack([X[:40] + 0.1, (X[:40] + X[-40:]) / 2])
    assert_nearest(index.query(between, 5, 2), cdist(between, X))

    plain, joined = (neighbor_graph(X, 5, scaling=None, connect=c).distances for c in (False, True))
    count, part = connected_components(plain)
    to_parts = np.array([distances[part == p].min(axis=0) for p in range(count)])
    gaps = np.array([to_parts[:, part == p].min(axis=1) for p in range(count)])
    links = np.sort(sparse.triu(joined - plain).data)
    assert_allclose(links, np.sort(minimum_spanning_tree(gaps).data), rtol=1e-14)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock", "chebyshev", "canberra"])
def test_farthest_first_picks_as_a_plain_loop_does(metric):
    X = np.random.default_rng(6).normal(size=(400, 5)) + (1e6 if metric == "euclidean" else 0)
    distances, taken = cdist(X, X, metric), [3, 17]
    for _ in range(40):
        taken.append(distances[taken].min(axis=0).argmax())
    assert_array_equal(index_of(X, metric).farthest_first(np.array(taken[:2]), 40, 1), taken[2:])
    if metric in ("euclidean", "cosine"):
        stored = index_of(sparse.csr_array(X), metric)
        assert_array_equal(stored.farthest_first(np.array(taken[:2]), 40, 1), taken[2:])


def test_farthest_first_takes_no_row_twice():
    picks = index_of(np.arange(12.0)[:, None] % 3).farthest_first(np.array([0]), 11, 1)
    assert_array_equal(picks, [2, 1, *range(3, 12)])


def manifold(n=40_000, rank=8):
    rng = np.random.default_rng(7)
    return np.tanh(rng.normal(size=(n, rank)) @ rng.normal(size=(rank, 24)) / 4).astype(np.float32)


def mixtures(n=40_000):
    """Most rows have neighbours in cells that no ranking of centres would probe."""
    rng = np.random.default_rng(8)
    parents = rng.normal(size=(n // 6, 96))
    share = rng.uniform(0.1, 0.4, (n, 1))
    first, second = rng.integers(len(parents), size=(2, n))
    return ((1 - share) * parents[first] + share * parents[second]).astype(np.float32)


SAMPLE = np.arange(0, 40_000, 80)


@pytest.mark.parametrize("make", [manifold, mixtures])
def test_approximate_search_reaches_its_recall_on_any_threads(make):
    X = make()
    index, distance = index_of(X, search="approximate").nearest(4, 1)
    distances = others(X, SAMPLE)
    # Below 1, or this would be testing the exact search.
    assert 0.98 <= recall(index[SAMPLE], distances) < 1
    assert_allclose(distance[SAMPLE], np.take_along_axis(distances, index[SAMPLE], axis=1))
    assert (np.diff(distance) >= 0).all()
    assert np.diff(np.sort(index)).all()
    assert_array_equal(index_of(X, search="approximate").nearest(4, 3)[0], index)


@pytest.mark.parametrize("shape", ["even", "one wide column", "tight groups"])
def test_approximate_search_of_wide_rows_keeps_its_recall(shape):
    """Bytes serve the first. They would blur the second, and a tenth of the rows of the third."""
    rng = np.random.default_rng(10)
    X = manifold() @ rng.normal(size=(24, 131))
    if shape == "one wide column":
        X[:, 7] = 300 * rng.integers(-2, 3, len(X))
    elif shape == "tight groups":
        X[:3200] = np.repeat(X[:40], 80, axis=0) + 0.003 * rng.normal(size=(3200, 131))
    if shape == "even":
        # A faulty byte kernel would hide behind 16 bits, whose resolution is 0.5% of a row's norm.
        resolution = _core.ApproximateIndex(X, 2).resolution(X, 2)
        assert np.median(resolution / np.linalg.norm(X, axis=1)) > 0.02
    index = index_of(X, search="approximate")
    assert 0.98 <= recall(index.nearest(10, 2)[0][SAMPLE], others(X, SAMPLE)) < 1
    new = X[SAMPLE] + 0.001 * rng.normal(size=131)
    assert recall(index.query(new, 10, 2)[0], cdist(new, X)) >= 0.98


@pytest.mark.parametrize(("columns", "least"), [(15, 1), (64, 0.98)])
def test_approximate_search_keeps_its_recall_where_cells_cannot_help(columns, least):
    """Rows too narrow for bytes go to the exact search."""
    X = np.random.default_rng(9).normal(size=(20_000, columns))
    found = index_of(X, search="approximate").nearest(10, 2)[0]
    assert recall(found[:300], others(X, np.arange(300))) >= least


@pytest.mark.parametrize("fault", ["fill value", "fill column", "offset", "near copies", "copies"])
def test_approximate_search_keeps_its_recall(fault):
    X = manifold().astype(np.float64)
    if fault == "fill value":
        X[1, 3], X[2, 5] = 1e30, 9.97e36
    elif fault == "fill column":
        X[::3, 3] = -9999
    elif fault == "offset":
        X = X * 1e-30 + 1e-24
    else:
        noise = np.random.default_rng(0).normal(size=(6000, 24))
        X[:6000] = np.repeat(X[:100], 60, axis=0) + (1e-7 if fault == "near copies" else 0) * noise
    index = index_of(X, search="approximate").nearest(10, 2)[0]
    assert recall(index[SAMPLE], others(X, SAMPLE)) >= 0.98


def test_approximate_queries_stand_alone_and_find_equal_rows():
    X, new = np.split(manifold(40_500), [40_000])
    index = index_of(X, search="approximate")
    found, distance = index.query(new, 10, 2)
    assert 0.98 <= recall(found, cdist(new, X)) < 1
    for part in (slice(7, 8), slice(None, None, -3)):
        assert_array_equal(
            index_of(X, search="approximate").query(new[part], 10, 1)[1], distance[part]
        )
    assert_array_equal(index.query(X, 1, 2)[0][:, 0], np.arange(len(X)))


def test_approximate_search_joins_components_by_short_links():
    X = manifold()
    X[:15_000, 0] += 6
    X[:30] = X[:30] / 9 + 3
    exact, graph = (neighbor_graph(X, scaling=None, search=s) for s in ("exact", "approximate"))
    assert graph.n_components == exact.n_components == 3
    assert connected_components(graph.distances)[0] == 1
    longest = [np.sort(g.distances.data)[-4:] for g in (exact, graph)]
    assert_allclose(*longest, rtol=0.1)


@pytest.mark.parametrize("kind", ["exact", "approximate", "sparse", "manhattan"])
def test_progress_rises_on_the_calling_thread(kind):
    X = manifold(40_000 if kind == "approximate" else 3000)
    index = index_of(
        sparse.csr_array(X) if kind == "sparse" else X,
        "manhattan" if kind == "manhattan" else "euclidean",
        "approximate" if kind == "approximate" else "exact",
    )
    calls = []
    index.nearest(5, 1, progress=lambda share: calls.append((share, threading.get_ident())))
    shares = [share for share, _ in calls]
    assert len(shares) > 5
    assert shares == sorted(shares)
    assert 0.9 < shares[-1] <= 1
    index.nearest(5, 3, progress=lambda share: calls.append((share, threading.get_ident())))
    assert {thread for _, thread in calls} == {threading.get_ident()}
    with pytest.raises(ZeroDivisionError):
        index.nearest(5, 1, progress=lambda _: 1 / 0)
