"""A policy that moves its margin by how each finished segment went."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dro_gait.arrays import Floats
from dro_gait.config import spelled_as
from dro_gait.errors import DroGaitError
from dro_gait.serving.adaptation_evidence import COST, HAZARD, SPREAD, TILT, ShiftModel
from dro_gait.serving.adaptation_filter import ShiftFilter
from dro_gait.serving.forbid import Forbidden
from dro_gait.serving.policy import Policy, observations_of


class Assessment(NamedTuple):
    """What is believed of each gait on one terrain. Callers must not change it."""

    gait: str
    allowed: frozenset[str]
    worst_costs: Mapping[str, float]
    fall_chances_high: Mapping[str, float]
    over_fall_limit: bool
    shift: float


class AdaptivePolicy:
    """One deployment of a policy, which learns from each segment how far outcomes have moved."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.segments = 0
        """How many segments have been taken in. At 0, every answer is the policy's own."""
        self.adapts = policy.cost_model is not None
        """Whether `update` can change anything. A policy of format 1 has no model to move."""
        self.shift = 0.0
        self._forbidden, self._classes = Forbidden(policy.settings), len(policy.terrains)
        self._assessed: dict[int, Assessment] = {}
        if self.adapts:
            self._model = ShiftModel(policy)
            self._filter = ShiftFilter(self._model.prior, len(policy.gaits), self._classes)

    def select(
        self, terrain: ArrayLike, context: Mapping[str, ArrayLike] | None = None
    ) -> str | NDArray[np.str_]:
        """Returns the gait for one terrain or for each of many, as `Policy.select` does."""
        policy, fixed = self.policy, self.policy.select(terrain, context)
        if not self.segments:
            return fixed
        rows, usable = observations_of(np.asarray(terrain, np.float64), context, policy.settings)
        gaits, inputs = np.atleast_1d(fixed).tolist(), policy.ranges.scale(rows)
        for i in np.flatnonzero(usable & policy.ranges.cover(inputs)):
            if assessment := self.assess(inputs[i]):
                gaits[i] = assessment.gait
        return str(gaits[0]) if isinstance(fixed, str) else np.array(gaits)

    def update(
        self,
        terrain: ArrayLike,
        gait: str,
        outcomes: Mapping[str, Any],
        context: Mapping[str, Any] | None = None,
    ) -> bool:
        """Takes in a finished segment, and returns whether it said anything."""
        policy, name = self.policy, spelled_as(str(gait), self.policy.gaits)
        if not (policy.cost_model and name):
            return False
        try:
            given = {**outcomes, **(context or {})}
            rows, usable = observations_of(np.asarray(terrain, np.float64), given, policy.settings)
        except (DroGaitError, TypeError, ValueError):
            return False
        seen, inputs = self._model.read(outcomes), policy.ranges.scale(rows)
        if len(rows) != 1 or not usable[0] or all(map(math.isnan, seen)):
            return False
        point, index = int(policy.space.locate(inputs[0])), policy.gaits.index(name)
        if not (policy.cost_model.tried[point, index] and policy.ranges.cover(inputs)[0]):
            return False
        evidence = partial(self._model.weigh, seen, point, index)
        self._filter.update(inputs[0, : self._classes], index, evidence)
        self._mean, self._covariance = self._filter.moments()
        self.shift = float(self._mean[TILT].mean(0) @ policy.moments[0, : self._classes])
        self.segments += 1
        self._assessed.clear()
        return True

    def assess(self, inputs: Floats) -> Assessment | None:
        """Returns the present view of one row of fractions and scaled context, once `segments` > 0.

        It is None on unfamiliar ground.
        """
        policy = self.policy
        point = int(policy.space.locate(inputs))
        if not policy.familiar[point]:
            return None
        if not (found := self._assessed.get(point)):
            found = self._assessed[point] = self._at(point)
        if not (policy.baseline or self._forbidden):
            return found
        observation = policy.ranges.unscale(inputs).tolist()
        ranked = sorted(found.allowed, key=lambda g: (found.worst_costs[g], g))
        if policy.baseline and policy.departures is not None:
            ruled = policy.baseline.gait(observation)
            if not policy.departures[point, policy.gaits.index(ruled)]:
                ranked.insert(0, ruled)
        permitted = (gait for gait in ranked if not self._forbidden.bars(gait, observation))
        return found._replace(gait=next(permitted, None) or policy.gaits[policy.lookup(inputs)[1]])

    def _at(self, point: int) -> Assessment:
        policy, model = self.policy, self._model
        costs, limit = policy.cost_model, policy.settings.max_fall_rate
        assert costs
        terrain = policy.space.points[point, : self._classes]
        mean, variance = self._mean @ terrain, self._covariance @ terrain @ terrain
        room, scale = model.room[point], model.scale[point]
        before = model.multiplier * model.survival(room / scale) + model.unannounced[point]
        high = before if policy.fall_chances_high is None else policy.fall_chances_high[point]
        scale, doubt = scale * np.exp(mean[SPREAD]), np.sqrt(variance[TILT])
        sudden = model.unannounced[point] * np.exp(mean[HAZARD] + variance[HAZARD] / 2)
        chance, worst, upper = (
            (
                model.multiplier * model.survival((room - mean[TILT] - k * doubt) / scale) + sudden
            ).clip(max=1)
            for k in (0, 1, 1.645)
        )
        high = (upper + high - before).clip(max=1)
        cost = (
            costs.expected[point]
            + model.cost_unit[point] * mean[COST]
            + model.penalty * (worst - before)
        )
        safe = np.array(policy.gaits) == policy.settings.safe_gait
        usable = costs.tried[point] & ~self._forbidden.mask(
            policy.gaits, policy.ranges.unscale(policy.space.points[point])
        )
        pool = usable | safe | policy.allowed[point]
        allowed = usable & (high <= limit)
        if over := not allowed.any():
            least = high[pool].min()
            allowed = pool & (chance <= least) & (high <= 2 * least)
        allowed |= safe & (chance <= limit)
        gaits = policy.gaits
        return Assessment(
            gaits[np.where(allowed, cost, np.inf).argmin()],
            frozenset(g for g, ok in zip(gaits, allowed, strict=True) if ok),
            dict(zip(gaits, cost.tolist(), strict=True)),
            dict(zip(gaits, high.tolist(), strict=True)),
            over,
            float(mean[TILT].mean()),
        )
