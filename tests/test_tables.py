"""Tables as they are read, and matrices whose columns differ in unit."""

import io
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn import datasets
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.preprocessing import normalize, scale

from sigmapath import GraphClassifier
from sigmapath._inputs.encoder import FeatureEncoder

N = 300
TRUTH = np.arange(N) % 2
Y = np.where(np.arange(N) < 40, TRUTH, -1)
PIXELS = datasets.load_digits().data
WINE = datasets.load_wine()


def encoded(X, metric="euclidean"):
    return FeatureEncoder.fit(X, metric)[1]


def customers():
    rng = np.random.default_rng(0)
    words = np.array([["refund", "broken", "angry"], ["thanks", "lovely", "great"]])
    return pd.DataFrame(
        {
            "CustomerId": rng.permutation(10 * N)[:N],
            "income": np.round(rng.lognormal(10 + TRUTH, 1)),
            "age": np.where(rng.random(N) < 0.2, np.nan, rng.integers(18, 80, N)),
            "plan": np.array(["basic", "plus", "gold", None])[TRUTH + rng.integers(3, size=N)],
            "active": rng.random(N) < 0.2 + 0.6 * TRUTH,
            "joined": (18262 + rng.integers(400, size=N) + 600 * TRUTH).astype("datetime64[D]"),
            "note": [f"{rng.choice(words[z])} order {rng.integers(999)}" for z in TRUTH],
            "ticket": [f"T{number:x}" for number in rng.integers(2**40, size=N)],
            "country": "NL",
            "empty": np.nan,
        }
    )


def counts(rng, columns):
    return rng.poisson(rng.gamma(1, size=(500, columns)) * 30 / np.arange(1, columns + 1) ** 1.3)


ONE_UNIT = {
    "pixels": lambda rng: PIXELS,
    "centred pixels": lambda rng: PIXELS - PIXELS.mean(axis=0),
    "jittered pixels": lambda rng: PIXELS + rng.normal(0, 1e-3, PIXELS.shape),
    "pixels and wild rows": lambda rng: np.r_[PIXELS[:700], 1e4 * rng.standard_cauchy((20, 64))],
    "all components": lambda rng: PCA().fit_transform(PIXELS),
    "few components": lambda rng: PCA(3).fit_transform(WINE.data),
    "components of some rows": lambda rng: PCA(55).fit_transform(PIXELS)[:150],
    "uncentred components": lambda rng: TruncatedSVD(40, random_state=0).fit_transform(PIXELS),
    "embeddings": lambda rng: normalize(rng.normal(rng.normal(size=96), size=(200, 96))),
    "few counts": lambda rng: counts(rng, 20),
    "counts": lambda rng: counts(rng, 200),
    "tf-idf": lambda rng: normalize(counts(rng, 200) * rng.uniform(1, 5, 200)),
    "weighed by hand": lambda rng: np.c_[scale(WINE.data[:, :3]), rng.normal(0, 0.05, (178, 30))],
    "centimetres": lambda rng: datasets.load_iris().data,
    "clusters far apart": lambda rng: rng.normal(size=(N, 5)) + np.outer(TRUTH, [0, 0, 1e4, 0, 0]),
    "a fill value": lambda rng: np.r_[rng.normal(size=(50, 3)), [[0, 1e30, 0]]],
}


@pytest.mark.parametrize("kind", ONE_UNIT)
def test_columns_in_one_unit_are_left_alone(kind):
    X = np.ascontiguousarray(ONE_UNIT[kind](np.random.default_rng(0)), float)
    assert encoded(X) is X
    assert_array_equal(encoded(pd.DataFrame(X).add_prefix("x")), X)


def test_a_memory_map_is_not_copied(tmp_path):
    np.save(tmp_path / "X.npy", np.random.default_rng(0).random((100_000, 20), np.float32))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    tracemalloc.start()
    matrix = encoded(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.shares_memory(matrix, X)
    assert peak < X.nbytes / 10


@pytest.mark.parametrize("load", [datasets.load_wine, datasets.load_breast_cancer])
@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
def test_different_units_need_no_scaler(load, form):
    X, truth = load(return_X_y=True)
    y = np.where(np.arange(len(X)) % 6 == 0, truth, -1)
    model = GraphClassifier().fit(form(X), y)
    scaled = GraphClassifier().fit_predict(scale(X), y)
    assert np.mean(model.transduction_ == truth) > max(0.92, np.mean(scaled == truth) - 0.02)
    assert_array_equal(model.predict(form(X))[y < 0], model.transduction_[y < 0])


@pytest.mark.parametrize("seed", range(4))
def test_the_choice_of_units_does_not_matter(seed):
    rng = np.random.default_rng(seed)
    for X in (WINE.data, scale(WINE.data)):
        assert_allclose(encoded(X * 10 ** rng.uniform(-3, 3, 13)), encoded(WINE.data), atol=1e-9)
    assert_allclose(encoded(WINE.data * 10.0 ** (80 * seed - 150)), encoded(WINE.data), atol=1e-9)


@pytest.mark.parametrize("units", [[1000, 1], [1, 1000]])
def test_two_columns_in_different_units(units):
    X = datasets.make_moons(N, noise=0.05, random_state=0)[0]
    assert_allclose(encoded(X * units).std(axis=0), 1)


def test_heavy_tails_do_not_flatten_a_column():
    rng = np.random.default_rng(0)
    X = np.c_[rng.lognormal(8, 2.5, 1000), rng.normal(size=1000)]
    X[0, 0] = 1e30
    quartiles = np.quantile(encoded(X), [0.25, 0.75], axis=0)
    assert np.ptp(quartiles, axis=0).min() > 0.5


@pytest.mark.parametrize("metric", ["cosine", "manhattan", "haversine"])
def test_other_metrics_are_not_rescaled(metric):
    X = np.random.default_rng(0).random((50, 2)) * [1e-3, 1]
    assert encoded(X, metric) is X
    table = pd.DataFrame(X).assign(kind=["a", "b"] * 25)
    if metric == "haversine":
        with pytest.raises(ValueError, match="column 'kind'"):
            encoded(table, metric)
    else:
        assert_array_equal(encoded(table, metric)[:, :2], X)


def test_units_can_be_kept():
    assert_array_equal(FeatureEncoder.fit(WINE.data, "euclidean", rescale=False)[1], WINE.data)


def test_sparse_features_are_left_alone():
    assert_array_equal(encoded(sparse.csr_array(WINE.data)).toarray(), WINE.data)


def test_each_kind_of_column():
    table = customers()
    encoder, matrix = FeatureEncoder.fit(table, "euclidean")
    assert encoder.n_columns == 10
    assert matrix.shape[1] == len(encoder.column_of) <= 64
    used = table.columns[np.unique(encoder.column_of)].tolist()
    assert used == ["income", "age", "plan", "active", "joined", "note"]
    variance = np.bincount(encoder.column_of, matrix.var(axis=0))[1:7]
    assert np.all((variance > 0.4) & (variance < 2.1))
    assert_array_equal(pickle.loads(pickle.dumps(encoder)).transform(table), matrix)


@pytest.mark.parametrize("columns", [["note"], ["joined"], slice(None)], ids=str)
def test_a_table_is_labelled(columns):
    table = customers().loc[:, columns]
    model = GraphClassifier().fit(table, Y)
    assert np.mean(model.transduction_ == TRUTH) > 0.9
    assert_array_equal(model.predict(table), model.transduction_)


@pytest.mark.parametrize(
    "read",
    [
        pd.read_csv,
        lambda file: pd.read_csv(file, dtype=object),
        lambda file: pd.read_csv(file, dtype_backend="pyarrow"),
        lambda file: pd.read_csv(file, dtype={"plan": "category"}).convert_dtypes(),
        pl.read_csv,
        lambda file: pl.read_csv(file, try_parse_dates=True),
        pyarrow.csv.read_csv,
    ],
)
@pytest.mark.parametrize(("gap", "day"), [("", "%Y-%m-%d"), (" ?", "%d/%m/%Y")])
def test_every_reader_gives_the_same_matrix(read, gap, day):
    text = customers().to_csv(index=False, na_rep=gap, date_format=day)
    assert_allclose(encoded(read(io.BytesIO(text.encode()))), encoded(customers()), atol=1e-9)


@pytest.mark.parametrize("write", ["${:,.2f}".format, lambda x: f"{x:.2f}".replace(".", ",")])
def test_numbers_written_as_text(write):
    table = customers()
    assert_allclose(encoded(table.assign(income=table["income"].map(write))), encoded(table))


def test_row_order_does_not_matter():
    order = np.random.default_rng(0).permutation(N)
    assert_array_equal(encoded(customers().iloc[order]), encoded(customers())[order])


def test_new_levels_and_gaps():
    table = customers()
    encoder, matrix = FeatureEncoder.fit(table, "euclidean")
    new = table[:3].assign(plan=["platinum", " GOLD", "gold"], income=None, joined=pd.NaT, note="")
    rows = encoder.transform(new)
    assert_array_equal(rows[:, encoder.column_of == 3].sum(axis=1), [0, 1, 1])
    assert_array_equal(rows[:, np.isin(encoder.column_of, [1, 5, 6])], 0)
    assert_allclose(encoder.transform(table[7:8]), matrix[7:8])
    assert_allclose(encoder.transform(table.to_numpy()), matrix)


def test_a_gap_after_a_complete_frame():
    table = pd.DataFrame({"a": [1.0, 2, 6], "b": [3.0, 1, 2]})
    encoder = FeatureEncoder.fit(table, "euclidean")[0]
    assert_array_equal(encoder.transform(table.assign(a=[None, 5, 7])), [[3, 3], [5, 1], [7, 2]])


def test_pixels_beside_useless_columns_keep_their_distances():
    table = pd.DataFrame(PIXELS[:200]).add_prefix("p").assign(row=np.arange(200), empty=None)
    assert_allclose(pdist(encoded(table)), pdist(PIXELS[:200]))


def test_many_categories_stay_narrow_and_apart():
    codes = np.random.default_rng(0).integers(300, size=3000)
    matrix = encoded(pd.DataFrame({"shop": [f"shop {code}" for code in codes]}))
    assert matrix.shape[1] <= 64
    assert len(np.unique(matrix, axis=0)) > 290


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([1.0, np.inf], "column 'b' contains infinity.*row 1"),
        ([[1], [2]], "column 'b'.*one number"),
    ],
)
def test_bad_cells(cells, message):
    with pytest.raises(ValueError, match=message):
        encoded(pd.DataFrame({"a": ["x", "y"], "b": cells}))


def test_tables_that_must_be_converted():
    with pytest.raises(ValueError, match="collected"):
        encoded(pl.LazyFrame({"a": [1, 2]}))
    with pytest.raises(ValueError, match="records"):
        encoded(np.zeros(3, [("a", float), ("b", int)]))


def test_bad_new_rows():
    encoder = FeatureEncoder.fit(customers(), "euclidean")[0]
    with pytest.raises(ValueError, match=r"column 'income'.*'lots'"):
        encoder.transform(customers().assign(income="lots"))
    with pytest.raises(ValueError, match=r"9 features.*expecting 10"):
        encoder.transform(customers().iloc[:, 1:])
