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
    bias=(0.05, -0.72, 1.21, 0.25, -1.01, 0.2),
    by_labels=(-0.06, -0.31, -0.33, 0.08, 0.19, 0.43),
    by_cut=-3.59,
    by_error=-2.14,
    log_total=0.29,
    log_counts=-1.46,
    log_trust=-0.49,
)
