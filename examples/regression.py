"""
Regression from thirty labels
=============================

Each point's label is its angle along a spiral. The graph carries thirty labels along the curve,
where a forest lets them leak across the gaps.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.ensemble import RandomForestRegressor

from sigmapath import GraphRegressor

rng = np.random.default_rng(0)
truth = rng.uniform(4, 18, 1500)
X = truth[:, None] * np.column_stack([np.cos(truth), np.sin(truth)])
X += rng.normal(0, 0.4, X.shape)
given = np.arange(len(X)) < 30

model = GraphRegressor().fit(X, np.where(given, truth, np.nan))
forest = RandomForestRegressor(random_state=0).fit(X[given], truth[given])
low, high = model.transduction_interval(0.9).T
print(f"the 90% intervals hold {np.mean(((low <= truth) & (truth <= high))[~given]):.0%}")
print(f"accuracy, as the share of variance explained: {model.score(X[30:], truth[30:]):.1%}")

figure, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
answers = {"GraphRegressor": model.transduction_, "random forest": forest.predict(X)}
for ax, (name, values) in zip(axes, answers.items(), strict=True):
    error = np.sqrt(np.mean((values - truth)[~given] ** 2))
    dots = ax.scatter(*X.T, c=values, s=6, vmin=4, vmax=18)
    ax.scatter(*X[given].T, c=truth[given], s=60, vmin=4, vmax=18, edgecolors="black")
    ax.set(title=f"{name}: RMSE {error:.2f}", aspect="equal", xticks=[], yticks=[])
figure.colorbar(dots, ax=axes, label="predicted value")
plt.show()
