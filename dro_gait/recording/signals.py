"""Turns telemetry, at any rates and in any order of arrival, into checked steps of one length."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from dro_gait.config.recording import RecordingSettings
from dro_gait.recording import power
from dro_gait.recording.clock import (
    MAX_GAP,
    STEPS_PER_SECOND,
    Clock,
    SampleBuffer,
    seconds,
    stamp_of,
)
from dro_gait.recording.joints import JointPower
from dro_gait.recording.odometry import JUMPED, Odometer, OdometryChecker, Pose
from dro_gait.recording.problems import Findings, Problem, silent
from dro_gait.recording.tilt import FallDetector, TiltEstimator

_LAG = 0.2
"""How long a step waits for a decision or a gait that belongs in it: two periods at 10 Hz (s)."""
_COMMANDED = 0.1
"""A slower command (m/s) may cover too few chords within `stuck_time` to show progress."""
_COMMAND_GAP = 1.0
"""A command holds for this long (s), which is longer than drivers go on obeying one."""
_SHOWN_SILENCE = 20
"""Of a long silence, only this many steps are made. They outlast every stream's longest gap."""
_PATIENCE = 5 * STEPS_PER_SECOND
"""Odometry that is absent for this many steps is not just slow to be discovered."""

NO_ODOMETRY = silent("gap in odometry", "odom")
_SECOND_SOURCE = Problem(
    "odometry left out",
    "odom",
    "has a second publisher, with the frames {0}",
    "set `topics.odom` to odometry with one publisher",
)


class Step(NamedTuple):
    """What the robot did during a tenth of a second."""

    time: float
    """The middle of the step."""
    pose: Pose | None
    chord: float
    """The length of the chord that the step completed, or 0."""
    turned: bool
    tilt: float
    """The peak, or NaN if unknown."""
    tilt_problem: Problem | None
    """Why the tilt is unknown, or cannot be that of a walking robot."""
    fell: bool
    fallen: bool
    """True from a fall until the robot is upright and moving again."""
    power: power.Power
    trying: bool
    """Whether the robot is trying to walk."""
    commanded: bool
    """Whether `trying` comes from `cmd_vel`, and not from the legs."""


class OdometryFilter:
    """Follows one publisher of odometry, where several share the topic under different frames."""

    def __init__(self, findings: Findings) -> None:
        self._findings, self._frames, self._heard = findings, ("", ""), -math.inf

    def stamp(self, message: Any, arrival: float) -> float | None:
        """Returns the message's stamp, or None if it is to be left out."""
        frames = message.header.frame_id, message.child_frame_id
        if frames != self._frames and abs(arrival - self._heard) < MAX_GAP:
            self._findings.note(_SECOND_SOURCE.about(" and ".join(frames)))
            return None
        self._frames, self._heard = frames, arrival
        return seconds(message.header.stamp)


class Signals:
    """Gathers the streams of one unbroken timeline, and checks them against each other."""

    def __init__(self, settings: RecordingSettings, clock: Clock, findings: Findings) -> None:
        self._settings, self._clock, self._findings = settings, clock, findings
        self._odom, self._imu = SampleBuffer(clock), SampleBuffer(clock)
        self._cmd_vel = SampleBuffer(clock, _COMMAND_GAP)
        self.meter = (
            JointPower(settings, clock, findings)
            if settings.energy_source == "joints"
            else power.MeteredPower(settings, clock)
        )
        self._odometer = Odometer(settings.segment_length)
        self._fall_detector = FallDetector(settings.limits["tilt"].limit)
        self._odometry, self._tilt = OdometryChecker(findings), TiltEstimator(settings, findings)
        self._steady = settings.limits["tilt"].limit / 2
        self._next: int | None = None
        self._unplaced = 0

    def add_odometry(self, message: Any, time: float) -> None:
        """Takes odometry, with its time on the clock that it leads."""
        self._odom.add(time, (time, message))

    def add_imu(self, message: Any, arrival: float) -> None:
        """Takes a message of the topic `imu`."""
        imu = self._imu
        imu.add(imu.place(arrival, stamp_of(message)), message)

    def add_command(self, message: Any, arrival: float) -> None:
        """Takes a Twist, stamped or not."""
        linear = getattr(message, "twist", message).linear
        self._cmd_vel.add(arrival + self._clock.offset, math.hypot(linear.x, linear.y))

    def steps(self, now: float) -> Iterator[Step]:
        """Yields the steps that every live stream has passed. `now` only says which are live."""
        sensors = [self._odom, self._imu, *self.meter.buffers]
        live = [s.latest - _LAG for s in sensors if now < math.inf and s.is_live(now)]
        until = min(live) if live else max(s.latest for s in sensors) + 1 / STEPS_PER_SECOND
        last = int(max(until, -1e15) * STEPS_PER_SECOND)
        for cell in sorted({cell for sensor in sensors for cell in sensor.cells if cell < last}):
            start = cell if self._next is None else self._next
            yield from map(self._step, range(start, min(cell, start + _SHOWN_SILENCE)))
            yield self._step(cell)
            self._next = cell + 1
        for buffer in (*sensors, self._cmd_vel):
            buffer.close_before(self._next)

    def _step(self, cell: int) -> Step:
        time, odometry = (cell + 0.5) / STEPS_PER_SECOND, self._odom.take(cell)
        pose = self._odometry.pose(odometry)
        chord, detector = self._odometer.advance(pose), self._fall_detector
        tilt, problem = self._tilt.measure(time, self._imu.take(cell), odometry, pose, chord)
        drawn, speeds = self.meter.take(cell), self._cmd_vel.take(cell)
        if commanded := self._cmd_vel.latest > -math.inf:
            trying = bool(speeds) and speeds[-1] >= _COMMANDED
        else:
            trying = drawn.stepping and self._settings.stuck_without_cmd_vel
        fell = detector.update(time, tilt, moving=chord > 0 or (commanded and trying))
        if not (problem or detector.upright or detector.fallen):
            problem = self._tilt.askew()
        elif tilt > self._steady and not detector.fallen:
            fix = "stand the robot level, or " + (askew := self._tilt.askew()).fix
            self._findings.faults[askew._replace(effect="tilted", fix=fix)] += 1
        self._count_faults(pose, problem, drawn)
        motion = pose, chord, self._odometer.turned, tilt, problem, fell, detector.fallen
        return Step(time, *motion, drawn, trying, commanded)

    def _count_faults(self, pose: Pose | None, tilt: Problem | None, drawn: power.Power) -> None:
        findings, settings = self._findings, self._settings
        findings.steps += 1
        self._unplaced = 0 if pose else self._unplaced + 1
        if self._unplaced == _PATIENCE:
            findings.note(NO_ODOMETRY)
        if drawn.watts * settings.energy_scale < 0:
            findings.faults[power.NEGATIVE.about(power.ROLES[settings.energy_source])] += 1
        for problem in (tilt, drawn.problem, NO_ODOMETRY if not pose else pose.jumped and JUMPED):
            if problem:
                findings.faults[problem] += 1
