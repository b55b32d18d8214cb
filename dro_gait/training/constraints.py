"""Which gaits a policy may choose at each point, or try, and where it may leave its baseline."""

import torch
from torch import Tensor

from dro_gait.outcomes.forecast import UPPER_LIMIT, Forecast, Risk
from dro_gait.serving.risk import AS_WELL_KNOWN

_LOWER_LIMIT = 1.2
"""The 5% quantile of a gamma with a few events lies about this many deviations below its mean."""
_FIRST_TRIES = 3
"""Fewer rows than this show nothing of how much a gait's tilt varies."""


def allowed_gaits(
    tried: Tensor, permitted: Tensor, safe: Tensor, falls: Risk | None, max_fall_rate: float
) -> Tensor:
    """Returns (..., gaits, points): the tried gaits whose upper limit is under `max_fall_rate`.

    Where there is none, it is the gait that falls least, and any that the data cannot tell from
    it and that is expected to be under the limit. Where no gait was tried, it is the safe one. The
    safe gait needs no proof: it is allowed unless it is expected to be over the limit.

    Args:
        tried: (gaits, points), where a gait's rows can speak for the ground.
        permitted: (gaits, points), where `forbid` does not rule a gait out.
        safe: (gaits, 1), true for the safe gait.
    """
    usable = _first_of(tried & permitted, safe.expand_as(tried), permitted)
    if falls is None:
        return usable
    pool = usable | safe
    well_known = pool & (falls.high <= AS_WELL_KNOWN * _least(falls.high, pool))
    steadiest = well_known & (falls.chance <= _least(falls.chance, well_known).clamp(max_fall_rate))
    shown = _first_of(usable & (falls.high <= max_fall_rate), steadiest)
    return shown | safe & (falls.chance <= max_fall_rate)


def departures(forecast: Forecast, choice: Tensor, tried: Tensor, max_fall_rate: float) -> Tensor:
    """Returns (..., gaits, points), true where the data shows `choice` to be better than a gait.

    It is better if it is cheaper with 95% confidence, or if it is shown to be under the limit on
    falls and the other gait to be over it. `choice` is (..., 1, points).
    """
    cost, error = forecast.nominal, forecast.error
    gain = cost - cost.gather(-2, choice)
    better = gain > (_LOWER_LIMIT * error).hypot(UPPER_LIMIT * error.gather(-2, choice))
    if falls := forecast.falls:
        over = falls.low > max_fall_rate
        better |= over & (falls.high.gather(-2, choice) <= max_fall_rate)
    return better & tried & tried.expand_as(cost).gather(-2, choice)


def explorable(falls: Risk, rows: Tensor, max_fall_rate: float) -> Tensor:
    """Returns (gaits, points), true where nothing seen so far speaks against trying a gait.

    A gait gets the benefit of the doubt, or it would never get the rows that could clear it: the
    prior's share of the risk is left out, and tilt is taken one standard error lower. What remains
    must be under the limit, or near the lowest. `rows` is (gaits, 1).
    """
    hazards = falls.hazards
    imagined = falls.exposed @ (hazards.prior / hazards.exposure)[..., 1:, None]
    evidence = falls.unannounced - imagined[..., 0]
    if margin := falls.margin:
        evidence = evidence + hazards.mean[..., :1] * margin.chance(-margin.estimate.error)
    lowest = _least(evidence, rows >= _FIRST_TRIES)
    return (evidence <= (AS_WELL_KNOWN * lowest).clamp(min=max_fall_rate)) | (rows < _FIRST_TRIES)


def _least(values: Tensor, gaits: Tensor) -> Tensor:
    """At each point, the lowest value among these gaits."""
    return values.masked_fill(~gaits, torch.inf).amin(-2, keepdim=True)


def _first_of(*preferences: Tensor) -> Tensor:
    """At each point, the first of these sets that holds a gait."""
    *better, chosen = preferences
    for gaits in reversed(better):
        chosen = torch.where(gaits.any(-2, keepdim=True), gaits, chosen)
    return chosen
