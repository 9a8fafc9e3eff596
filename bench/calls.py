"""Every public call at a usual size and at ten times that, to show any that outgrows its job."""

import pickle
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import sigmapath as sp

from .data import features, hide_labels, parser
from .report import seconds, timed, write_table

Calls = dict[str, Callable[[], Any]]


def estimator_calls(folder: Path | None, n: int) -> Calls:
    rows, digits = features("mnist", folder)
    X, truth, new = rows[:n], digits[:n], rows[-n // 5 :]
    y = hide_labels(truth, 10, np.random.default_rng(0))
    table = pd.DataFrame(X[:, :10]).add_prefix("x").assign(kind=(X[:, 10] // 1).astype(str))
    model, graph = sp.GraphClassifier().fit(X, y), sp.neighbor_graph(X)
    weights, audited = graph.weights(0.5), model.audit(200, random_state=0)
    values = np.where(y < 0, np.nan, X[:, 0] * X[:, 1])
    regressor = sp.GraphRegressor().fit(X, values)
    calls: Calls = {
        "neighbor_graph": lambda: sp.neighbor_graph(X),
        "first_rows": lambda: sp.first_rows(X, 100),
        "fit": lambda: sp.GraphClassifier().fit(X, y),
        "fit, a table": lambda: sp.GraphClassifier().fit(table, y),
        "fit, a network": lambda: sp.GraphClassifier().fit(None, y, graph=weights),
        "fit, a network with features": lambda: sp.GraphClassifier().fit(X, y, graph=weights),
        "predict": lambda: model.predict(new),
        "novelty_pvalue": lambda: model.novelty_pvalue(new),
        "suggest": lambda: model.suggest(20),
        "explain": lambda: model.explain(int(y.argmin())),
        "certify": lambda: model.certify(audited, truth[audited]),
        "report": lambda: str(model.report()),
        "pickle and load": lambda: pickle.loads(pickle.dumps(model)),
        "refit": lambda: model.refit(y),
        "GraphRegressor.fit": lambda: sp.GraphRegressor().fit(X, values),
        "predict_interval": lambda: regressor.predict_interval(new),
    }
    for labeler in (sp.Harmonic(), sp.Spreading(), sp.Poisson(), sp.Delalleau("greedy", 500)):
        calls[f"fit, {labeler}"] = partial(sp.GraphClassifier(labeler=labeler).fit, X, y)
    return calls


def curve_calls(folder: Path | None, n: int) -> Calls:
    rows, digits = features("mnist", folder)
    X, truth = rows[:n], digits[:n]
    y = hide_labels(truth, n // 100, np.random.default_rng(0))
    graph = sp.neighbor_graph(X)
    calls: Calls = {
        "feedback_set": lambda: sp.Instance(graph, y, truth).feedback_set(0.35),
        "learn_graph": lambda: sp.learn_graph([(X, y, truth)]),
    }
    for labeler in (sp.Harmonic(), sp.Spreading(), sp.Poisson(), sp.Mincut(), sp.DefaultRule()):
        calls[f"loss_curve, {labeler}"] = sp.Instance(graph, y, truth, labeler).loss_curve
    return calls


def table(folder: Path | None) -> Iterator[list[str]]:
    for make, n in ((estimator_calls, 5000), (curve_calls, 300)):
        small, large = make(folder, n), make(folder, 10 * n)
        for name in small:
            a, b = (timed(calls[name], 0.5)[0] for calls in (small, large))
            yield [name, f"{n:,}", seconds(a), seconds(b), f"{b / a:.0f}"]


if __name__ == "__main__":
    header = ["call", "rows", "time", "at ten times the rows", "ratio"]
    write_table("calls", header, table(parser(__doc__).parse_args().data))
