from itertools import pairwise

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from problems import digits
from sigmapath import (
    DensityDisplay,
    Exp3Set,
    FeedbackSet,
    GraphClassifier,
    Instance,
    LossCurve,
    LossCurveDisplay,
    RegretDisplay,
    SigmaValidationDisplay,
    learn_online,
    neighbor_graph,
)

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_loss_curve():
    X, y, truth = digits(100)
    display = LossCurveDisplay.from_instance(
        Instance(neighbor_graph(X), y, truth), (0.2, 1), color="k"
    )
    values, edges, _ = display.line_.get_data()
    assert_array_equal(values, display.curve.losses)
    assert_array_equal(edges, display.curve.edges)
    display.figure_.canvas.draw()


def test_loss_curve_on_the_instances_own_bounds():
    X, y, truth = digits(100)
    task = Instance(neighbor_graph(X), y, truth)
    assert LossCurveDisplay.from_instance(task).ax_.get_xlim() == task.loss_curve().bounds


@pytest.mark.parametrize("bounds", [(0.1, 3), (0.2, 1), (0.15, 2), (0.01, 100), (300, 9000)])
def test_tick_labels_do_not_touch(bounds):
    ax = LossCurveDisplay(LossCurve(bounds, [0.1])).plot().ax_
    ax.figure.canvas.draw()
    labels = [label for label in ax.get_xticklabels(which="both") if label.get_text()]
    shown = [label for label in labels if bounds[0] <= label.get_position()[0] <= bounds[1]]
    boxes = sorted((label.get_window_extent() for label in shown), key=lambda box: box.x0)
    assert len(boxes) >= 3
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


def test_density_on_a_box():
    learner = Exp3Set([(0, 1), (0, 2)], step_size=0.25)
    learner.update(FeedbackSet([0, 0], [0.25, 2], 1))  # p = 1/4
    heights = np.asarray(DensityDisplay.from_learner(learner).mesh_.get_array())
    assert heights.mean() == pytest.approx(1 / 2)
    assert heights[:, 25:] == pytest.approx(np.e * heights[-1, 24])
    with pytest.raises(ValueError, match="this box has 3"):
        DensityDisplay.from_learner(Exp3Set([(0, 1)] * 3))


def test_validation_curve_on_given_axes():
    model, ax = GraphClassifier().fit(*digits(100)[:2]), plt.subplots()[1]
    display = SigmaValidationDisplay.from_estimator(model, ax=ax)
    assert display.ax_ is ax
    assert_array_equal(display.line_.get_ydata(), model.validation_curve_["brier"])


def test_density_and_regret():
    learner = Exp3Set((0.2, 1), n_neighbors=[3, 6], random_state=0)
    history = learn_online([digits(50, seed=seed) for seed in range(4)], learner)
    steps = [line.get_data() for line in DensityDisplay.from_learner(learner).lines_]
    assert sum(step.values @ (step.edges[1:] - step.edges[:-1]) for step in steps) == pytest.approx(
        1
    )
    assert_array_equal(RegretDisplay.from_history(history).line_.get_ydata(), history.regret)
