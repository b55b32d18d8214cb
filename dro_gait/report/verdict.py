"""The answer in plain words."""

from collections.abc import Iterator
from typing import NamedTuple

from dro_gait.evaluation.assessment import Baseline, Estimates, Evaluation

_NOTICEABLE = 0.02
"""Worst cases that are closer than this share count as alike."""


class Verdict(NamedTuple):
    tone: str
    """`yes`, `unsure` or `no`."""
    headline: str
    reasons: list[str]


def expected(estimates: Estimates) -> float:
    return estimates.held_out_cost.estimate if estimates.held_out_cost else estimates.nominal_cost


def cheapest_fixed(evaluation: Evaluation) -> Baseline:
    return min(evaluation.fixed, key=expected)


def judge(evaluation: Evaluation, max_fall_rate: float) -> Verdict:
    """A gain has to show on held-out runs, against whichever fixed gait is hardest to beat."""
    rival, steadiest = cheapest_fixed(evaluation), evaluation.best_fixed
    always, difference = f"always using {rival.name}", rival.held_out_difference
    margin = _change(evaluation.worst_case_cost, steadiest.worst_case_cost)
    if difference is None:
        tone, headline = "unsure", "Not yet: one run cannot show a gain. Log on another day."
    elif difference.high < 0 and margin <= _NOTICEABLE:
        tone, headline = "yes", f"Yes: it is cheaper than {always}."
    elif difference.high < 0:
        tone, headline = "unsure", "Only for ground like the log's: its worst case is higher."
    elif margin < -_NOTICEABLE:
        tone, headline = "unsure", "Only as insurance: the data shows no gain on the logged ground."
    elif difference.low > 0:
        tone, headline = "no", f"No: it is dearer than {always}."
    else:
        tone, headline = "no", f"No: the data shows no gain over {always}."

    reasons = [
        _cost(evaluation, rival, always),
        f"If the ground gets worse by the full radii, its worst case is {_compared(margin)} that "
        f"of always using {steadiest.name}.",
        _cost(evaluation, evaluation.non_robust, "the non-robust policy")
        + " Its worst case is "
        + _compared(_change(evaluation.worst_case_cost, evaluation.non_robust.worst_case_cost))
        + " that policy's.",
        *_falls(evaluation, rival, max_fall_rate),
    ]
    if tone == "yes" and (evaluation.fall_chance or 0) > max_fall_rate:
        tone, headline = "unsure", f"With care: it is cheaper than {always}, but falls too often."
    return Verdict(tone, headline, reasons)


def _cost(evaluation: Evaluation, other: Baseline, name: str) -> str:
    if not (difference := other.held_out_difference):
        change = _compared(_change(evaluation.nominal_cost, other.nominal_cost))
        return f"By the model alone, its cost is {change} that of {name}."
    scale = abs(expected(other)) or 1.0
    interval = f"(95% interval: {difference.low / scale:+.1%} to {difference.high / scale:+.1%})"
    if difference.low <= 0 <= difference.high:
        return f"On held-out runs, its cost cannot be told from that of {name} {interval}."
    change = _compared(difference.estimate / scale)
    return f"On held-out runs, its cost is {change} that of {name} {interval}."


def _falls(evaluation: Evaluation, rival: Baseline, limit: float) -> Iterator[str]:
    if evaluation.fall_chance is None:
        yield "The log has only a cost, so it says nothing of falls."
        return
    over = f" That is over your limit of {limit:.2%}." * (evaluation.fall_chance > limit)
    yield (
        f"Expect a fall in {evaluation.fall_chance:.2%} of segments, against "
        f"{rival.fall_chance:.2%} with {rival.name} and "
        f"{evaluation.non_robust.fall_chance:.2%} with the non-robust policy.{over}"
    )


def _change(ours: float, theirs: float) -> float:
    return (ours - theirs) / (abs(theirs) or 1.0)


def _compared(change: float) -> str:
    if abs(change) < 0.0005:
        return "the same as"
    return f"{abs(change):.1%} {'below' if change < 0 else 'above'}"
