"""
Two moons
=========

Four labels spread along two moons. With a σ that is far too wide, they leak across the gap.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons

from sigmapath import GraphClassifier, Harmonic

X, truth = make_moons(600, noise=0.08, random_state=0)
y = np.full(len(X), -1)
for moon in (0, 1):
    y[np.flatnonzero(truth == moon)[:2]] = moon

guessed = GraphClassifier(0.5, mode="complete", scaling=None, labeler=Harmonic()).fit(X, y)
learned = GraphClassifier().fit(X, y)

figure, axes = plt.subplots(1, 3, figsize=(10.5, 2.7), layout="constrained")
colours = np.array(["tab:blue", "tab:orange", "0.8"])
panels = {
    "four labels": y,
    "a guessed σ": guessed.transduction_,
    "sigmapath": learned.transduction_,
}
for ax, (title, labels) in zip(axes, panels.items(), strict=True):
    ax.scatter(*X.T, c=colours[labels], s=9)
    ax.scatter(*X[y >= 0].T, c=colours[y[y >= 0]], s=110, edgecolors="k")
    if labels is not y:
        print(f"{title}: accuracy {np.mean(labels == truth):.1%}")
        title += f": {np.mean(labels == truth):.0%} right"
    ax.set(title=title, xticks=[], yticks=[], aspect="equal")
