"""The regressor's rule: a weighted mean of the graph's values and of models of the features."""

from dataclasses import dataclass

import numpy as np

from sigmapath._graph.geometry import Links
from sigmapath._graph.graph import NeighborGraph
from sigmapath._inputs.blas import one_blas_thread
from sigmapath._inputs.progress import step_done
from sigmapath._labelers.default import feature_space
from sigmapath._labelers.real import harmonic_values
from sigmapath._models.embedding import Embedding
from sigmapath._models.process import Process
from sigmapath._models.regressors import fit_regressors, judged_labels
from sigmapath._models.stacking import stacked_errors, stacking_weights
from sigmapath._models.trees import Forest
from sigmapath._selection.values import KnownValues
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats

_WEIGHING_FOLDS = 10


@dataclass(frozen=True)
class Regression(Stored):
    sigma: float
    centre: float
    unit: float
    values: Floats  # for every row; NaN where nothing is known
    shared: Floats  # the terms that a new row takes from its neighbours, as one column
    embedding: Embedding | None
    models: tuple[Process | Forest, ...]  # the terms that it takes from its own features
    weights: tuple[float, ...]
    residuals: Floats  # the held-out errors' sizes, ascending

    def extend(self, links: Links, threads: int) -> Floats:
        total = links.average(self.shared, self.sigma, threads)[:, 0]
        total[links.rows[:, 0] < 0] = np.nan
        if self.embedding:
            points = self.embedding.transform(links.queries, threads)
            for model, weight in zip(self.models, self.weights, strict=True):
                total += weight * model.predict(points, threads)[:, 0]
        copied = self.values[links.copy_of]
        return np.where(links.copy_of < 0, self.centre + self.unit * total, copied)


def fit_regression(
    graph: NeighborGraph, known: KnownValues, sigma: float | None, threads: int
) -> tuple[Regression, dict[str, float], Floats | None]:
    """Also each member's weight, and each column's share of the metric that the labels gave."""
    judged, space = judged_labels(len(known.rows)), feature_space(graph, threads)
    harmonic = harmonic_values(graph, known, judged, sigma, threads)
    with one_blas_thread():
        members = fit_regressors(space, known.rows, known.values, threads) if space else {}
        held_out = [harmonic.held_out, *(member.held_out for member in members.values())]
        errors = np.column_stack(held_out) - known.values[judged, None]
        weights = dict(zip(["graph", *members], stacking_weights(errors).tolist(), strict=True))
        pooled = stacked_errors(errors, np.arange(len(judged)) % _WEIGHING_FOLDS)

    shared, own, mean = np.zeros((3, len(graph)))
    for name, member in members.items():
        predicted = member.model.predict(member.points, threads)[:, 0]
        mean += predicted / len(members)
        part = shared if name == "smoothed" else own
        part += weights[name] * predicted
        step_done()
    # Where no label can be reached, the other members stand in for the graph.
    shared += weights["graph"] * np.where(
        harmonic.reached, harmonic.values, mean if space else np.nan
    )
    values = shared + own
    # A label is kept, unless it must also answer for unlabelled copies, and copies differ.
    answers = np.bincount(graph.duplicate_of, graph.counts)[known.rows] > known.counts
    doubt = answers * known.noise_shares(float(np.square(pooled).sum()) / max(1, len(pooled)))
    values[known.rows] = known.values + doubt * (values[known.rows] - known.values)

    direct = [name for name in members if name != "smoothed" and weights[name]]
    regression = Regression(
        harmonic.sigma,
        known.centre,
        known.unit,
        known.centre + known.unit * values[graph.duplicate_of],
        shared[:, None],
        space.embedding if space else None,
        tuple(members[name].model for name in direct),
        tuple(weights[name] for name in direct),
        known.unit * np.sort(np.sqrt(pooled**2 + known.scatter[judged])),
    )
    if not space:
        return regression, weights, None
    shares = members["process"].model.kernel.scale ** 2 * space.variance(space.points)  # type: ignore[union-attr]
    return regression, weights, space.embedding.by_column(shares / (shares.sum() or 1))
