"""
A stream of data sets
=====================

Learns k and sigma from a stream of small data sets, online and in one batch.
"""

from typing import Any

import numpy as np
from sklearn.datasets import load_digits

from sigmapath import Exp3Set, GraphClassifier, learn_graph, learn_online

images, digits = load_digits(return_X_y=True)
rng = np.random.default_rng(0)


def data_set() -> tuple[Any, Any, Any]:
    """120 images of a 3, 5 or 8, of which 15 are labelled."""
    rows = rng.choice(np.flatnonzero(np.isin(digits, (3, 5, 8))), 120, replace=False)
    return images[rows], np.where(np.arange(120) < 15, digits[rows], -1), digits[rows]


stream = [data_set() for _ in range(60)]

learner = Exp3Set(bounds=(0.15, 1), n_neighbors=[3, 6, 12], random_state=0)
history = learn_online(stream, learner)
print(f"online: mean loss {history.losses.mean():.4f}; best fixed choice {history.best}")

best = learn_graph(stream, n_neighbors=[3, 6, 12])
print(best)
unseen = [data_set() for _ in range(20)]
right = [
    GraphClassifier(**best.params).fit(X, y).score(X[15:], truth[15:]) for X, y, truth in unseen
]
print(f"accuracy on unseen data sets: {np.mean(right):.1%}")
