"""The robot's tilt, from whichever orientation can be trusted, and the falls that it shows."""

import math
from collections import deque
from collections.abc import Sequence
from statistics import median
from typing import Any

from dro_gait.config.recording import TiltSettings
from dro_gait.recording.clock import STEPS_PER_SECOND
from dro_gait.recording.odometry import CHORD, Pose, Vector, mean
from dro_gait.recording.orientation import (
    VERTICAL,
    ImuReader,
    Quaternion,
    angle_between,
    orientation_of,
    rotated,
    unit,
    up_in_sensor,
)
from dro_gait.recording.problems import Findings, Problem, silent
from dro_gait.recording.slope import SlopeEstimator

_FROZEN_AFTER = 5 * CHORD
"""No legged body walks this far, a gait cycle or more, with no change in its tilt (m)."""
_CONTRADICTION = 0.5
"""To fake this much tilt for a second (rad), a robot would have to gain over 5 m/s in it."""
_GRAVITY = (7.0, 13.0)
"""A mean reading outside this range (m/s²) is in other units, or has gravity taken out."""
_READINGS = 5
"""The accelerometer is read this often in a step. At 50 Hz, footfalls average out."""
_LATELY = 3.0
"""How long after the orientation has failed the accelerometer may still show a fall (s)."""
_SETTLED = 0.5
"""A rolling body passes through upright in less time than this (s)."""
_TUMBLE = 1.5
"""A robot that is down again within this time of righting itself never got up (s).

A body that rolls at 1 rad/s takes about a second to pass through upright.
"""

_FIX = "run a filter such as imu_filter_madgwick on it, or set `topics.imu` or `tilt.field`"
_SILENT = silent("no tilt", "imu")._replace(cause="is silent, and `odom` has no roll or pitch")
_UNSET = Problem("no tilt", "imu", "has no orientation", _FIX)
_FROZEN = Problem("no tilt", "imu", "has an orientation whose roll and pitch never change", _FIX)
_CONTRADICTED = Problem("no tilt", "imu", "has an orientation that its accelerometer denies", _FIX)
_ASKEW = Problem("never upright", "imu", "points up along {0}", "set `imu_up` to {0}")
_ODOMETRY_ASKEW = Problem(
    "never upright", "odom", "has an orientation that is not the body's", "set `topics.imu`"
)


class _Source:
    """One stream's orientation, with the slope in that stream's own world frame."""

    def __init__(self, up: Vector) -> None:
        self.slope = SlopeEstimator()
        self.ups: list[Vector] = []
        self.is_frozen = True
        self._up, self._last, self._unchanged = up, up, 0.0
        self._has_changed = False

    def update(self, turns: Sequence[Quaternion | None], pose: Pose | None, chord: float) -> None:
        up = self._up
        self.ups = ups = [axis for turn in turns if turn and (axis := rotated(turn, up))]
        if not pose or pose.jumped:
            self.slope.interrupt()
        if not ups:
            return
        # Only the height of the axis is compared, since an orientation may hold a yaw alone.
        if any(abs(axis[2] - self._last[2]) > 1e-15 for axis in ups):
            self._last, self._unchanged, self._has_changed = ups[-1], 0.0, True
        else:
            self._unchanged += chord
        self.is_frozen = not self._has_changed or self._unchanged >= _FROZEN_AFTER

    def measure(self, pose: Pose | None, chord: float) -> float:
        """Lets the step count towards the slope, and returns its peak tilt."""
        if not self.ups:
            return math.nan
        if pose:
            self.slope.follow(pose.position, self.ups[-1], chord > 0)
        return self.slope.tilt(self.ups)


class _Accelerometer:
    """Compares the direction of gravity over the last second with what the orientation implies."""

    def __init__(self, reader: ImuReader, up: Vector) -> None:
        self._reader, self._up, self._sign = reader, up, 0.0
        self._steps: deque[tuple[float, ...]] = deque(maxlen=STEPS_PER_SECOND)

    def excess(self, messages: Sequence[Any], turns: Sequence[Quaternion | None]) -> float:
        """Returns how much more tilt gravity shows than the orientation does, or 0 if unknown."""
        readings = []
        for index in range(0, len(messages), len(messages) // _READINGS or 1):
            force, turn = self._reader.acceleration(messages[index]), turns[index]
            if force and any(force) and turn and (implied := up_in_sensor(turn)):
                readings.append((*force, *implied))
        if not readings:
            self._steps.clear()
            return 0.0
        self._steps.append(mean(readings))
        # The median, since one hard knock would outweigh a second of gravity in a mean.
        second = tuple(map(median, zip(*self._steps, strict=True)))
        if len(self._steps) < STEPS_PER_SECOND or not (
            _GRAVITY[0] < math.hypot(*second[:3]) < _GRAVITY[1]
        ):
            return 0.0
        felt, implied = unit(second[:3]), unit(second[3:])
        # Some drivers report gravity, and not the reaction to it as REP 145 asks.
        self._sign = self._sign or (-1.0 if angle_between(felt, implied) > 2.5 else 1.0)
        felt = unit(tuple(self._sign * part for part in felt))
        return angle_between(felt, self._up) - angle_between(implied, self._up)


class TiltEstimator:
    """Gives each step's peak tilt against the slope, from the IMU or else from the odometry.

    An orientation is not trusted if it is unset, if it stays the same while the robot walks, or
    if the accelerometer or the odometry shows a tilt that it does not.
    """

    def __init__(self, settings: TiltSettings, findings: Findings) -> None:
        up = unit(settings.imu_up)
        self._reader, self._findings = ImuReader(settings), findings
        self._imu, self._odom = _Source(up), _Source(VERTICAL)
        self._accelerometer = _Accelerometer(self._reader, up)
        self._mounting: deque[Vector] = deque(maxlen=STEPS_PER_SECOND)
        self._turn: Quaternion | None = None
        self._trusted_at = -math.inf
        self._began = math.inf
        self._held: tuple[float, float] = math.nan, math.nan

    def measure(
        self,
        time: float,
        imu: Sequence[Any],
        odometry: Sequence[tuple[float, Any]],
        pose: Pose | None,
        chord: float,
    ) -> tuple[float, Problem | None]:
        """Returns the peak tilt of one step's messages, or NaN and the reason."""
        turns = list(map(self._reader.orientation, imu))
        self._imu.update(turns, pose, chord)
        excess = self._accelerometer.excess(imu, turns)
        tilt, problem = self._imu.measure(pose, chord), self._imu_problem(bool(imu), excess)
        # While the IMU serves, one sample is enough to keep the odometry's slope up to date.
        recent = odometry if problem else odometry[-1:]
        self._odom.update([orientation_of(message) for _, message in recent], pose, chord)
        other = self._odom.measure(pose, chord)
        self._began = min(self._began, time)
        if tilt != self._held[0] or math.isnan(self._held[1]):
            self._held = tilt, other
        elif not problem and other - self._held[1] > _CONTRADICTION:
            problem = _FROZEN
        if not problem:
            self._turn, self._trusted_at = turns[-1], time
            return tilt, None
        self._turn = None
        if excess > _CONTRADICTION and time - self._trusted_at < _LATELY:
            # Rows were being logged until now, so a fall that only gravity shows must be too.
            return max(tilt + excess, 0.0 if math.isnan(other) else other), None
        if self._odom.ups and not self._odom.is_frozen:
            if time - self._began > 1.0:  # An IMU may be discovered a moment after the odometry.
                cause = "is silent" if problem is _SILENT else problem.cause
                self._findings.note(problem._replace(effect="tilt from `odom`", cause=cause))
            self._trusted_at = time
            return other, None
        return math.nan, problem

    def askew(self) -> Problem:
        """Returns the problem of a robot that seems to lean, with the `imu_up` that levels it."""
        if not (self._turn and (up := up_in_sensor(self._turn))):
            return _ODOMETRY_ASKEW
        # The body's own sway should not show, and a sensor is nearly always mounted square.
        self._mounting.append(up)
        up = unit(mean(self._mounting))
        square = max(map(abs, up)) > 0.98
        parts = (round(part, 0 if square else 1) + 0.0 for part in up)
        return _ASKEW.about(f"[{', '.join(f'{part:g}' for part in parts)}]")

    def _imu_problem(self, is_heard: bool, excess: float) -> Problem | None:
        if not self._imu.ups:
            return _UNSET if is_heard else _SILENT
        if self._imu.is_frozen:
            return _FROZEN
        return _CONTRADICTED if excess > _CONTRADICTION else None


class FallDetector:
    """Counts one fall for each tumble, however often the body rolls or bounces."""

    def __init__(self, limit: float) -> None:
        self.upright = False
        self.fallen = False
        """True from a fall until the robot is upright and moving again."""
        self._limit, self._righted_at, self._has_fallen = limit, math.inf, False

    def update(self, time: float, tilt: float, moving: bool) -> bool:
        """Returns whether the robot falls now. One that starts on its back has not fallen."""
        if self.upright:
            if not tilt >= self._limit:
                return False
            is_new = not self._has_fallen or time - self._righted_at >= _TUMBLE
            self.upright, self.fallen, self._has_fallen = False, True, True
            self._righted_at = math.inf
            return is_new
        # Getting up takes a margin under the limit, so that hovering around it is one fall.
        righted = tilt < self._limit * 0.75
        self._righted_at = min(self._righted_at, time) if righted else math.inf
        settled = moving and time - self._righted_at >= _SETTLED - 1e-3
        self.upright = righted and (settled or not self.fallen)
        self.fallen &= not self.upright
        return False
