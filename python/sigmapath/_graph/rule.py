"""The constants of GraphClassifier's default rule, which bench/accuracy.py tests."""

from dataclasses import dataclass


@dataclass
class Rule:
    # The share of a squared edge length that comes from the whitened metric.
    whitened_share: float = 0.5
    # The prior on σ, in median edges, and the standard deviation of its logarithm.
    usual_sigma: float = 0.33
    sigma_spread: float = 0.3
    # Past 3,000 rows, walks to a label grow long and blur, so the prior falls as this power of n.
    sigma_decline: float = 0.07
    # The quantile of a class's scores that counts as its background.
    floor_quantile: float = 0.05
    # The labels a class at which the estimated class sizes get half their weight.
    size_trust: float = 2.0
    # The labels a class at which balancing has faded by half. With many, the plain scores are good.
    balance_fade: float = 60.0
    # Another balance replaces the usual one if its cut is smaller by this factor.
    rival_handicap: float = 1.1
    # The power that sharpens a row's vote for its neighbours, and the vote's bandwidth over σ.
    vote_power: float = 4.0
    vote_width: float = 1.4
    # The prior on the sharpening power, and the standard deviation of its logarithm.
    usual_power: float = 2.0
    power_spread: float = 1.5


RULE = Rule()
