"""The graphs G(k, σ) that learning across data sets chooses from."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from sigmapath._curves.instance import Instance
from sigmapath._curves.piecewise import LossCurve
from sigmapath._graph.lists import plain_lists
from sigmapath._graph.nodes import Nodes
from sigmapath._graph.options import GraphOptions
from sigmapath._graph.robust import robust_lists
from sigmapath._inputs.arguments import allow_underflow, neighbor_counts
from sigmapath._inputs.encoder import FeatureEncoder
from sigmapath._inputs.labels import read_labels
from sigmapath._inputs.projection import Projection
from sigmapath._labelers.balanced import Balanced
from sigmapath._labelers.base import Labeler, check_labeler


@dataclass(frozen=True)
class Family:
    counts: list[int]
    options: GraphOptions  # at the largest k
    given_labeler: Labeler | None
    unlabeled: Any
    projection: Projection | None = None

    @classmethod
    def read(
        cls, n_neighbors: Any, labeler: Labeler | None, unlabeled: Any, **options: Any
    ) -> "Family":
        counts = neighbor_counts(n_neighbors)
        labeler = None if labeler is None else check_labeler(labeler).frozen()
        return cls(counts, GraphOptions(counts[-1], **options), labeler, unlabeled)

    @property
    def labeler(self) -> Labeler:
        """By default, the part of the default rule that k and σ belong to."""
        return Balanced() if self.given_labeler is None else self.given_labeler

    @property
    def rescales(self) -> bool:
        """Whether GraphClassifier will bring columns in different units to one."""
        return self.labeler.robust_graph and self.options.scaling == "local"

    def params(self, k: int, sigma: float) -> dict[str, Any]:
        """For GraphClassifier."""
        chosen: dict[str, Any] = {"n_neighbors": k, "sigma": sigma, "labeler": self.given_labeler}
        if self.projection is not None:
            chosen["projection"] = self.projection
        return {**asdict(self.options), **chosen, "unlabeled": self.unlabeled}


def unpacked(dataset: Any) -> tuple[Any, Any, Any]:
    if not isinstance(dataset, tuple | list) or len(dataset) != 3:
        raise ValueError("each data set must be a tuple (X, y, y_true)")
    return dataset[0], dataset[1], dataset[2]


class SearchedData:
    """One data set and its one neighbour search, which serves every k."""

    @allow_underflow
    def __init__(self, dataset: Any, family: Family, threads: int) -> None:
        X, self._y, self._truth = unpacked(dataset)
        self._family, self._threads = family, threads
        options, robust = family.options, family.labeler.robust_graph
        if family.projection is None:
            matrix = FeatureEncoder.fit(X, options.metric, rescale=family.rescales)[1]
        else:
            matrix = family.projection.transform(X, threads)
        family.labeler.check(read_labels(self._y, matrix.shape[0], family.unlabeled).classes)
        self._lists = (robust_lists if robust else plain_lists)(matrix, options, threads)

    @allow_underflow
    def instance(self, k: int) -> Instance:
        family = self._family
        options, whiten = replace(family.options, n_neighbors=k), family.labeler.robust_graph
        return Instance(
            Nodes.build(self._lists, options, whiten, self._threads).row_graph,
            self._y,
            self._truth,
            family.labeler,
            unlabeled=family.unlabeled,
            n_jobs=self._threads,
        )

    def curves(self, bounds: tuple[float, float]) -> dict[int, LossCurve]:
        return {k: self.instance(k).loss_curve(bounds) for k in self._family.counts}

    def natural_bounds(self) -> tuple[float, float]:
        return self.instance(self._family.counts[-1]).graph.bounds
