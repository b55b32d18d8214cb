"""Which gait to record next, and on what ground, to learn most without risking a fall."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from dro_gait.arrays import Floats
from dro_gait.serving.forbid import Forbidden
from dro_gait.training.problem import Problem, cheapest, mask, table

_REACH = 0.3
"""Walks speak for ground about this far off, which is where a fifth of it has changed class."""
_WORTH_A_WALK = 0.001
"""A smaller saving, as a share of the cost, would not show in the verdict's one decimal."""


class NextWalk(NamedTuple):
    """A gait to record on some logged ground."""

    gait: str
    observation: Floats
    saving: float
    """The share of the whole cost that knowing this gait around there is expected to save."""
    fall_chance: float | None
    """The chance of falling or getting stuck in one segment of it, if the log tells of falls."""
    fall_chance_high: float | None
    """Its 95% upper limit."""


def next_walks(problem: Problem, count: int = 3) -> Iterator[NextWalk]:
    """Yields the walks with the highest value of information, each on top of those before it.

    A walk is worth what a policy would save, on average, once the gait's cost around there was
    known. A gait is proposed only where training would allow it, and where it is expected to be
    under the limit on falls. Walks at the edge of that ground can clear the ground beyond it.
    """
    support, outlook, settings = problem.support, problem.outlook, problem.settings
    sites, shares = support.space.locate(support.centres), support.sizes
    observations = problem.ranges.unscale(problem.points[sites])
    safe = ~Forbidden(settings).mask(problem.gaits, observations)
    chance = high = None
    if falls := outlook.guarded.falls:
        chance, high = table(falls.chance)[sites], table(falls.high)[sites]
        safe &= chance <= settings.max_fall_rate
    proposable = safe & mask(outlook.allowed & outlook.tried)[sites]

    values, costs = (each[sites] for each in _values_of_information(problem))
    values *= safe * shares[:, None] / max(abs(float(shares @ costs)), 1e-12)
    distances = np.linalg.norm(support.centres[:, None] - support.centres, axis=-1)
    nearness = np.exp(-((distances / _REACH) ** 2) / 2)
    for _ in range(count):
        savings = nearness @ values * proposable
        site, gait = np.unravel_index(savings.argmax(), savings.shape)
        if savings[site, gait] < _WORTH_A_WALK:
            return
        risk = (None if each is None else float(each[site, gait]) for each in (chance, high))
        yield NextWalk(problem.gaits[gait], observations[site], float(savings[site, gait]), *risk)
        proposable[distances[site] < _REACH, gait] = False
        # What one gait saves on some ground, no other can save again.
        values = (values - (nearness[site] * values[:, gait])[:, None]).clip(min=0)


def _values_of_information(problem: Problem) -> tuple[Floats, Floats]:
    """The expected saving from knowing each gait's cost, (points, gaits), and the cost today.

    It is the expected improvement on the best allowed gait, less what is there for the taking.
    """
    forecast, allowed = problem.outlook.guarded, problem.outlook.allowed
    best = cheapest(problem.worst_costs(), allowed)[None]
    costs = forecast.nominal.gather(0, best)
    gain, error = costs - forecast.nominal, forecast.error.clamp(min=1e-12)
    density = torch.exp(-((gain / error) ** 2) / 2) / math.sqrt(2 * math.pi)
    improvement = gain * torch.special.ndtr(gain / error) + error * density
    values = (improvement - allowed * gain.clamp(min=0)).scatter(0, best, 0.0)
    return table(values), table(costs[0])
