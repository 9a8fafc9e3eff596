"""Labels as people type and store them."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pyarrow import parquet
from sklearn.model_selection import GridSearchCV, cross_val_score

from problems import blobs
from sigmapath import GraphClassifier, Instance, LabelledKFold, neighbor_graph
from sigmapath._inputs.targets import read_targets

PAIRS = [[0], [0.1], [1], [1.1]]


def classes_of(y, **options):
    X = np.arange(len(y), dtype=float)[:, None]
    return GraphClassifier(sigma=1, **options).fit(X, y).classes_.tolist()


@pytest.mark.parametrize(
    "y",
    [
        ["cat", None, None, "dog"],
        ["cat", np.nan, np.nan, "dog"],
        ["cat", pd.NA, "", "dog"],
        ["cat", -1, -1.0, "dog"],
        np.array(["cat", -1, -1, "dog"]),
        np.array(["cat", np.nan, " ", "dog"]),
        np.ma.array(["cat", "x", "x", "dog"], mask=[0, 1, 1, 0]),
        pd.Series(["cat", None, None, "dog"], index=[9, 8, 7, 6]),
        pd.Series(["cat", None, "-1", "dog"], dtype="string"),
        pd.Series(["cat", None, None, "dog"], dtype="category"),
        pl.Series(["cat", None, None, "dog"]),
        pl.Series(["cat", None, "", "dog"], dtype=pl.Categorical),
        pa.array(["cat", None, None, "dog"]),
        pa.array(["cat", None, None, "dog"]).dictionary_encode(null_encoding="encode"),
        pd.Index(["cat", None, None, "dog"]),
        pd.Categorical(["cat", None, None, "dog"], categories=["dog", "unused", "cat"]),
    ],
)
def test_text_labels(y):
    model = GraphClassifier().fit(PAIRS, y)
    assert model.classes_.tolist() == ["cat", "dog"]
    assert (
        model.transduction_.tolist()
        == model.predict(PAIRS).tolist()
        == ["cat", "cat", "dog", "dog"]
    )


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        ([10, -1, -1, 20], "i"),
        ([3, None, pd.NA, 2], "i"),
        ([2**60 + 1, None, None, 2**60], "i"),
        (np.array([1, np.nan, np.nan, 2]), "f"),
        (pd.Series([1, None, None, 2], dtype="Int64"), "i"),
        (pd.Series([1, None, None, 2], dtype="Int64").astype("category"), "i"),
        (pl.Series([2**60 + 1, None, None, 2**60]), "i"),
        ([True, None, -1, False], "b"),
        (pd.Series([False, None, None, True], dtype="boolean"), "b"),
    ],
)
def test_class_numbers_come_back(y, kind):
    labels = GraphClassifier().fit_predict(PAIRS, y)
    first, *_, last = list(y)
    assert labels.tolist() == [first, first, last, last]
    assert labels.dtype.kind == kind


def test_minus_one_as_a_class():
    with pytest.raises(ValueError, match="unlabeled=None"):
        GraphClassifier().fit(PAIRS, [-1, -1, 1, 1])
    assert_array_equal(
        GraphClassifier(unlabeled=None).fit_predict(PAIRS, [-1, None, None, 1]), [-1, -1, 1, 1]
    )
    assert_array_equal(
        GraphClassifier(unlabeled="?").fit_predict(PAIRS, ["a", "?", "?", "b"]), list("aabb")
    )


@pytest.mark.parametrize(
    "form",
    [
        pd.Categorical,
        pd.array,
        pa.array,
        lambda y: pa.array(y).dictionary_encode(),
        lambda y: pd.Series(y, dtype="int64[pyarrow]"),
        lambda y: np.ma.array([value or 0 for value in y], mask=[0, 1, 1, 0]),
    ],
)
def test_integer_categories_with_blanks(form):
    labels = GraphClassifier().fit_predict(PAIRS, form([7, None, None, 3]))
    assert labels.tolist() == [7, 7, 3, 3]
    assert labels.dtype.kind == "i"


def test_dictionary_column_from_parquet():
    file = io.BytesIO()
    table = pa.table({"y": ["cat", None, None, "dog"]})
    parquet.write_table(table, file, row_group_size=2)
    y = parquet.read_table(file, read_dictionary=["y"])["y"]
    assert y.num_chunks == 2
    assert GraphClassifier().fit_predict(PAIRS, y).tolist() == ["cat", "cat", "dog", "dog"]


@pytest.mark.skipif(not hasattr(np.dtypes, "StringDType"), reason="needs NumPy 2")
@pytest.mark.parametrize("null", [None, np.nan, pd.NA, ""])
@pytest.mark.parametrize("declared", [True, False])
def test_variable_width_text(null, declared):
    dtype = np.dtypes.StringDType(**({"na_object": null} if declared else {}))
    y = np.array(["cat", null, null, "dog"], dtype=dtype)
    assert GraphClassifier().fit_predict(PAIRS, y).tolist() == ["cat", "cat", "dog", "dog"]


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical, pl.Series, pa.array])
@pytest.mark.parametrize(
    ("typed", "classes"),
    [
        (["cat ", "Cat", "cat", "cat", "dog"], ["cat", "dog"]),
        (["cat", "Cat", "Cat", "\ufeffCAT\xa0", "dog"], ["Cat", "dog"]),
        (["T  cell", "T cell", "caf\xe9", "caf\xe9", "cafe\u0301"], ["T cell", "caf\xe9"]),
        (["1.0", "1", "1", "+1", "2"], ["1", "2"]),
        (["a", "A", "a "], ["A", "a"]),
        (["C", "C++", "C#"], ["C", "C#", "C++"]),
        (["1.1", "1.10", "1", "10"], ["1", "1.1", "1.10", "10"]),
        (["none", "mild", "severe"], ["mild", "none", "severe"]),
    ],
)
def test_slips_of_the_hand(typed, classes, form):
    assert classes_of(form([*typed, ""])) == classes_of(form(["", *typed[::-1]])) == classes


def test_a_number_among_its_text():
    assert classes_of(["1", "1", 1, "2", None]) == ["1", "2"]


def test_listed_classes_are_exact():
    assert classes_of(["Co", "CO", None], classes=["Co", "CO"]) == ["CO", "Co"]
    assert classes_of(["Cat", "dog ", None], classes=["cat", "dog", "eel"]) == ["cat", "dog"]
    assert classes_of(["None", "NA", "?"], classes=["None", "NA", "?"]) == ["?", "NA", "None"]
    assert classes_of([-1, 1, None], classes=[-1, 1]) == [-1, 1]
    assert classes_of(["B", "T", "?"], classes=["B", "T"], unlabeled="?") == ["B", "T"]
    for y in (["Co", "CO", "co"], ["Co", "CO", "Fe"]):
        with pytest.raises(ValueError, match=f"{y[2]}.*classes="):
            classes_of(y, classes=["Co", "CO"])
    for classes in ("ab", [], ["a", "a"], 2):
        with pytest.raises(ValueError, match="list of distinct"):
            classes_of(["a", "b"], classes=classes)


@pytest.mark.parametrize("word", ["Unknown", "?", "N/A", "None", "NA", "-", " unlabelled", -999])
def test_words_for_no_label(word):
    y = ["a", *[word] * 6, "b"] if isinstance(word, str) else [0, *[word] * 6, 1]
    for blanks in ([], [None] * 3) if isinstance(word, str) else ([],):
        with pytest.raises(ValueError, match=r"unlabeled=.*classes="):
            classes_of(y + blanks)
    assert classes_of(y, unlabeled=["other", word]) == [y[0], y[-1]]


def test_plus_and_minus_are_classes():
    assert classes_of(["+", "-", "-", "-"]) == ["+", "-"]


def test_several_markers():
    y = ["a", "unknown ", "?", "b"]
    model = GraphClassifier(unlabeled=["Unknown", "?"]).fit(PAIRS, y)
    assert model.transduction_.tolist() == list("aabb")
    assert model.score(PAIRS, y) == 1
    assert classes_of([1, 0, -9, 2], unlabeled=np.array([0, -9])) == [1, 2]
    assert classes_of(["a", pd.NA, "b"], unlabeled=pd.NA) == ["a", "b"]


def test_tuples_are_not_classes():
    with pytest.raises(ValueError, match="text or a number"):
        classes_of([(1, 2), None, (3, 4)])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.uint32, np.uint64])
@pytest.mark.parametrize("n_blank", [1, 20])
def test_minus_one_in_an_unsigned_array(dtype, n_blank):
    y = np.r_[0, 0, 1, 1, [-1] * n_blank].astype(dtype)
    with pytest.raises(ValueError, match="-1 becomes in an unsigned array"):
        classes_of(y)
    assert classes_of(y, unlabeled=np.iinfo(dtype).max) == [0, 1]


def test_255_among_256_classes():
    assert classes_of(np.arange(256, dtype=np.uint8)) == list(range(256))
    with pytest.raises(ValueError, match="unsigned"):
        classes_of(np.r_[0:256, [-1] * 50].astype(np.uint8))


def test_truth_is_read_as_labels_are():
    y = ["cat", None, None, "dog"]
    model = GraphClassifier().fit(PAIRS, y)
    assert model.score(PAIRS, ["Cat", "cat ", "eel", "DOG"]) == 0.75
    assert Instance(neighbor_graph(PAIRS), y, ["cat", "Cat", "dog ", "dog"]).loss(0.3) == 0
    with pytest.raises(ValueError, match="unlabeled="):
        model.score(PAIRS, ["cat", "?", "?", "dog"])
    listed = GraphClassifier(classes=["cat", "Cat", "dog", "?"]).fit(PAIRS, y)
    assert listed.score(PAIRS, ["cat", "Cat", "?", "dog"]) == 0.5
    with pytest.raises(ValueError, match="unsigned"):
        model.fit(PAIRS, [0, -1, -1, 1]).score(PAIRS, np.array([0, -1, -1, 1]).astype(np.uint8))


def test_no_labels_points_to_first_rows():
    with pytest.raises(ValueError, match="first_rows"):
        classes_of([None, -1, ""])
    with pytest.raises(ValueError, match="first_rows"):
        read_targets([None, np.nan], 2)


@pytest.mark.parametrize(
    "y",
    [
        [1.5, None, np.nan, -1],
        [1.5, pd.NA, "", -1],
        ["1.5", " ", "n/a", "-1"],
        np.ma.array([1.5, 0, 0, -1], mask=[0, 1, 1, 0]),
        pd.array([1.5, None, None, -1]),
        pl.Series([1.5, None, np.nan, -1]),
        pa.chunked_array([[1.5, None], [None, -1.0]]),
    ],
)
def test_targets(y):
    assert_array_equal(read_targets(y, 4), [1.5, np.nan, np.nan, -1])


@pytest.mark.parametrize(
    ("y", "message"),
    [([1, "cat"], "'cat'"), ([1, np.inf], "infinity.*row 1"), ([2, 3, 4, *[-1] * 9], "with NaN")],
)
def test_bad_targets(y, message):
    with pytest.raises(ValueError, match=message):
        read_targets(y, len(y))


@pytest.mark.parametrize("shuffle", [False, True])
def test_folds_share_out_the_labelled_rows(shuffle):
    y = np.random.default_rng(0).permutation(np.repeat([0, 1, 2, -1], [20, 10, 2, 68]))
    cv = LabelledKFold(shuffle=shuffle, random_state=0 if shuffle else None)
    folds = list(cv.split(np.zeros((100, 1)), y))
    assert len(folds) == cv.get_n_splits() == 5
    assert_array_equal(np.sort(np.concatenate([test for _, test in folds])), np.flatnonzero(y >= 0))
    for (train, test), (_, again) in zip(folds, cv.split(y, y), strict=True):
        assert_array_equal(np.sort(np.r_[train, test]), np.arange(100))
        assert_array_equal(np.bincount(y[test])[:2], [4, 2])
        assert_array_equal(test, again)


def test_folds_of_continuous_targets():
    y = [0.5, np.nan, -1, 7.25, None, 2]
    assert [test.tolist() for _, test in LabelledKFold(2).split(y, y)] == [[0, 2], [3, 5]]
    with pytest.raises(ValueError, match="4 labelled rows"):
        next(LabelledKFold().split(y, y))


@pytest.mark.parametrize(
    "form",
    [
        lambda y: y,
        lambda y: np.where(y < 0, np.nan, y),
        lambda y: np.array(["a", "b", None])[y],
        lambda y: pd.Series(np.array(["a", "b", np.nan], object)[y], dtype="category"),
        lambda y: pd.Series(y, dtype="Int64").mask(y < 0),
    ],
)
def test_named_scorers(form):
    X, y, _ = blobs(100, per_class=10)
    cv, y = LabelledKFold(2), form(y)
    numeric = not isinstance(GraphClassifier().fit(X, y).classes_[0], str)
    for scoring in ["accuracy", "f1_macro", "roc_auc", *["f1"] * numeric]:
        assert_array_equal(cross_val_score(GraphClassifier(), X, y, cv=cv, scoring=scoring), 1)
    search = GridSearchCV(GraphClassifier(), {"n_neighbors": [5, 9]}, cv=cv, scoring="neg_log_loss")
    assert -0.3 < search.fit(X, y).best_score_ <= 0
