"""The report and the plots of a model's answers."""

import pickle
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from problems import blobs, digits
from sigmapath import GraphClassifier, LabelMapDisplay, PrecisionDisplay, neighbor_graph

matplotlib.use("Agg")
NAMES = np.array(["<b>bold</b> & co", "$\\oops$", "_hidden"], dtype=object)


@pytest.fixture(scope="module")
def fitted():
    X, y, truth = blobs(60, 3, per_class=8, spread=5)
    table = pd.DataFrame(X, columns=["<i>x</i>", "two\nlines", "z"])
    return GraphClassifier().fit(table, np.where(y < 0, None, NAMES[y])), NAMES[truth]


def axes():
    return Figure(layout="constrained").subplots()


def test_the_report_states_the_fit(fitted):
    model = fitted[0]
    report = pickle.loads(pickle.dumps(model.report()))
    assert report.label_counts.tolist() == [8, 8, 8]
    assert_allclose(
        report.predicted_share, [np.mean(model.transduction_ == c) for c in sorted(NAMES)]
    )
    text = str(report)
    for part in (f"interval: {model.accuracy_interval_[0]:.0%}", "two lines", "audit(", *NAMES):
        assert part in text


def test_text_stays_text_in_a_notebook(fitted):
    page = ElementTree.fromstring(fitted[0].report()._repr_html_())
    cells = [cell.text for cell in page.iter("td")]
    assert set(NAMES) <= set(cells)
    assert any("<i>x</i>" in cell for cell in cells)
    assert not list(page.iter("i"))


def test_the_report_advises_and_stays_short():
    X = np.random.default_rng(0).normal(size=(400, 5))
    text = str(GraphClassifier().fit(X, np.r_[:100, 0, [-1] * 299]).report())
    assert "(80 more)" in text
    assert "no label yet" in text
    assert len(text.splitlines()) < 40
    X, _, truth = blobs()
    assert "Every row has a label" in str(GraphClassifier().fit(X, truth).report())


def test_a_report_needs_a_fit_of_this_release():
    with pytest.raises(NotFittedError):
        GraphClassifier().report()
    stored = pickle.loads((Path(__file__).parent / "stored" / "version1.pickle").read_bytes())
    model = stored["classifier"][0]
    with pytest.raises(ValueError, match="refit"):
        model.report()
    y = np.where(model.labelled_, model.transduction_, None)
    assert "4 have a label" in str(model.refit(y).report())


def test_the_map_shows_labels_and_doubt(fitted):
    model, points = fitted[0], np.random.default_rng(0).normal(size=(180, 2))
    display = LabelMapDisplay.from_estimator(model, points, max_rows=100, ax=axes())
    display.figure_.draw_without_rendering()
    assert_array_equal(display.scatter_.get_offsets(), points[display.rows_])
    assert_array_equal(model.classes_[display.codes], model.transduction_[display.rows_])
    assert display.labelled.sum() == 24
    assert len(display.rings_.get_offsets()) == np.sum(display.doubt > 0.1) > 0
    assert set(NAMES) <= {text.get_text() for text in display.ax_.get_legend().get_texts()}
    with pytest.raises(ValueError, match=r"shape \(180, 2\)"):
        LabelMapDisplay.from_estimator(model, points[1:])


@pytest.mark.parametrize("features", [True, False])
def test_the_map_keeps_clusters_apart(features):
    X, y, truth = blobs(25, 3)
    model = GraphClassifier().fit(X if features else None, y, graph=neighbor_graph(X).weights(1))
    display = LabelMapDisplay.from_estimator(model, ax=axes())
    gaps = np.linalg.norm(display.points[:, None] - display.points, axis=2) + 1e9 * np.eye(75)
    assert_array_equal(truth[display.rows_][gaps.argmin(axis=1)], truth[display.rows_])


def test_precision_against_the_share_accepted():
    X, y, truth = digits(500, range(10))
    model = GraphClassifier().fit(X, y)
    rows = model.audit(150, 0)
    check = model.certify(rows, truth[rows], 0.85)
    display = PrecisionDisplay.from_estimator(model, check, ax=axes())
    assert np.all(np.diff(display.expected) <= 1e-12)
    assert display.expected[-1] == pytest.approx(model.estimated_accuracy_)
    assert display.audited[1][-1] == np.mean(model.transduction_[rows] == truth[rows])
    y[rows] = truth[rows]
    with pytest.raises(ValueError, match="before a refit"):
        PrecisionDisplay.from_estimator(model.refit(y), check)
