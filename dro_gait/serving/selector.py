"""The selector: a state machine that is handed observations and the time."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dro_gait.config import Settings, spelled_as
from dro_gait.serving.drift import Drift
from dro_gait.serving.exploration import Draw, Explorer
from dro_gait.serving.policy import Policy
from dro_gait.serving.runner import PolicyOutput, PolicyRunner
from dro_gait.serving.switching import SwitchingConstraints
from dro_gait.terrain.fractions import fault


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


class Selector:
    """`now` is in seconds on a steady clock. Should it go back anyway, that counts as no time."""

    def __init__(self, settings: Settings, generator: random.Random) -> None:
        self.constraints = SwitchingConstraints(settings)
        self.explorer = Explorer(settings, generator)
        self.override = ""
        """The operator's choice, as typed. Empty if there is none."""
        self._settings, self._safe = settings, settings.safe_gait
        self._runner: PolicyRunner | None = None
        self._drift = Drift()
        self._context = dict.fromkeys(settings.context, (math.nan, -math.inf))
        self._draw: Draw | None = None
        self.segment = 0
        self._started = False
        self._last_answer = self._latest = -math.inf
        self._lost_time = 0.0

    @property
    def policy(self) -> Policy | None:
        return self._runner.policy if self._runner else None

    def adopt(self, policy: Policy) -> None:
        """Serves `policy` from the next observation on, unless it does not fit the settings."""
        self._runner = PolicyRunner(policy, self._settings)

    def hear_context(self, name: str, value: float, now: float) -> None:
        self._context[name] = value, self._time(now)

    def hear_speed(self, speed: float, now: float) -> None:
        self.constraints.hear_speed(speed, self._time(now))

    def end_segment(self) -> None:
        """The robot has finished a segment, so the next observation may draw another gait."""
        self.explorer.hold = math.inf
        self._draw = None

    def refused(self, gait: str, now: float) -> Decision:
        """The robot would not switch to `gait`."""
        self.constraints.ban(gait, self._time(now))
        return self.fall_back(f"robot refused {gait}", now)

    def observe(self, observation: Sequence[float], now: float) -> Decision:
        if problem := fault(observation, len(self._settings.terrains)):
            return self.fall_back(f"invalid terrain: {problem}", now)
        time, context = self._time(now), {}
        for name, (value, heard) in self._context.items():
            if time - heard >= self._settings.terrain_timeout or not abs(value) < 1e15:
                return self.fall_back(f"stale context: {name}", now)
            context[name] = value
        total, runner = sum(observation), self._runner
        terrain = tuple([value / total for value in observation])
        observed = (*terrain, *context.values())
        self._drift.note(observed, time)
        output = runner.advise(observed) if runner else PolicyOutput(self._safe, "no policy")

        draw, reason = self._forced("", time) if self.override else self._choose(output, time)
        self._started = True
        cost = runner.worst_cost(output, draw.gait) if runner else None
        return Decision(terrain, *draw[:2], reason, cost, *self._commit(draw, time), context)

    def fall_back(self, reason: str, now: float) -> Decision:
        """The safe gait for `reason`, unless the operator has chosen a gait."""
        time = self._time(now)
        if self._started:
            self.constraints.want_safety(time, fault=True)
        draw, reason = self._forced(reason, time)
        decision = Decision(None, *draw[:2], reason, None, *self._commit(draw, time))
        self._draw = None
        return decision

    def check_silence(self, now: float) -> Decision | None:
        """The safe gait, once for each timeout that passes without terrain."""
        stale = self._time(now) - self._last_answer >= self._settings.terrain_timeout
        return self.fall_back("stale terrain", now) if stale else None

    def drift(self) -> float | None:
        """From the training data to the last minutes' terrain, in the terrain radius's unit."""
        recent = self._drift.recent()
        return None if recent is None or not self._runner else self._runner.drift(recent)

    def _choose(self, output: PolicyOutput, now: float) -> tuple[Draw, str]:
        constraints, draw = self.constraints, self._draw
        candidates = self.explorer.candidates(self._runner, output)
        if draw and now - draw.time >= self.explorer.hold:
            draw = None
        # A new draw at each observation would shake the robot and leave no segment of one gait.
        if draw and draw.explored and draw.gait in candidates:
            return draw, "exploring"
        usual, reason = self._usual(output, bool(draw and draw.explored), now)
        if not draw or draw.explored or draw.gait != usual:
            pool = [gait for gait in candidates if constraints.may_try(gait, now)]
            draw = self.explorer.draw(usual, pool, now)
        return draw, "exploring" if draw.explored else reason

    def _usual(self, output: PolicyOutput, trial_cut_short: bool, now: float) -> tuple[str, str]:
        """The gait to serve when not exploring, and why."""
        constraints, runner, goal = self.constraints, self._runner, output.gait
        current = constraints.gait
        if constraints.is_banned(goal, now):
            return self._safe, f"robot refused {goal}"
        if goal == self._safe:
            constraints.want_safety(now)
        if goal in (current, self._safe) or not runner:
            return goal, output.reason

        def fit(gait: str) -> bool:
            return runner.allows(output, gait) and not (trial_cut_short and gait == current)

        gait, obstacle = constraints.toward(goal, fit, now)
        may_stay = self._started and (current == self._safe or fit(current))
        if gait != current and may_stay and runner.borders_on(output, current):
            return current, "hysteresis"
        return gait, output.reason if gait == goal else obstacle

    def _forced(self, reason: str, now: float) -> tuple[Draw, str]:
        gait = self._safe
        if self.override:
            policy, settings = self.policy, self._settings
            gaits = settings.gaits or (*(policy.gaits if policy else ()), *settings.explore_gaits)
            chosen = spelled_as(self.override, (*gaits, gait))
            gait, reason = chosen or gait, "override" if chosen else "unknown override"
        draw = Draw(gait, 1.0, False, now)
        return self._draw if self._draw and self._draw[:3] == draw[:3] else draw, reason

    def _commit(self, draw: Draw, now: float) -> tuple[str, int]:
        """The policy's id, and the segment's number."""
        if draw is not self._draw:
            self.segment += 1
        self._draw, self._last_answer = draw, now
        self.constraints.serve(draw.gait, now)
        return self._runner.policy.id if self._runner else "", self.segment

    def _time(self, now: float) -> float:
        self._lost_time += max(0.0, self._latest - now)
        self._latest = now
        return now + self._lost_time
