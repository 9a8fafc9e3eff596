"""The five methods that a user with a few labels would also try. Their errors are cached."""

import time
import warnings

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from . import peers
from .data import RESULTS, Array
from .suites import CELLS, Dataset

RIVALS = ("logistic regression", "SVC", "random forest", "Laplace", "Poisson")
# Errors below this are all as good, and must not swamp a mean of ratios.
ERROR_FLOOR = 0.005


def rival_results(data: Dataset, draws: int) -> Array:
    """Of shape (draws, cells, 6): each rival's error, then their CPU seconds together."""
    path = RESULTS / "rivals" / f"{data.name}.npy"
    known = np.load(path) if path.exists() else np.empty((0, len(CELLS), len(RIVALS) + 1))
    if len(known) < draws:
        fresh = _run(data, data.draws(draws)[len(known) * len(CELLS) :])
        known = np.concatenate([known, np.reshape(fresh, (-1, *known.shape[1:]))])
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, known)
    return known[:draws]


def best_rival(data: Dataset, draws: int) -> Array:
    """The least mean error in each cell."""
    return rival_results(data, draws)[..., :-1].mean(axis=0).min(axis=1)


def error_ratios(errors: Array, best: Array) -> Array:
    return np.maximum(errors, ERROR_FLOOR) / np.maximum(best, ERROR_FLOOR)


def _run(data: Dataset, ys: list[Array]) -> list[list[float]]:
    X = (data.X - data.X.mean(axis=0)) / np.sqrt(data.X.var(axis=0).mean())
    models = [LogisticRegression(), SVC(C=10), RandomForestClassifier(random_state=0)]
    results = []
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        start = time.process_time()
        weights = peers.graphlearning_graph(data.X)
        building = time.process_time() - start
        for y in ys:
            start = time.process_time() - building
            labels = [model.fit(X[y >= 0], y[y >= 0]).predict(X) for model in models]
            labels += [peers.graphlearning_labels(m, weights, y) for m in ("laplace", "poisson")]
            results.append([*(data.error(row, y) for row in labels), time.process_time() - start])
    return results
