"""Label a data set from a few labelled rows, on a neighbour graph that is learned."""

from importlib import metadata as _metadata

from sigmapath._core import NotConverged
from sigmapath._curves.instance import Instance
from sigmapath._curves.piecewise import FeedbackSet, LossCurve
from sigmapath._estimators.classifier import GraphClassifier
from sigmapath._graph.graph import NeighborGraph, neighbor_graph
from sigmapath._inputs.folds import LabelledKFold
from sigmapath._labelers.base import Delalleau, Harmonic, Mincut
from sigmapath._online.exp3set import Exp3Set, epsilon_for_horizon
from sigmapath._online.learn import LearnedGraph, learn_graph
from sigmapath._online.stream import OnlineHistory, learn_online
from sigmapath._review.displays import (
    DensityDisplay,
    LossCurveDisplay,
    RegretDisplay,
    SigmaValidationDisplay,
)

__all__ = [
    "Delalleau",
    "DensityDisplay",
    "Exp3Set",
    "FeedbackSet",
    "GraphClassifier",
    "Harmonic",
    "Instance",
    "LabelledKFold",
    "LearnedGraph",
    "LossCurve",
    "LossCurveDisplay",
    "Mincut",
    "NeighborGraph",
    "NotConverged",
    "OnlineHistory",
    "RegretDisplay",
    "SigmaValidationDisplay",
    "epsilon_for_horizon",
    "learn_graph",
    "learn_online",
    "neighbor_graph",
]
__version__ = _metadata.version("sigmapath")

# Pickles then name the public path, and keep opening when the private modules move.
for _name in __all__:
    if isinstance(_item := globals()[_name], type):
        _item.__module__ = __name__
