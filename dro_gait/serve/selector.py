"""The selector: a state machine that is handed observations and the time."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.serve.policy import Policy
from dro_gait.terrain.fractions import fault

_RATE_WITH_LISTED_GAITS = 0.5


class Decision(NamedTuple):
    terrain: tuple[float, ...] | None
    """The observation as fractions; None if there was no usable one."""
    gait: str
    propensity: float
    reason: str
    worst_case_cost: float | None
    policy_id: str
    segment: int
    context: Mapping[str, float] = {}


class _Draw(NamedTuple):
    gait: str
    propensity: float
    explored: bool
    time: float


class Selector:
    """`now` is in seconds, on a clock that never stalls or jumps."""

    def __init__(self, settings: Settings, generator: random.Random) -> None:
        self.policy: Policy | None = None
        self._settings = settings
        self._generator = generator
        listed = _RATE_WITH_LISTED_GAITS if settings.explore_gaits else 0.0
        self.explore_rate = listed if settings.explore_rate is None else settings.explore_rate
        self._order: list[int] = []
        self._context = dict.fromkeys(settings.context, (math.nan, -math.inf))
        self._draw: _Draw | None = None
        self._segment = 0
        self._robot_reports = False
        self._last_answer = -math.inf

    def adopt(self, policy: Policy) -> None:
        """Serves `policy` from the next observation on, unless it does not fit the settings."""
        check_fit(policy, self._settings)
        self._order = [self._settings.observed.index(name) for name in policy.settings.observed]
        self.policy = policy
        self._draw = None

    def hear_context(self, name: str, value: float, now: float) -> None:
        self._context[name] = value, now

    def observe(self, observation: Sequence[float], now: float) -> Decision:
        if problem := fault(observation, len(self._settings.terrains)):
            return self.fall_back(f"invalid terrain: {problem}", now)
        context = {}
        for name, (value, heard) in self._context.items():
            if now - heard >= self._settings.terrain_timeout or not abs(value) < 1e15:
                return self.fall_back(f"stale context: {name}", now)
            context[name] = value
        self._last_answer = now
        total = sum(observation)
        terrain = tuple([value / total for value in observation])

        policy, pool = self.policy, self._settings.explore_gaits
        preferred, reason = self._settings.safe_gait, "no policy"
        if policy:
            observed = (*terrain, *context.values())
            inputs = policy.ranges.scale(np.array([observed[i] for i in self._order]))
            point, index = policy.lookup(inputs)
            if context and not policy.ranges.cover(inputs):
                reason = "context out of range"
            else:
                preferred, reason = policy.gaits[index], "policy"
                if self.explore_rate and not pool:
                    pool = tuple(policy.gaits[i] for i in np.flatnonzero(policy.allowed[point]))

        draw = self._draw
        if draw is None or not self._holds(draw, preferred, pool, now):
            draw = self._draw = self._new_draw(preferred, pool, now)
            self._segment += 1
        worst_cost = None
        if policy and draw.gait in policy.gaits:
            worst_cost = policy.worst_costs.item(point, policy.gaits.index(draw.gait))
        return Decision(
            terrain,
            draw.gait,
            draw.propensity,
            "exploring" if draw.explored else reason,
            worst_cost,
            policy.id if policy else "",
            self._segment,
            context,
        )

    def fall_back(self, reason: str, now: float) -> Decision:
        """The safe gait, for `reason`."""
        self._last_answer = now
        if self._draw:
            self._segment += 1
        self._draw = None
        policy_id = self.policy.id if self.policy else ""
        return Decision(None, self._settings.safe_gait, 1.0, reason, None, policy_id, self._segment)

    def check_silence(self, now: float) -> Decision | None:
        """The safe gait, once for each timeout that passes without terrain."""
        stale = now - self._last_answer >= self._settings.terrain_timeout
        return self.fall_back("stale terrain", now) if stale else None

    def end_segment(self) -> None:
        """The robot has reported an outcome, so the next observation may draw another gait."""
        self._robot_reports = True
        self._draw = None

    def _holds(self, draw: _Draw, preferred: str, pool: Sequence[str], now: float) -> bool:
        # A new draw at each observation would shake the robot and leave no segment of one gait.
        timed = self.explore_rate and not self._robot_reports
        if timed and now - draw.time >= self._settings.explore_hold:
            return False
        return draw.gait in pool if draw.explored else draw.gait == preferred

    def _new_draw(self, preferred: str, pool: Sequence[str], now: float) -> _Draw:
        rate = self.explore_rate if pool else 0.0
        explored = self._generator.random() < rate
        gait = self._generator.choice(pool) if explored else preferred
        propensity = (1 - rate) * (gait == preferred) + (rate / len(pool) if gait in pool else 0)
        return _Draw(gait, propensity, explored, now)


def check_fit(policy: Policy, settings: Settings) -> None:
    if set(policy.terrains) != set(settings.terrains):
        raise DroGaitError(
            f"the policy has the classes {', '.join(policy.terrains)}, "
            f"not {', '.join(settings.terrains)}: set `terrains`"
        )
    if lacking := [name for name in policy.settings.context if name not in settings.context]:
        raise DroGaitError(f"the policy depends on {', '.join(lacking)}: add that to `context`")
    known = settings.gaits or policy.gaits
    if settings.safe_gait not in known:
        raise DroGaitError(
            f"the safe gait {settings.safe_gait!r} is not among the policy's gaits "
            f"({', '.join(known)}): set `safe_gait`, or list the robot's `gaits`"
        )
    if foreign := [gait for gait in policy.gaits if gait not in known]:
        raise DroGaitError(f"the policy chooses {', '.join(foreign)}: add them to `gaits`")
