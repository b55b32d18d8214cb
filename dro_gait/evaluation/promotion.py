"""Whether a candidate may replace what a robot is serving."""

from dataclasses import replace
from typing import NamedTuple

from dro_gait.evaluation.choosers import number_of
from dro_gait.evaluation.comparison import Comparison
from dro_gait.evaluation.verdict import doubts_about
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules


class Promotion(NamedTuple):
    """What the log says of replacing the served policy with a candidate."""

    refused: bool
    """The candidate is shown to be worse, so that not even a person's request promotes it."""
    automatic: bool
    """A fair comparison finds it no worse, so that it may be promoted with no one watching."""
    reason: str


def judge_promotion(comparison: Comparison, incumbent: Policy | Rules | None) -> Promotion:
    """Compares the candidate with `incumbent`, or with the safe gait if nothing is served yet."""
    problem = comparison.problem
    if incumbent:
        other = comparison.served(f"policy {incumbent.id}", incumbent)
    elif (safe := problem.settings.safe_gait) in problem.gaits:
        other = replace(comparison.fixed(number_of(safe, problem)), name=f"always using {safe}")
    else:
        return Promotion(False, False, "the log never ran the safe gait, which is what is served")
    if not (gap := comparison.difference(other)):
        return Promotion(False, False, "there are too few runs to compare it with what is served")
    if doubt := next(doubts_about(comparison, [other]), None):
        return Promotion(False, False, doubt)
    reason = (
        f"its cost less that of {other.name}, which is served, is {gap.estimate:+.3g} "
        f"(with 95% confidence, from {gap.low:+.3g} to {gap.high:+.3g})"
    )
    ours, theirs = comparison.policy.direct, other.direct
    steady = (ours.fall_chance or 0) <= max(problem.settings.max_fall_rate, theirs.fall_chance or 0)
    return Promotion(gap.low > 0, gap.estimate <= 0 and steady, reason)
