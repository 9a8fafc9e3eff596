"""The classes' known shares of the rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sigmapath._inputs.arguments import one_of
from sigmapath._types import Floats, Ints, Values

_MATCHING_ROUNDS = 60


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


def matching_weights(probabilities: Floats, counts: Ints, prior: Floats) -> Floats:
    """Class weights under which the likeliest classes have these shares of the counted rows.

    The steps shrink, so a prior that is a little off cannot tip a whole clean cluster over.
    """
    logs, bias = np.log(probabilities.clip(1e-300)), np.zeros(len(prior))
    for turn in range(_MATCHING_ROUNDS):
        sizes = np.bincount((logs + bias).argmax(axis=1), counts, len(prior)).clip(0.5)
        bias += 2 / (1 + turn) ** 0.7 * np.log(prior * counts.sum() / sizes).clip(-1.5, 1.5)
    return np.exp(bias - bias.max())
