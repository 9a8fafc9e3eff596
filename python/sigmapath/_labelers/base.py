"""The three labelers: their settings, and how each is set up on a graph."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from sigmapath import _core
from sigmapath._graph.graph import MOST_NEIGHBOR_PAIRS, NeighborGraph, subgraph
from sigmapath._inputs.arguments import generator, one_of, positive, whole_number
from sigmapath._inputs.labels import Labels
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints, Seed, Values

# Tests turn this off, to put graphs small enough for an oracle through conjugate gradients.
ALLOW_EXACT_ELIMINATION = True


class Labeler(Stored, BaseEstimator, ABC):
    @abstractmethod
    def _bind(self, graph: NeighborGraph, labels: Labels, threads: int) -> _core.Labeler: ...

    def _frozen(self) -> "Labeler":
        """A copy that sets up the same way every time."""
        return deepcopy(self)


@dataclass(repr=False)
class Harmonic(Labeler):
    """The harmonic labeler of Zhu, Ghahramani and Lafferty (2003).

    Each unlabelled point's scores are the weighted mean of its neighbours' scores.

    Parameters
    ----------
    class_mass : float in [0, 1]
        α. Class c's scores are multiplied by (prior_c / their mean over the unlabelled points)^α,
        and each row is then scaled to sum to 1. The default leaves the scores alone.
    class_prior : "uniform", mapping or sequence, optional
        The classes' shares. The default is in proportion to the label counts plus one.
    """

    class_mass: float = 0.0
    class_prior: Any = None

    def _bind(self, graph: NeighborGraph, labels: Labels, threads: int) -> _core.Labeler:
        if not (isinstance(self.class_mass, Real) and 0 <= self.class_mass <= 1):
            raise ValueError(f"class_mass must be a number from 0 to 1, not {self.class_mass!r}")
        if self.class_prior is not None and not self.class_mass:
            raise ValueError("class_prior has no effect unless class_mass is above 0")
        prior = (
            labels.counts + 1
            if self.class_prior is None
            else read_prior(self.class_prior, labels.classes)
        )
        return _core.Harmonic(
            graph._edges,
            labels.codes,
            len(prior),
            float(self.class_mass),
            (prior / prior.sum()).tolist(),
            ALLOW_EXACT_ELIMINATION,
        )


@dataclass(repr=False)
class Delalleau(Labeler):
    """The subset labeler of Delalleau, Bengio and Le Roux (2005).

    It solves (λ·1_L + D − W) f = λ y on the labelled points and a few others, joined by the
    graph's own rule. Every other point takes the weighted mean over its ``n_neighbors`` nearest
    points of that subset, or over all of them if the graph is complete.

    Parameters
    ----------
    subset : "random", "greedy" or array of rows
        "greedy" adds the point farthest from the subset each time. Labelled rows always belong.
    subset_size : int
        The number of unlabelled points that "random" and "greedy" choose.
    label_weight : float from 1e-6 to 1e6
        λ, the pull of a label on its point.
    random_state : int, optional
    """

    subset: Any = "random"
    subset_size: int = 50
    label_weight: float = 1.4
    random_state: Seed = 0

    def _bind(self, graph: NeighborGraph, labels: Labels, threads: int) -> _core.Labeler:
        if not 1e-6 <= positive(self.label_weight, "label_weight") <= 1e6:
            raise ValueError(f"label_weight must be from 1e-6 to 1e6, not {self.label_weight!r}")
        space = graph._space
        if space.metric == "precomputed" and sparse.issparse(space.data):
            raise ValueError("Delalleau needs features or a dense matrix of distances")
        rows = np.union1d(np.flatnonzero(labels.given), self._choose(graph, labels, threads))
        index, distance = space.nearest_among(rows, graph._options.listed(len(rows)), threads)
        lengths = graph._ruler.lengths(slice(None), rows[index], distance, threads)
        edges = subgraph(graph, rows, threads)._edges
        return _core.Delalleau(
            edges,
            rows,
            index,
            lengths,
            labels.codes,
            len(labels.classes),
            self.label_weight,
            ALLOW_EXACT_ELIMINATION,
        )

    def _frozen(self) -> Labeler:
        if isinstance(self.random_state, int | np.integer):
            return deepcopy(self)
        return replace(
            deepcopy(self), random_state=int(generator(self.random_state).integers(2**63))
        )

    def _choose(self, graph: NeighborGraph, labels: Labels, threads: int) -> Ints:
        if not isinstance(self.subset, str):
            rows = np.asarray(self.subset)
            if rows.dtype == bool and rows.shape == (len(graph),):
                return np.flatnonzero(rows)
            if rows.ndim != 1 or (
                rows.size
                and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= len(graph))
            ):
                raise ValueError(f"subset must list row numbers from 0 to {len(graph) - 1}")
            return rows.astype(np.intp)
        one_of(self.subset, "subset", ("random", "greedy"))
        free = np.flatnonzero(~labels.given)
        size = min(whole_number(self.subset_size, "subset_size", 0), len(free))
        if self.subset == "random":
            return generator(self.random_state).choice(free, size, replace=False)
        chosen, latest = np.empty(size, dtype=np.intp), np.flatnonzero(labels.given)
        gap = np.full(len(graph), np.inf)
        for i in range(size):
            gap = np.minimum(gap, graph._space.nearest_among(latest, 1, threads)[1][:, 0])
            gap[latest] = -1
            chosen[i] = gap.argmax()
            latest = chosen[i : i + 1]
        return chosen


@dataclass(repr=False)
class Mincut(Labeler):
    """The minimum-cut labeler of Blum and Chawla (2001). Its scores are ones and zeros.

    Of several minimum cuts between two classes, it takes the one that gives the first class the
    most points. With more classes, each takes its smallest side of a cut against the rest, and a
    point left over follows the decided point that is nearest along the graph.
    """

    def _bind(self, graph: NeighborGraph, labels: Labels, threads: int) -> _core.Labeler:
        return _core.Mincut(graph._edges, labels.codes, len(labels.classes))


def check_labeler(labeler: Any) -> Labeler:
    if not isinstance(labeler, Labeler):
        raise ValueError(f"labeler must be Harmonic(), Delalleau() or Mincut(), not {labeler!r}")
    return labeler


def pack_labeler(labeler: Labeler) -> dict[str, Any]:
    return {"kind": type(labeler).__name__, "settings": labeler.get_params()}


def unpack_labeler(packed: dict[str, Any]) -> Labeler:
    kinds = {kind.__name__: kind for kind in Labeler.__subclasses__()}
    return kinds[packed["kind"]](**packed["settings"])


def check_score_count(labels: Labels) -> None:
    rows, classes = len(labels.codes), len(labels.classes)
    if rows * classes > 2 * MOST_NEIGHBOR_PAIRS:
        raise ValueError(
            f"{rows:,} rows and {classes:,} classes are too many: the limit is "
            f"{2 * MOST_NEIGHBOR_PAIRS:,} scores. Is y a column of identifiers?"
        )


def read_prior(prior: Any, classes: Values) -> Floats:
    """The classes' shares, in the order of `classes`."""
    if isinstance(prior, str):
        one_of(prior, "class_prior", ("uniform",))
        prior = np.ones(len(classes))
    elif isinstance(prior, Mapping) or hasattr(prior, "keys"):
        if set(prior.keys()) != set(classes.tolist()):
            raise ValueError(f"class_prior must name exactly the classes {classes.tolist()}")
        prior = [prior[label] for label in classes.tolist()]
    shares = np.asarray(prior, dtype=np.float64)
    if shares.shape != classes.shape or not (
        np.isfinite(shares).all() and shares.min() > 1e-12 * shares.max()
    ):
        raise ValueError(
            f"class_prior must hold a positive share for each of {len(classes)} classes"
        )
    return shares / shares.sum()
