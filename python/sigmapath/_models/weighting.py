"""The members' weights: a prior from the evidence for each, moved to fit the held-out labels."""

from dataclasses import astuple, dataclass, replace
from functools import reduce

import numpy as np

from sigmapath._models.constants import MEMBERS, Constants
from sigmapath._types import Bools, Floats, Ints

# Only a label's likeliest rivals tell the members apart.
_MOST_RIVALS = 7
# The prior was learned on up to this many labels a class, and in all. Past them the fit takes over.
_LEARNED_A_CLASS, _LEARNED_LABELS = 30, 1000
_CLEAN_CUT = 0.006  # cuts below this are all about as good
_FEW_LABELS = 20  # at which a held-out error is half believed
_ERROR_SHARPNESS = 6.0
_MOST_STEPS, _CONVERGED, _LEAST_LOG = 50, 1e-7, -50.0


@dataclass(frozen=True)
class Evidence:
    """For each member that is present. The label counts come after them, as one more."""

    members: Ints  # places in MEMBERS
    cuts: Floats
    labels_a_class: float
    margins: Floats  # labels by rivals by members: the rival's held-out logit less the label's own
    errors: Floats  # labels by members: a smooth count of each held-out mistake
    balance: Floats  # each label's weight in the members' errors

    def without(self, hidden: Bools) -> "Evidence":
        parts = {name: getattr(self, name)[~hidden] for name in ("margins", "errors", "balance")}
        return replace(self, **parts)

    def terms(self) -> Floats:
        """Members by constants, in the order of the fields of `Constants`."""
        count, own = len(self.errors), np.eye(len(MEMBERS))[self.members]
        errors = self.balance @ self.errors / (self.balance.sum() or 1)
        # Where the best member still errs, the classes are not the clusters, and a cut far below
        # that error shows nothing.
        clean = _CLEAN_CUT + errors.min() / 2 * count / (count + _FEW_LABELS)
        trust = np.log1p(min(count, _LEARNED_LABELS)) / 4
        return np.column_stack(
            [
                own,
                own * (np.log(min(self.labels_a_class, _LEARNED_A_CLASS)) / 2 - 1),
                np.log(self.cuts + clean),
                np.log(errors + 1 / (count + 1) + 0.01) * trust,
            ]
        )


def rival_margins(held_out: list[Floats], judged: Ints, truth: Ints) -> tuple[Floats, Floats]:
    """`Evidence.margins` and `errors`, from each member's logits and then the label counts'."""
    labels = judged[:, None]
    usual = reduce(np.add, (own[judged] for own in held_out[:-1]))
    usual[np.arange(len(truth)), truth] = -np.inf
    count = min(_MOST_RIVALS, usual.shape[1] - 1)
    rivals = np.argpartition(-usual, count - 1, axis=1)[:, :count]
    margins = np.stack(
        [own[labels, rivals] - own[labels, truth[:, None]] for own in held_out], 2, dtype=np.float64
    )
    return margins, _rival_chances(_ERROR_SHARPNESS * margins[:, :, :-1]).sum(axis=1)


def prior_weights(evidence: Evidence, constants: Constants) -> Floats:
    logs = evidence.terms() @ np.hstack(astuple(constants)[:4])
    logs += constants.log_total - np.logaddexp.reduce(logs)
    return np.exp(np.append(logs, constants.log_counts))


def fit_weights(evidence: Evidence, constants: Constants, start: Floats | None = None) -> Floats:
    """Minimises the held-out log loss plus the relative entropy from the prior, which is convex."""
    prior, trust = prior_weights(evidence, constants), np.exp(constants.log_trust)

    def objective(logs: Floats) -> float:
        losses = np.logaddexp.reduce(evidence.margins @ (prior * np.exp(logs)), axis=1, initial=0)
        return float(trust * losses.sum() + prior @ (np.exp(logs) * (logs - 1)))

    # Newton's steps are taken in the logarithms, which keeps the weights positive.
    logs = np.zeros(len(prior)) if start is None else np.log(start / prior)
    value = objective(logs)
    for _ in range(_MOST_STEPS):
        weights = prior * np.exp(logs)
        gradient, hessian = loss_derivatives(evidence.margins, weights)
        jacobian = trust * hessian * weights + np.eye(len(logs))
        step = -np.linalg.solve(jacobian, trust * gradient + logs)
        # A weight may grow twentyfold at once, or from nothing to a twentieth.
        bounds = _LEAST_LOG, logs + np.log(np.maximum(20, 0.05 / weights))
        while (new := objective(moved := np.clip(logs + step, *bounds))) > value + 1e-9 * abs(
            value
        ):
            step /= 2
        settled = np.abs(prior * np.exp(moved) - weights).max() < _CONVERGED and step.max() < 0.01
        logs, value = moved, new
        if settled:
            break
    return prior * np.exp(logs)


def loss_derivatives(margins: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The gradient and Hessian of the log loss, with respect to the weights."""
    pulls = _rival_chances(margins @ weights)[:, :, None] * margins
    by_label = pulls.sum(axis=1)
    second_moments = np.tensordot(pulls, margins, ([0, 1], [0, 1]))
    return by_label.sum(axis=0), second_moments - by_label.T @ by_label


def count_logits(counts: Floats | Ints) -> Floats:
    """What the label counts say of the classes' sizes: little, unless they differ beyond chance."""
    usual = counts.mean(axis=-1, keepdims=True)
    chi_squared = np.square(counts - usual).sum(axis=-1, keepdims=True) / usual
    belief = chi_squared / (chi_squared + 2 * (counts.shape[-1] - 1))
    return belief * np.log((counts + 1) / (usual + 1))


def _rival_chances(margins: Floats) -> Floats:
    top = margins.max(axis=1, keepdims=True).clip(0)
    odds = np.exp(margins - top)
    return odds / (odds.sum(axis=1, keepdims=True) + np.exp(-top))
