"""
The paper's experiment
======================

Sharma and Jones learn σ from a stream of small data sets. Each round draws a σ, sees only the
interval around it in which no prediction flips, and learns from that one loss.
"""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

from sigmapath import (
    DensityDisplay,
    Exp3Set,
    GraphClassifier,
    Harmonic,
    Instance,
    LossCurveDisplay,
    RegretDisplay,
    learn_graph,
    learn_online,
    neighbor_graph,
)

images, digits = load_digits(return_X_y=True)
rng = np.random.default_rng(0)


def data_set() -> tuple[Any, Any, Any]:
    """120 images of a 3, 5 or 8, with pixels from 0 to 1, of which 15 are labelled."""
    rows = rng.choice(np.flatnonzero(np.isin(digits, (3, 5, 8))), 120, replace=False)
    return images[rows] / 16, np.where(np.arange(120) < 15, digits[rows], -1), digits[rows]


# %%
# One data set, on the paper's graph of mutual neighbours, and the feedback for one σ.

paper: dict[str, Any] = {"mode": "mutual", "scaling": None}
bounds = 0.3, 3
X, y, truth = data_set()
task = Instance(neighbor_graph(X, 12, **paper), y, truth, Harmonic())
print(task.feedback_set(1.0, bounds))

# %%
# Exp3-Set learns from such feedback alone. Regret is its loss beyond the best fixed σ's.

stream = [data_set() for _ in range(200)]
learner = Exp3Set(bounds, random_state=0)
history = learn_online(stream, learner, feedback="set", n_neighbors=12, labeler=Harmonic(), **paper)
print(f"mean loss {history.losses.mean():.4f}; best in hindsight {history.best}")

assert history.best is not None
figure, axes = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
LossCurveDisplay(history.best.curve).plot(axes[0])
DensityDisplay.from_learner(learner, ax=axes[1])
RegretDisplay.from_history(history, ax=axes[2])
for ax, title in zip(axes, ("mean loss", "where the learner draws", "regret"), strict=True):
    ax.set_title(title)

# %%
# With all the data sets at hand, ``learn_graph`` finds the exact best k and σ in one call.

best = learn_graph(stream[:30], n_neighbors=[3, 6, 12])
print(best)
unseen = [data_set() for _ in range(20)]
right = [
    GraphClassifier(**best.params).fit(X, y).score(X[15:], truth[15:]) for X, y, truth in unseen
]
print(f"accuracy on unseen data sets: {np.mean(right):.1%}")
