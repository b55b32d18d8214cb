"""Trying other gaits, within bounds and with known chances."""

import itertools
import math
import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dro_gait.config.serving import ExploreSettings
from dro_gait.serving.policy import Policy
from dro_gait.serving.runner import PolicyOutput, column_order

_DEFAULT_SLACK = 0.25
"""The documented default: with no list and no limit, a gait may cost a quarter more than usual."""


class Draw(NamedTuple):
    """A gait that is served for a segment, and the chance with which it was chosen."""

    gait: str
    propensity: float
    explored: bool
    time: float


class Explorer:
    """Chooses the gaits that may be tried on some ground, and draws among them."""

    def __init__(self, settings: ExploreSettings, generator: random.Random) -> None:
        self._settings, self._generator = settings, generator
        self._fall_model: Policy | None = None
        self._order: list[int] = []
        self.start_from(has_policy=False)
        self.hold = settings.explore_hold if self.rate else math.inf
        """How long a draw lasts if nothing ends its segment (s)."""

    def heed(self, fall_model: Policy) -> None:
        """Stops drawing a gait wherever `fall_model` knows it and does not allow it."""
        self._order, self._fall_model = column_order(fall_model, self._settings), fall_model
        self.start_from(has_policy=self._has_policy)

    def start_from(self, *, has_policy: bool) -> None:
        """Sets the rate by whether a policy or rules are served, or only the safe gait.

        With only the safe gait, a fall model and no `explore.rate`, every segment is drawn. Half of
        the rows would otherwise go to the safe gait, which alone would then clear the fall limit.
        """
        settings, self._has_policy = self._settings, has_policy
        self.rate, self._listed = settings.exploration_rate, frozenset(settings.explore_gaits)
        if self.rate and settings.explore_rate is None and self._fall_model and not has_policy:
            self.rate, self._listed = 1.0, self._listed | {settings.safe_gait}

    def candidates(self, output: PolicyOutput) -> frozenset[str]:
        """Returns the gaits that may be drawn on the ground of `output`."""
        gaits, model = self._affordable(output), self._fall_model
        if not model:
            return gaits
        inputs = model.ranges.scale(np.array([output.observation[i] for i in self._order]))
        risky = ~model.allowed[model.space.locate(inputs)]
        return gaits.difference(itertools.compress(model.gaits, risky.tolist()))

    def _affordable(self, output: PolicyOutput) -> frozenset[str]:
        """Returns the listed gaits, and the policy's allowed gaits that are cheap enough here."""
        listed, limit = self._listed, self._settings.explore_max_cost
        if (usual := output.costs.get(output.gait)) is None or (listed and limit is None):
            return listed
        if limit is None:
            limit = usual + _DEFAULT_SLACK * abs(usual)
        return listed | {gait for gait in output.allowed if output.costs[gait] <= limit}

    def draw(self, usual: str, pool: Sequence[str], now: float) -> Draw:
        """Returns `usual`, or at the exploration rate a gait of `pool`.

        Both have passed every other rule, so the propensity is the true one.
        """
        rate = self.rate if pool else 0.0
        explored = bool(rate) and self._generator.random() < rate
        gait = self._generator.choice(pool) if explored else usual
        propensity = (1 - rate) * (gait == usual) + (rate / len(pool) if gait in pool else 0)
        return Draw(gait, min(propensity, 1.0), explored, now)
