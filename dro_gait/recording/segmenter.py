"""Cuts steps of telemetry into segments of one gait."""

import math
from collections import deque
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from dro_gait.config.perception import GEOMETRY
from dro_gait.config.recording import RecordingSettings
from dro_gait.recording import power
from dro_gait.recording.clock import MAX_GAP, STEPS_PER_SECOND
from dro_gait.recording.history import NO_GAIT, History, LoggedDecision, no_terrain
from dro_gait.recording.odometry import CHORD, JUMPED
from dro_gait.recording.problems import Findings, Problem
from dro_gait.recording.segment import Segment
from dro_gait.recording.signals import NO_ODOMETRY, Step

GRAVITY = 9.80665
MEASURED = ("energy", "tilt", "duration", "distance")
"""The outcomes that telemetry gives, beside the flags `fell` and `stuck`."""
STILL = 2.0
"""A robot that takes longer than this over a chord, and is not trying, is standing (s)."""
SHORTEST = 0.25
"""The share of `segment_length` over which energy must be measured: about one gait cycle."""
_ONSET_WITHIN = 1.0
"""A body topples in less time than this, so a fall's onset is sought no further back (s)."""
_LONGER_PATH = 1.25
"""Chords cannot be longer than the path. This allows for a twist that is filtered or biased."""

_TOO_SHORT = Problem(
    "too short",
    "odom",
    "shows under a quarter of a segment between two stops or switches",
    "if that is common, raise `switch.dwell` or lower `segment_length`",
)
_DISAGREES = Problem(
    "odometry disagrees",
    "odom",
    "has a pose that travels much further than its twist",
    "set `topics.odom` to smooth odometry with one publisher",
)
_MOTIONLESS = Problem(
    "no energy",
    "joint_states",
    "shows no motion of the joints while the robot walks",
    "publish their velocities or positions, or set `energy.source`",
)


@dataclass
class _OpenSegment:
    start: float
    end: float
    decision: LoggedDecision
    """The one in force at the start."""
    carried: float = 0.0
    """How far the segment before overran, which this one makes up for."""
    walked: float = 0.0
    distance: float = 0.0
    """The part of `walked` that came after `start`."""
    measured: float = 0.0
    """The distance over which `work` was done: transitions and starts are in neither."""
    reach: float = 0.0
    """The distance by the twist."""
    work: float = 0.0
    tilt: float = 0.0
    steps: int = 0
    has_moved_joints: bool = False
    seen: list[tuple[float, ...]] = field(default_factory=list)
    powers: list[power.Power] = field(default_factory=list)
    """Those since the last chord."""
    tilt_problems: list[Problem] = field(default_factory=list)
    power_problem: Problem | None = None


class Segmenter:
    """Collects in `finished` a segment for each stretch of one gait, and for each failure."""

    def __init__(self, settings: RecordingSettings, history: History, findings: Findings) -> None:
        self.finished: list[Segment] = []
        self._settings, self._history, self._findings = settings, history, findings
        self._open: _OpenSegment | None = None
        self._recent: deque[tuple[Step, LoggedDecision]] = deque(
            maxlen=round(_ONSET_WITHIN * STEPS_PER_SECOND)
        )
        self._ahead: deque[tuple[float, LoggedDecision]] = deque()
        self._last_seen: tuple[float, ...] | None = None
        self._steady = settings.limits["tilt"].limit / 2
        self._distance, self._is_placed = 0.0, False
        self._chord_began = self._trying_since = self._measure_from = -math.inf
        self._can_stick = False

    def add(self, step: Step) -> None:
        """Takes the next step."""
        self._follow_odometry(step)
        state = self._underfoot(self._history.at(step.time), step.time)
        self._recent.append((step, state))
        if step.fell:
            self._fall(step)
        if step.fallen:
            self._open, self._can_stick, self._chord_began = None, False, -math.inf
            return
        if self._open and self._open.decision.gait != state.gait:
            self.close()
            self._measure_from = step.time + self._settings.transition_time
        segment = self._open = self._open or _OpenSegment(step.time, step.time, state)
        self._note(segment, step, state)
        if step.chord and step.pose:
            self._add_chord(segment, step.chord, step.pose.time)
        if step.chord or step.turned or not step.trying or not step.pose:
            self._trying_since = step.time
        stalled = step.time - self._trying_since
        if self._can_stick and stalled >= self._settings.stuck_time:
            self._can_stick = False
            self._emit(segment, step.time, stuck=1.0)
        elif step.time - self._chord_began >= STILL and not (self._can_stick and stalled):
            # Without `cmd_vel`, legs that start moving on the spot may only be marking time.
            self._can_stick &= step.commanded
            self.close()

    def close(self) -> None:
        """Ends the open segment at its last chord."""
        segment, self._open = self._open, None
        if not segment or not segment.walked:
            return
        if problem := self._problem(segment):
            self._findings.drop(problem)
        else:
            self._emit(segment, segment.end)

    def unfinished(self) -> Segment | None:
        """Returns the open segment, which a crash would cut short."""
        segment = self._open
        return self._row(segment, segment.end) if segment and segment.walked else None

    def _problem(self, segment: _OpenSegment) -> Problem | None:
        """Returns why a segment without a failure cannot be a row, if it cannot."""
        if problems := segment.tilt_problems:
            return max(problems, key=problems.count)
        if segment.power_problem:
            return segment.power_problem
        if 2 * len(segment.seen) < segment.steps:
            return no_terrain(self._settings)
        if segment.measured < SHORTEST * self._settings.segment_length:
            return _TOO_SHORT
        if segment.distance > _LONGER_PATH * segment.reach + CHORD:
            return _DISAGREES
        if not segment.has_moved_joints:
            return _MOTIONLESS
        if segment.work <= 0:
            return power.NEGATIVE.about(power.ROLES[self._settings.energy_source])
        return None

    def _follow_odometry(self, step: Step) -> None:
        pose, was_placed, self._is_placed = step.pose, self._is_placed, bool(step.pose)
        self._distance += step.chord
        if pose and was_placed and not pose.jumped:
            return
        if was_placed:
            if not step.fallen or step.fell:  # Picking a robot up loses nothing.
                self._findings.drop(JUMPED if pose else NO_ODOMETRY)
            self.close()
            self._ahead.clear()
        self._chord_began = -math.inf

    def _underfoot(self, state: LoggedDecision, time: float) -> LoggedDecision:
        """Returns `state` with the ground that was seen `look_ahead` metres ago."""
        settings, ahead, here = self._settings, self._ahead, self._distance
        if state.terrain and time - state.stamp > settings.terrain_timeout + MAX_GAP:
            state = state._replace(terrain=None)
        if state.terrain:
            self._last_seen = (*state.terrain, *state.context)
        if not settings.look_ahead:
            return state
        if not ahead or ahead[-1][0] < here + settings.look_ahead:
            ahead.append((here + settings.look_ahead, state))
        while len(ahead) > 1 and ahead[1][0] <= here:
            ahead.popleft()
        place, seen = ahead[0]
        is_known = len(state.context) == len(settings.context) and None not in state.context
        if place > here or not (is_known and seen.terrain):
            return state._replace(terrain=None)
        # The ground's shape is seen ahead too. Other context, such as speed, is the robot's own.
        pairs = zip(settings.context, seen.context, state.context, strict=True)
        context = tuple(then if name in GEOMETRY else now for name, then, now in pairs)
        return state._replace(terrain=seen.terrain, context=context)

    def _note(self, segment: _OpenSegment, step: Step, state: LoggedDecision) -> None:
        segment.powers.append(step.power)
        segment.steps += 1
        segment.reach += step.pose.reach if step.pose else 0.0
        segment.has_moved_joints |= step.power.moving
        if state.terrain:
            segment.seen.append((*state.terrain, *state.context))
        if step.tilt_problem:
            segment.tilt_problems.append(step.tilt_problem)
        else:
            segment.tilt = max(segment.tilt, step.tilt)

    def _add_chord(self, segment: _OpenSegment, length: float, time: float) -> None:
        began, powers, settings = self._chord_began, segment.powers, self._settings
        self._chord_began, segment.powers, self._can_stick = time, [], True
        segment.walked, segment.end = segment.walked + length, max(time, segment.start)
        within = (
            max(0.0, time - segment.start) / (time - began)
            if began < min(segment.start, time)
            else 1.0
        )
        segment.distance += length * within
        # A chord that began before the segment is out of a standstill, or of another gait.
        if began >= max(self._measure_from, segment.start):
            if problem := next((each.problem for each in powers if each.problem), None):
                segment.power_problem = segment.power_problem or problem
            else:
                watts = math.fsum(each.watts for each in powers) / len(powers)
                watts = watts * settings.energy_scale + settings.energy_idle
                segment.work += watts * (time - began)
                segment.measured += length
        if (surplus := segment.carried + segment.walked - settings.segment_length) > -1e-6:
            self.close()
            carried = min(surplus, settings.segment_length / 2)
            self._open = _OpenSegment(time, time, self._recent[-1][1], carried)

    def _fall(self, step: Step) -> None:
        """Blames the gait that ran as the tilt began, and not one chosen on the way down."""
        earlier = [pair for pair in self._recent if pair[1].gait] or list(self._recent)
        steady = list(takewhile(lambda pair: not pair[0].tilt >= self._steady, earlier))
        onset, state = steady[-1] if steady else earlier[0]
        segment = self._open
        if not segment or segment.decision.gait != state.gait:
            segment = _OpenSegment(onset.time, onset.time, state)
        if not segment.seen and self._last_seen:
            segment.seen.append(self._last_seen)
        segment.tilt = step.tilt
        self._emit(segment, step.time, fell=1.0)
        self._ahead.clear()

    def _emit(self, segment: _OpenSegment, end: float, **events: float) -> None:
        self._open = None
        if row := self._row(segment, end, **events):
            self.finished.append(row)
        else:
            problem = no_terrain(self._settings) if segment.decision.gait else NO_GAIT
            effect = f"{problem.effect}, at a fall" if events else problem.effect
            self._findings.drop(problem._replace(effect=effect))

    def _row(self, segment: _OpenSegment, end: float, **events: float) -> Segment | None:
        decision = segment.decision
        if not (decision.gait and segment.seen):
            return None
        means, classes = np.mean(segment.seen, 0).tolist(), len(self._settings.terrains)
        context = dict(zip(self._settings.context, means[classes:], strict=True))
        numbers = {"fell": 0.0, "stuck": 0.0} | self._outcomes(segment) | events
        numbers |= decision.columns() | context
        timing = segment.start, end - segment.start
        return Segment(*timing, tuple(means[:classes]), decision.gait, decision.propensity, numbers)

    def _outcomes(self, segment: _OpenSegment) -> dict[str, float]:
        outcomes = {"tilt": segment.tilt, "distance": segment.distance}
        # A failure is a row whatever else is wrong, but only a sound energy goes with it.
        is_sound = segment.work > 0 and segment.has_moved_joints
        if is_sound and segment.measured >= SHORTEST * self._settings.segment_length:
            outcomes["energy"] = segment.work / (self._settings.mass * GRAVITY * segment.measured)
        return outcomes
