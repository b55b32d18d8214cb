"""Trying other gaits, within bounds and with known chances."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple

from dro_gait.config import Settings
from dro_gait.serving.runner import PolicyOutput, PolicyRunner

_RATE_WITH_LISTED_GAITS = 0.5
_DEFAULT_SLACK = 0.25
"""With no list and no limit, a gait's worst case may exceed the advised one's by this share."""


class Draw(NamedTuple):
    gait: str
    propensity: float
    explored: bool
    time: float


class Explorer:
    def __init__(self, settings: Settings, generator: random.Random) -> None:
        self._settings, self._generator = settings, generator
        listed = _RATE_WITH_LISTED_GAITS if settings.explore_gaits else 0.0
        self.rate = listed if settings.explore_rate is None else settings.explore_rate
        self.paused = False
        """After a fall, until the robot is upright and moving."""
        self.hold = settings.explore_hold if self.rate else math.inf
        """How long a draw lasts if nothing ends its segment."""

    def candidates(self, runner: PolicyRunner | None, output: PolicyOutput) -> Sequence[str]:
        if not self.rate or self.paused:
            return ()
        listed, limit = self._settings.explore_gaits, self._settings.explore_max_cost
        if not runner or (advised := runner.worst_cost(output, output.gait)) is None:
            return listed
        if limit is None:
            if listed:
                return listed
            limit = advised + _DEFAULT_SLACK * abs(advised)
        others = (g for g in runner.policy.gaits if g not in listed and runner.allows(output, g))
        return [*listed, *(g for g in others if (runner.worst_cost(output, g) or 0) <= limit)]

    def draw(self, usual: str, pool: Sequence[str], now: float) -> Draw:
        """`usual` and `pool` have passed every other rule, so the propensity is the true one."""
        rate = self.rate if pool else 0.0
        explored = bool(rate) and self._generator.random() < rate
        gait = self._generator.choice(pool) if explored else usual
        propensity = (1 - rate) * (gait == usual) + (rate / len(pool) if gait in pool else 0)
        return Draw(gait, min(propensity, 1.0), explored, now)
