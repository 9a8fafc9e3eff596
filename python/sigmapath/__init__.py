"""Label a data set from a few labelled rows, on a neighbour graph that is learned."""

from importlib import metadata as _metadata

from sigmapath._core import NotConverged
from sigmapath._curves.instance import Instance
from sigmapath._curves.piecewise import FeedbackSet, LossCurve
from sigmapath._estimators.classifier import GraphClassifier
from sigmapath._estimators.regressor import GraphRegressor
from sigmapath._graph.build import neighbor_graph
from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.laplacian import Laplacian
from sigmapath._inputs.folds import LabelledKFold
from sigmapath._labelers.balanced import Balanced
from sigmapath._labelers.base import Labeler
from sigmapath._labelers.default import DefaultRule
from sigmapath._labelers.delalleau import Delalleau
from sigmapath._labelers.harmonic import Harmonic
from sigmapath._labelers.mincut import Mincut
from sigmapath._labelers.poisson import Poisson
from sigmapath._labelers.spreading import Spreading
from sigmapath._online.exp3set import Exp3Set, epsilon_for_horizon
from sigmapath._online.learn import LearnedGraph, learn_graph
from sigmapath._online.stream import OnlineHistory, learn_online
from sigmapath._review.answer_displays import LabelMapDisplay, PrecisionDisplay
from sigmapath._review.audit import Certificate
from sigmapath._review.displays import (
    DensityDisplay,
    LossCurveDisplay,
    RegretDisplay,
    SigmaValidationDisplay,
)
from sigmapath._review.explanation import Explanation
from sigmapath._review.report import Report
from sigmapath._review.start import first_rows
from sigmapath._selection.folds import KnownLabels
from sigmapath._storage.stored import stored_object as stored_object

__all__ = [
    "Balanced",
    "Certificate",
    "DefaultRule",
    "Delalleau",
    "DensityDisplay",
    "Exp3Set",
    "Explanation",
    "FeedbackSet",
    "GraphClassifier",
    "GraphRegressor",
    "Harmonic",
    "Instance",
    "KnownLabels",
    "LabelMapDisplay",
    "Labeler",
    "LabelledKFold",
    "Laplacian",
    "LearnedGraph",
    "LossCurve",
    "LossCurveDisplay",
    "Mincut",
    "NeighborGraph",
    "NotConverged",
    "OnlineHistory",
    "Poisson",
    "PrecisionDisplay",
    "RegretDisplay",
    "Report",
    "SigmaValidationDisplay",
    "Spreading",
    "epsilon_for_horizon",
    "first_rows",
    "learn_graph",
    "learn_online",
    "neighbor_graph",
]
__version__ = _metadata.version("sigmapath")
