"""Cuts steps of telemetry into segments of one gait."""

import math
from collections import Counter, deque
from dataclasses import dataclass, field

import numpy as np

from dro_gait.config import Settings
from dro_gait.recording.history import History, LoggedDecision
from dro_gait.recording.motion import FallDetector, Odometer, Pose
from dro_gait.recording.segment import Segment
from dro_gait.recording.signals import MAX_GAP, STEPS_PER_SECOND, Step

GRAVITY = 9.80665
STILL = 2.0
"""Seconds without a stride after which a robot that is not trying is standing."""
SHORTEST = 0.25
"""The share of `segment_length` that a row's energy must be measured over."""
_ONSET_WITHIN = 1.0
_FASTEST = 15.0
"""No legged robot is faster (m/s), so odometry that is has jumped."""


@dataclass
class _Open:
    start: float
    end: float
    gait: str | None
    propensity: float | None
    carried: float = 0.0
    """How far the segment before overran, which this one makes up for."""
    walked: float = 0.0
    measured: float = 0.0
    """The distance over which `work` was done: transitions and starts are in neither."""
    work: float = 0.0
    tilt: float = 0.0
    steps: int = 0
    seen: list[tuple[float, ...]] = field(default_factory=list)
    powers: list[float] = field(default_factory=list)
    """Since the last stride."""
    flaw: str = ""


class Segmenter:
    def __init__(self, settings: Settings, history: History, dropped: Counter[str]) -> None:
        self.finished: list[Segment] = []
        self._settings, self._history, self._dropped = settings, history, dropped
        self._odometer = Odometer(settings.segment_length)
        self._fall_detector = FallDetector(settings.limits["tilt"].limit)
        self._open: _Open | None = None
        self._recent: deque[tuple[Step, LoggedDecision]] = deque(
            maxlen=round(_ONSET_WITHIN * STEPS_PER_SECOND)
        )
        self._ahead: deque[tuple[float, tuple[float, ...] | None]] = deque()
        self._last_seen: tuple[float, ...] | None = None
        self._pose: Pose | None = None
        self._stride_began = self._trying_since = -math.inf
        self._measure_from = -math.inf
        self._can_stick = False

    def add(self, step: Step) -> None:
        stride = self._advance(step)
        state = self._underfoot(self._history.at(step.time), step.time)
        self._recent.append((step, state))
        if self._fall_detector.update(step.tilt, stride > 0):
            self._fall(step)
        if self._fall_detector.fallen:
            return
        if self._open and self._open.gait != state.gait:
            self.close()
            self._measure_from = step.time + self._settings.transition_time
        segment = self._open = self._open or _Open(
            step.time, step.time, state.gait, state.propensity
        )
        self._note(segment, step, state)
        if stride and step.pose:
            self._stride(segment, stride, step.pose.time)
        if stride or self._odometer.turned or not step.trying or not step.pose:
            self._trying_since = step.time
        stalled = step.time - self._trying_since
        if self._can_stick and stalled >= self._settings.stuck_time:
            self._can_stick = False
            self._emit(segment, step.time, stuck=1.0)
        elif step.time - self._stride_began >= STILL and not (self._can_stick and stalled):
            # Without `cmd_vel`, legs that start moving on the spot may only be marking time.
            self._can_stick &= step.commanded
            self.close()

    def close(self) -> None:
        """Ends the open segment at its last stride."""
        segment, self._open = self._open, None
        if not segment or not segment.walked:
            return
        if segment.flaw:
            self._dropped[segment.flaw] += 1
        elif 2 * len(segment.seen) < segment.steps:
            self._dropped["no terrain"] += 1
        elif "energy" not in self._outcomes(segment):
            self._dropped["too short"] += 1
        elif segment.work <= 0:
            self._dropped["negative energy: check the sign of `energy.scale`"] += 1
        else:
            self._emit(segment, segment.end)

    def unfinished(self) -> Segment | None:
        """What a crash would cut short."""
        segment = self._open
        return self._row(segment, segment.end) if segment and segment.walked else None

    def _advance(self, step: Step) -> float:
        before, pose = self._pose, step.pose
        self._pose = pose
        if before and pose:
            elapsed = max(pose.time - before.time, 1 / STEPS_PER_SECOND)
            if math.dist(before.position, pose.position) <= _FASTEST * elapsed:
                return self._odometer.advance(pose)
        if before:
            self._dropped["odometry jumped" if pose else "gap in odometry"] += 1
            self.close()
            self._ahead.clear()
        self._odometer.anchor, self._stride_began = pose, -math.inf
        return 0.0

    def _underfoot(self, state: LoggedDecision, time: float) -> LoggedDecision:
        fresh = time - state.stamp <= self._settings.terrain_timeout + MAX_GAP
        terrain, here = state.terrain if fresh else None, self._odometer.total
        if terrain:
            self._last_seen = (*terrain, *state.context)
        if reach := self._settings.look_ahead:
            ahead = self._ahead
            if not ahead or ahead[-1][0] < here + reach:
                ahead.append((here + reach, terrain))
            while len(ahead) > 1 and ahead[1][0] <= here:
                ahead.popleft()
            known = len(state.context) == len(self._settings.context) and None not in state.context
            terrain = ahead[0][1] if ahead[0][0] <= here and known else None
        return state._replace(terrain=terrain)

    def _note(self, segment: _Open, step: Step, state: LoggedDecision) -> None:
        segment.powers.append(step.power)
        segment.steps += 1
        if state.terrain:
            segment.seen.append((*state.terrain, *state.context))
        if math.isnan(step.tilt):
            segment.flaw = "no tilt"
        elif not self._fall_detector.upright:
            segment.flaw = "never upright"
        else:
            segment.tilt = max(segment.tilt, step.tilt)

    def _stride(self, segment: _Open, length: float, time: float) -> None:
        began, powers = self._stride_began, segment.powers
        self._stride_began, segment.powers, self._can_stick = time, [], True
        segment.walked, segment.end = segment.walked + length, max(time, segment.start)
        # A stride that began before the segment is out of a standstill, or of another gait.
        if began >= max(self._measure_from, segment.start):
            work = math.fsum(powers) / len(powers) * (time - began)
            if math.isnan(work):
                segment.flaw = segment.flaw or "no energy"
            else:
                segment.work, segment.measured = segment.work + work, segment.measured + length
        if (surplus := segment.carried + segment.walked - self._settings.segment_length) > -1e-6:
            self.close()
            state, carried = self._recent[-1][1], min(surplus, self._settings.segment_length / 2)
            self._open = _Open(time, time, state.gait, state.propensity, carried)

    def _fall(self, step: Step) -> None:
        """It belongs to the gait that ran as the tilt began, not to one chosen on the way down."""
        earlier = [pair for pair in self._recent if pair[1].gait] or list(self._recent)
        steady = [pair for pair in earlier if self._fall_detector.is_steady(pair[0].tilt)]
        onset, state = steady[-1] if steady else earlier[0]
        segment = self._open
        if not segment or segment.gait != state.gait:
            segment = _Open(onset.time, onset.time, state.gait, state.propensity)
        if not segment.seen and self._last_seen:
            segment.seen.append(self._last_seen)
        segment.tilt = step.tilt
        self._emit(segment, step.time, fell=1.0)
        self._ahead.clear()
        self._can_stick, self._stride_began = False, -math.inf

    def _emit(self, segment: _Open, end: float, **events: float) -> None:
        self._open = None
        if row := self._row(segment, end, **events):
            self.finished.append(row)
        else:
            lacking = "no terrain" if segment.gait else "no gait"
            self._dropped[f"{lacking}, at a fall" if events else lacking] += 1

    def _row(self, segment: _Open, end: float, **events: float) -> Segment | None:
        if not (segment.gait and segment.seen):
            return None
        means, classes = np.mean(segment.seen, 0).tolist(), len(self._settings.terrains)
        context = dict(zip(self._settings.context, means[classes:], strict=True))
        numbers = {"fell": 0.0, "stuck": 0.0} | self._outcomes(segment) | events | context
        timing = segment.start, end - segment.start
        return Segment(*timing, tuple(means[:classes]), segment.gait, segment.propensity, numbers)

    def _outcomes(self, segment: _Open) -> dict[str, float]:
        outcomes = {"tilt": segment.tilt}
        if segment.measured >= SHORTEST * self._settings.segment_length:
            outcomes["energy"] = segment.work / (self._settings.mass * GRAVITY * segment.measured)
        return outcomes
