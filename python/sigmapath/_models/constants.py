"""The pool's learned constants. `python -m bench.constants` learns them again."""

from dataclasses import dataclass

MEMBERS = ("graph", "smoothed_kernel", "trees", "weighted_kernel", "mixture", "spread_mixture")


@dataclass(frozen=True)
class Constants:
    """A member's prior share is a softmax, over the members, of the sum of the first four terms."""

    bias: tuple[float, ...]  # for each of MEMBERS
    by_labels: tuple[float, ...]  # for each, times the log of the labels a class
    by_cut: float  # times the log of the cut
    by_error: float  # times the log of the held-out error, and more with more labels
    log_total: float  # of the members' prior weights together
    log_counts: float  # of the prior weight of the label counts
    log_trust: float  # of the held-out labels' loss, against the prior


CONSTANTS = Constants(
    bias=(-0.01, -0.65, 0.82, -0.06, -0.45, 0.36),
    by_labels=(-0.44, -0.56, -0.29, 0.42, 0.33, 0.53),
    by_cut=-3.02,
    by_error=-1.82,
    log_total=0.68,
    log_counts=-1.64,
    log_trust=-0.21,
)
