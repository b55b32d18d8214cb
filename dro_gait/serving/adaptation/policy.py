"""One deployment of a policy, which learns from each segment how far outcomes have moved."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dro_gait.arrays import Floats
from dro_gait.config import spelled_as
from dro_gait.errors import DroGaitError
from dro_gait.serving.adaptation.evidence import read, weigh
from dro_gait.serving.adaptation.filter import ShiftFilter
from dro_gait.serving.adaptation.model import TILT, ShiftModel
from dro_gait.serving.adaptation.prior import prior_of
from dro_gait.serving.forbid import Forbidden
from dro_gait.serving.policy import Policy, observations_of
from dro_gait.serving.risk import AS_WELL_KNOWN
from dro_gait.terrain.fractions import fault

_WORSENED = 3.0
"""A baseline's gait is left once its upper limit has risen by this factor. On days like the logged
ones, what feedback leaves unknown can double it."""


class Assessment(NamedTuple):
    """What is now believed of each gait on one terrain. It is cached, so leave it unchanged."""

    gait: str
    allowed: frozenset[str]
    worst_costs: Mapping[str, float]
    """The worst expected cost of a segment, over the shifts that the feedback leaves open."""
    fall_chances_high: Mapping[str, float]
    """The 95% upper limit on each chance of a fall or getting stuck, if the policy has any."""
    over_fall_limit: bool
    """Whether no gait is known to be under `max_fall_rate` here."""
    shift: float
    """The estimated rise of tilt here, in deviations of one segment, averaged over the gaits."""


class AdaptivePolicy:
    """Serves a policy for one deployment, and adapts it to how each finished segment went.

    Call `select` before each segment and `update` after it. The policy itself is never changed.
    """

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.adapts = policy.cost_model is not None
        """Whether `update` can change anything. A policy of format 1 has no model to move."""
        self.segments = 0
        """How many segments have been taken in. At 0, every answer is the policy's own."""
        self.shift = 0.0
        """`Assessment.shift`, averaged over the terrains of the training log."""
        self._forbidden, self._classes = Forbidden(policy.settings), len(policy.terrains)
        self._assessed: dict[int, Assessment] = {}
        if not policy.cost_model:
            return
        self._model = ShiftModel(policy, policy.cost_model)
        prior = prior_of(self._model, policy.settings)
        self._familiar_variance = float(prior.variances[0, TILT].sum())
        self._filter = ShiftFilter(prior, len(policy.gaits), self._classes)
        points, safe = policy.space.points, policy.settings.safe_gait
        self._terrains = np.ascontiguousarray(points[:, : self._classes])
        self._safe = policy.gaits.index(safe) if safe in policy.gaits else None
        barred = self._forbidden.mask(policy.gaits, policy.ranges.unscale(points))
        self._usable = policy.cost_model.tried & ~barred | policy.allowed

    def select(
        self, terrain: ArrayLike, context: Mapping[str, ArrayLike] | None = None
    ) -> str | NDArray[np.str_]:
        """Returns the gait for one terrain, or for each of many, as `Policy.select` does."""
        policy, rows = self.policy, np.asarray(terrain, np.float64)
        if not self.segments:
            return policy.select(rows, context)
        if rows.shape == (self._classes,) and not policy.settings.context:
            values = rows.tolist()
            if not fault(values, self._classes) and (found := self.assess(rows / sum(values))):
                return found.gait
        fixed = policy.select(rows, context)
        observations, usable = observations_of(rows, context, policy.settings)
        gaits, inputs = np.atleast_1d(fixed).tolist(), policy.ranges.scale(observations)
        for row in np.flatnonzero(usable & policy.ranges.cover(inputs)):
            if found := self.assess(inputs[row]):
                gaits[row] = found.gait
        return str(gaits[0]) if isinstance(fixed, str) else np.array(gaits, np.str_)

    def update(
        self,
        terrain: ArrayLike,
        gait: str,
        outcomes: Mapping[str, Any],
        context: Mapping[str, Any] | None = None,
    ) -> bool:
        """Takes in a finished segment, whoever chose its gait, and returns whether it was of use.

        An outcome that is missing, NaN or impossible is unknown. A segment is of no use if all are,
        if its terrain is unusable, or if the policy's log never ran this gait on such ground.

        Args:
            outcomes: Numbers by name, such as `energy`, `tilt`, `fell` and `stuck`.
            context: A number for each name in `settings.context` that `outcomes` lacks.
        """
        policy, name = self.policy, spelled_as(str(gait), self.policy.gaits)
        if not (policy.cost_model and name):
            return False
        try:
            given = {**outcomes, **(context or {})}
            rows, usable = observations_of(np.asarray(terrain, np.float64), given, policy.settings)
        except (DroGaitError, TypeError, ValueError):
            return False
        seen, inputs = read(given, self._model, policy.settings), policy.ranges.scale(rows)
        if len(rows) != 1 or not (usable[0] and policy.ranges.cover(inputs[0])):
            return False
        at = int(policy.space.locate(inputs[0])), policy.gaits.index(name)
        if seen.is_blank or not policy.cost_model.tried[at]:
            return False

        self._filter.update(
            inputs[0, : self._classes], at[1], partial(weigh, self._model, seen, at)
        )
        mean, covariance = self._filter.moments()
        self._model.centre_on(mean, covariance, self._familiar_variance)
        if self._model.has_tilt:
            self.shift = float(mean[TILT].mean(0) @ policy.moments[0, : self._classes])
        self.segments += 1
        self._assessed.clear()
        return True

    def assess(self, inputs: Floats) -> Assessment | None:
        """Returns the present view of one row of fractions and scaled context, once `segments` > 0.

        It is None on unfamiliar ground.
        """
        policy = self.policy
        point = int(policy.space.locate(inputs))
        if not (found := self._assessed.get(point)):
            if not policy.familiar[point]:
                return None
            found = self._assessed[point] = self._at(point)
        if policy.baseline or policy.settings.forbid:
            return self._bound(found, point, inputs)
        return found

    def _at(self, point: int) -> Assessment:
        policy, gaits, limit = self.policy, self.policy.gaits, self.policy.settings.max_fall_rate
        forecast = self._model.forecast(point, self._terrains[point])
        costs, chances, highs, leans = [column.tolist() for column in forecast]
        usable = self._usable[point].nonzero()[0].tolist()
        allowed, over = _allowed(usable, self._safe, chances, highs, limit)
        knows_falls = policy.fall_chances_high is not None
        return Assessment(
            gaits[min(allowed, key=costs.__getitem__)],
            frozenset([gaits[gait] for gait in allowed]),
            dict(zip(gaits, costs, strict=False)),
            dict(zip(gaits, highs, strict=False)) if knows_falls else {},
            over and knows_falls,
            sum(leans) / len(leans) if self._model.has_tilt else 0.0,
        )

    def _bound(self, found: Assessment, point: int, inputs: Floats) -> Assessment:
        """Applies the baseline and `forbid`, whose thresholds lie between the table's points."""
        policy = self.policy
        observation = policy.ranges.unscale(inputs).tolist()
        allowed = [g for g in sorted(found.allowed) if not self._forbidden.bars(g, observation)]
        gait = min(allowed, key=found.worst_costs.__getitem__, default=None)
        if policy.baseline and policy.departures is not None:
            ruled = policy.baseline.gait(observation)
            at = point, policy.gaits.index(ruled)
            stays = not (policy.departures[at] or (gait and self._has_worsened(found, at)))
            if stays and not self._forbidden.bars(ruled, observation):
                gait = ruled
        if gait is None:
            gait = policy.gaits[policy.lookup(inputs)[1] if self._safe is None else self._safe]
        return Assessment(gait, frozenset(allowed), *found[2:])

    def _has_worsened(self, found: Assessment, at: tuple[int, int]) -> bool:
        """Whether feedback has put a gait over the limit, and far over what training expected."""
        gait, trained = self.policy.gaits[at[1]], self.policy.fall_chances_high
        if trained is None or gait in found.allowed:
            return False
        return bool(found.fall_chances_high[gait] > _WORSENED * trained[at])


def _allowed(
    usable: list[int],
    safe: int | None,
    chances: Sequence[float],
    highs: Sequence[float],
    limit: float,
) -> tuple[list[int], bool]:
    """The rule of `training.constraints.allowed_gaits` for one point, and whether none is under."""
    allowed, safes = (
        [gait for gait in usable if highs[gait] <= limit],
        [] if safe is None else [safe],
    )
    if over := not allowed:
        pool = usable + safes
        widest = AS_WELL_KNOWN * min([highs[gait] for gait in pool])
        well_known = [gait for gait in pool if highs[gait] <= widest]
        most = max(limit, min([chances[gait] for gait in well_known]))
        allowed = [gait for gait in well_known if chances[gait] <= most]
    if safe is not None and chances[safe] <= limit:
        allowed.append(safe)
    return allowed, over
