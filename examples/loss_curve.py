"""
The exact loss curve
====================

The share of wrong labels changes only where some row's prediction flips. A few dozen solves find
every flip, for any labeler.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

from sigmapath import Harmonic, Instance, LossCurveDisplay, Poisson, Spreading, neighbor_graph

X, truth = load_digits(return_X_y=True)
X, truth = X[:600], truth[:600]
y = np.where(np.arange(len(X)) < 30, truth, -1)
graph = neighbor_graph(X)

figure, axes = plt.subplots(1, 3, figsize=(11, 3.4), sharey=True, layout="constrained")
for ax, labeler in zip(axes, (Poisson(), Spreading(), Harmonic()), strict=True):
    curve = Instance(graph, y, truth, labeler).loss_curve((0.2, 3))
    LossCurveDisplay(curve).plot(ax)
    ax.set_title(str(labeler))
    print(
        f"{labeler}: {len(curve.losses)} pieces from {curve.n_solves} solves, "
        f"best accuracy {1 - curve.best().loss:.1%}"
    )
