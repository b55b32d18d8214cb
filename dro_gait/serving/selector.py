"""The selector: a state machine that is handed observations and the time."""

import math
import random
from collections import deque
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dro_gait.config import spelled_as
from dro_gait.config.serving import SelectorSettings
from dro_gait.serving.adaptive_runner import AdaptiveRunner
from dro_gait.serving.adviser import Adviser
from dro_gait.serving.drift import Drift
from dro_gait.serving.exploration import Draw, Explorer
from dro_gait.serving.look_ahead import LOOK_AHEAD
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules
from dro_gait.serving.runner import PolicyOutput
from dro_gait.serving.switching import SwitchingConstraints
from dro_gait.terrain.fractions import fault

NO_FEEDBACK = "no feedback: serving the fixed margin"
STALE_FEEDBACK = "stale feedback: serving the fixed margin"
_REPLAYED = 100
"""The segments that a new policy adapts to at once. They take it about half of a tick."""
_STANDING = 0.05
"""Below this speed the robot stands (m/s): half of the least that counts as a command to walk."""
_SLOWEST = 0.2
"""With no odometry the robot is taken to walk this slowly (m/s), as the simulated crawl does."""
_LARGEST_CONTEXT = 1e15
"""No measurement is this large, and its square still fits a float."""
_Segment = tuple[Sequence[float], str, Mapping[str, float]]


class Decision(NamedTuple):
    """The selector's answer to one observation, or to the lack of one."""

    terrain: tuple[float, ...] | None
    """The observation as fractions; None if there was no usable one."""
    gait: str
    propensity: float
    reason: str
    worst_case_cost: float | None
    policy_id: str
    segment: int
    context: Mapping[str, float] = {}
    fall_chance_high: float | None = None
    """The upper limit on this gait's chance of a fall in one segment here, if it is known."""
    over_fall_limit: bool = False
    """Whether no gait is known to be under `max_fall_rate` on this ground."""
    shift: float | None = None
    """While adapting, the estimated rise of tilt over the model here, in standard deviations."""


class Selector:
    """Chooses a gait for each observation, under the switching constraints and any override.

    `now` is in seconds on a steady clock. Should it go back anyway, that counts as no time.
    """

    def __init__(self, settings: SelectorSettings, generator: random.Random) -> None:
        self.override = ""
        """The operator's choice, as typed. Empty if there is none."""
        self._settings, self._safe = settings, settings.safe_gait
        self._constraints = SwitchingConstraints(settings)
        self._explorer = Explorer(settings, generator)
        self._adviser = Adviser(settings, self._explorer)
        self._drift = Drift()
        self._context = dict.fromkeys(settings.context, (math.nan, -math.inf))
        self._draw: Draw | None = None
        self._segment, self._segment_start = 0, 0.0
        self._started = self._fallen = self._robot_reports = False
        self._last_answer = self._latest = self._odometry_heard = -math.inf
        self._distance = self._lost_time = 0.0
        self._stale_at = math.inf
        """When the feedback goes stale, or infinity while there is no fresh feedback."""
        self._recent: deque[_Segment] = deque(maxlen=_REPLAYED)

    @property
    def policy(self) -> Policy | Rules | None:
        """The policy or the rules being served."""
        return self._adviser.runner.source

    @property
    def explore_rate(self) -> float:
        """The share of segments that explore."""
        return self._explorer.rate

    @property
    def adapts(self) -> bool:
        """Whether `finish_segment` can change what is served."""
        return isinstance(self._adviser.runner, AdaptiveRunner)

    @property
    def adaptation(self) -> str:
        """The state of adaptation: `adapting`, or else why the policy's fixed margin is served."""
        runner = self._adviser.runner
        if not isinstance(runner, AdaptiveRunner):
            return "no model to adapt" if self._settings.adapt_enabled else "off"
        if runner.fresh:
            return "adapting"
        return STALE_FEEDBACK if runner.adaptive.segments else NO_FEEDBACK

    @property
    def needs_odometry(self) -> bool:
        """Whether any setting depends on `hear_motion`."""
        by_distance = self.explore_rate or self._settings.look_ahead
        return bool(by_distance or self.adapts or self._constraints.needs_speed)

    def adopt(self, policy: Policy | Rules | None) -> None:
        """Serves `policy` from the next observation on. Raises DroGaitError if it does not fit."""
        self._adviser.adopt(policy)
        if isinstance(runner := self._adviser.runner, AdaptiveRunner):
            # So that a promotion does not forget a payload.
            for segment in self._recent:
                runner.update(*segment)
            runner.fresh &= self._stale_at < math.inf
            self._adviser.revise()

    def heed(self, fall_model: Policy) -> None:
        """Explores only what the trainer's latest refit allows, from the next observation on."""
        self._explorer.heed(fall_model)
        self._adviser.revise()

    def hear_context(self, name: str, value: float, now: float) -> None:
        """Takes the latest value of one of the numbers in `context`."""
        self._context[name] = value, self._time(now)

    def hear_motion(self, moved: float, speed: float, now: float) -> None:
        """Takes the metres walked since the last call, and the speed in m/s or NaN."""
        time = self._time(now)
        if speed < _STANDING and not (moved or self.lacks_odometry(now)):
            # A robot that stands finishes no segment, and still carries the same load afterwards.
            self._stale_at += time - self._odometry_heard
        self._odometry_heard = time
        self._constraints.hear_speed(speed, time)
        self._distance += moved
        self._explorer.hold = math.inf
        walked = self._distance - self._segment_start
        if walked >= self._settings.segment_length and not self._robot_reports:
            self._draw = None

    def hear_fall(self, fallen: bool) -> None:
        """Takes whether the robot is down. Nothing is explored until it is up again."""
        if self._fallen and not fallen:
            self._draw = None
        self._fallen = fallen

    def end_segment(self) -> None:
        """Notes that the robot reported a segment, so the next observation may draw afresh."""
        self._explorer.hold, self._robot_reports, self._draw = math.inf, True, None

    def finish_segment(
        self, terrain: Sequence[float], gait: str, outcomes: Mapping[str, float], now: float
    ) -> None:
        """Adapts to a segment that the robot has walked. `outcomes` holds its context too."""
        self._recent.append((terrain, gait, outcomes))
        runner = self._adviser.runner
        if isinstance(runner, AdaptiveRunner) and runner.update(terrain, gait, outcomes):
            self._stale_at = self._time(now) + self._settings.adapt_timeout
            self._adviser.revise()

    def refused(self, gait: str, now: float) -> Decision:
        """Returns the safe gait, and leaves alone for a while the gait that the robot refused."""
        self._constraints.ban(gait, self._time(now))
        return self.fall_back(f"robot refused {gait}", now)

    def observe(self, observation: Sequence[float], now: float) -> Decision:
        """Returns the decision for one observation of the terrain's fractions."""
        settings = self._settings
        if problem := fault(observation, len(settings.terrains)):
            return self.fall_back(f"invalid terrain: {problem}", now)
        time, context = self._time(now), {}
        for name, (value, heard) in self._context.items():
            if time - heard >= settings.terrain_timeout or not abs(value) < _LARGEST_CONTEXT:
                return self.fall_back(f"stale context: {name}", now)
            context[name] = value
        total = sum(observation)
        terrain = tuple([value / total for value in observation])
        observed = (*terrain, *context.values())
        self._drift.note(observed, time)
        if time >= self._stale_at:
            self._distrust_feedback()
        if settings.look_ahead and self._started and self.lacks_odometry(now):
            self._distance += _SLOWEST * (time - self._last_answer)
        output = self._adviser.advise(observed, self._distance)

        draw, reason = self._forced("", time) if self.override else self._choose(output, time)
        self._started = True
        policy_id, segment = self._commit(draw, time)
        return Decision(
            terrain,
            draw.gait,
            draw.propensity,
            reason,
            output.costs.get(draw.gait),
            policy_id,
            segment,
            context,
            output.fall_chances.get(draw.gait),
            output.over_fall_limit,
            output.shift,
        )

    def fall_back(self, reason: str, now: float) -> Decision:
        """Returns the safe gait for `reason`, unless the operator has chosen a gait."""
        time = self._time(now)
        if self._started:
            self._constraints.want_safety(time, fault=True)
        draw, reason = self._forced(reason, time)
        decision = Decision(None, *draw[:2], reason, None, *self._commit(draw, time))
        self._draw = None
        return decision

    def check_silence(self, now: float) -> Decision | None:
        """Returns the safe gait, once for each timeout that passes without terrain."""
        if self._time(now) >= self._stale_at:
            self._distrust_feedback()
        stale = self._time(now) - self._last_answer >= self._settings.terrain_timeout
        return self.fall_back("stale terrain", now) if stale else None

    def lacks_odometry(self, now: float) -> bool:
        """Returns whether `hear_motion` has been silent for longer than `terrain_timeout`."""
        return self._time(now) - self._odometry_heard >= self._settings.terrain_timeout

    def drift(self) -> float | None:
        """Returns how far recent terrain is from the training data, in `terrain_radius`'s unit."""
        recent = self._drift.recent()
        return None if recent is None else self._adviser.runner.drift(recent)

    def _distrust_feedback(self) -> None:
        self._stale_at = math.inf
        if isinstance(runner := self._adviser.runner, AdaptiveRunner):
            runner.fresh = False
            self._adviser.revise()

    def _choose(self, output: PolicyOutput, now: float) -> tuple[Draw, str]:
        draw, candidates = self._draw, () if self._fallen else output.explorable
        if draw and now - draw.time >= self._explorer.hold:
            draw = None
        # A new draw at each observation would shake the robot and leave no segment of one gait.
        if draw and draw.explored and draw.gait in candidates:
            return draw, "exploring"
        usual, reason = self._usual(output, bool(draw and draw.explored), now)
        if not draw or draw.explored or draw.gait != usual:
            pool = sorted(gait for gait in candidates if self._constraints.may_try(gait, now))
            draw = self._explorer.draw(usual, pool, now)
        return draw, "exploring" if draw.explored else reason

    def _usual(self, output: PolicyOutput, trial_cut_short: bool, now: float) -> tuple[str, str]:
        """Returns the gait to serve when not exploring, and why."""
        constraints, goal = self._constraints, output.gait
        current = constraints.gait
        if constraints.is_banned(goal, now):
            return self._safe, f"robot refused {goal}"
        # Ground that is only remembered cannot flicker, so it does not restart the dwell.
        if goal == self._safe and output.reason != LOOK_AHEAD:
            constraints.want_safety(now)
        if goal in (current, self._safe):
            return goal, output.reason

        def fit(gait: str) -> bool:
            if gait == goal:
                return True
            return gait in output.allowed and not (trial_cut_short and gait == current)

        gait, obstacle = constraints.toward(goal, fit, now)
        may_stay = self._started and (current == self._safe or fit(current))
        if gait != current and may_stay and self._adviser.near_boundary(current, goal):
            return current, "hysteresis"
        return gait, output.reason if gait == goal else obstacle

    def _forced(self, reason: str, now: float) -> tuple[Draw, str]:
        gait = self._safe
        if self.override:
            settings = self._settings
            gaits = settings.gaits or (*self._adviser.runner.gaits, *settings.explore_gaits)
            chosen = spelled_as(self.override, (*gaits, gait))
            gait, reason = chosen or gait, "override" if chosen else "unknown override"
        draw = Draw(gait, 1.0, False, now)
        return self._draw if self._draw and self._draw[:3] == draw[:3] else draw, reason

    def _commit(self, draw: Draw, now: float) -> tuple[str, int]:
        """Serves `draw`, and returns the policy's id and the segment's number."""
        if draw is not self._draw:
            self._segment, self._segment_start = self._segment + 1, self._distance
        self._draw, self._last_answer = draw, now
        self._constraints.serve(draw.gait, now)
        policy = self._adviser.runner.source
        return policy.id if policy else "", self._segment

    def _time(self, now: float) -> float:
        self._lost_time += max(0.0, self._latest - now)
        self._latest = now
        return now + self._lost_time
