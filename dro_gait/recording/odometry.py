"""How far a robot has walked, from odometry whose pose and twist are checked against each other."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from dro_gait.recording.clock import MAX_GAP, STEPS_PER_SECOND
from dro_gait.recording.problems import Findings, Problem

Vector = tuple[float, float, float]

CHORD = 0.1
"""Distance is counted in chords of this length (m), which is more than a body's sway."""
_TURN = 0.3
"""A change of heading that is more than a trotting body's wobble, and so is progress (rad)."""
_FASTEST = 5.0
"""The top speed that Unitree states for the Go2 (m/s). It stands in for an absent twist."""
_UNSEEN_SPEED = 0.5
"""How much faster than twice its twist a body may move, since twists are filtered (m/s)."""
_JITTER = CHORD / 2
"""Smaller jumps are taken for noise, which the mean over a step and the chords smooth out (m)."""
_RECKONED = 3 * CHORD
"""A pose that stays put while the twist covers this distance is not being filled in (m)."""

JUMPED = Problem(
    "odometry jumped",
    "odom",
    "moved further than its speed allows, as a relocalised pose or a second publisher does",
    "set `topics.odom` to continuous odometry with one publisher",
)
_FROM_TWIST = Problem(
    "distance from the twist",
    "odom",
    "has a pose that never changes",
    "set `topics.odom` if other odometry has one",
)
_FROZEN = Problem(
    "no distance",
    "odom",
    "has a pose that stopped changing while its twist moves",
    "restart its publisher, or set `topics.odom`",
)


def mean(rows: Sequence[tuple[float, ...]]) -> tuple[float, ...]:
    """Returns the mean of each column. For a few short rows it is faster than NumPy."""
    return tuple([sum(column) / len(rows) for column in zip(*rows, strict=True)])


class Pose(NamedTuple):
    """Where the robot was during a step, on average."""

    time: float
    position: Vector
    heading: float
    reach: float = math.nan
    """The distance that the twist covered during the step, or NaN if the odometry has none."""
    jumped: bool = False
    """Whether the way here from the last pose was not walked."""


class OdometryChecker:
    """Turns odometry into poses. It finds jumps, and integrates the twist if the pose is unset."""

    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._position: Vector | None = None
        self._time = self._moved_at = -math.inf
        self._period, self._speed, self._unmoved = 1 / STEPS_PER_SECOND, 0.0, 0.0
        self._has_twist = self._has_pose = False
        self._reckoned, self._yaw = (0.0, 0.0, 0.0), 0.0
        self._samples: Sequence[Any] = ()
        self._pose: Pose | None = None

    def pose(self, samples: Sequence[tuple[float, Any]]) -> Pose | None:
        """Returns the pose after one step's times and messages, or None if it is unknown."""
        if samples is self._samples:
            return self._pose and self._pose._replace(reach=0.0, jumped=False)
        self._samples, self._pose = samples, self._advance(samples) if samples else None
        return self._pose

    def _advance(self, samples: Sequence[tuple[float, Any]]) -> Pose | None:
        # Unstamped messages may arrive in bursts, so no interval counts as less than the mean.
        self._period = 1 / STEPS_PER_SECOND / len(samples)
        reach, jumped, path = 0.0, False, []
        for time, message in samples:
            point, twist = message.pose.pose.position, message.twist.twist
            position, linear = (point.x, point.y, point.z), twist.linear
            speed = math.hypot(linear.x, linear.y, linear.z)
            speed = speed if speed < math.inf else 0.0
            interval = min(max(time - self._time, 0.0), MAX_GAP) if self._position else 0.0
            self._has_twist |= speed > 0
            reach += speed * interval
            if not math.isfinite(sum(position)):
                if self._has_pose:
                    return None
                position = self._position or (0.0, 0.0, 0.0)
            if position != self._position:
                jumped |= self._move(time, position, speed)
            elif speed:
                self._stay(twist, speed, interval)
            self._time, self._speed = time, speed
            # Times are relative, since a sum of seconds since 1970 would lose their precision.
            path.append((time - samples[0][0], *(position if self._has_pose else self._reckoned)))
        elapsed, x, y, z = path[-1] if jumped else mean(path)
        if self._has_pose:
            q = message.pose.pose.orientation
            heading = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)
        else:
            heading = self._yaw
        reach = reach if self._has_twist else math.nan
        heading = heading if math.isfinite(heading) else 0.0
        return Pose(samples[0][0] + elapsed, (x, y, z), heading, reach, jumped)

    def _move(self, time: float, position: Vector, speed: float) -> bool:
        """Takes a new position, and returns whether the robot cannot have walked there."""
        before, elapsed = self._position, time - self._moved_at
        self._position, self._moved_at, self._unmoved = position, time, 0.0
        if not before:
            self._reckoned = position
            return False
        if not self._has_pose:
            self._has_pose = True
            if math.dist(before, self._reckoned) > _RECKONED:
                return True
        fastest = 2 * max(speed, self._speed) + _UNSEEN_SPEED if self._has_twist else _FASTEST
        elapsed = min(max(elapsed, self._period), MAX_GAP)
        return math.dist(before, position) > _JITTER + fastest * elapsed

    def _stay(self, twist: Any, speed: float, interval: float) -> None:
        """Takes a message whose twist moves while its position stays the same."""
        self._unmoved += speed * interval
        if self._unmoved > _RECKONED + speed * MAX_GAP:
            self._findings.note(_FROZEN if self._has_pose else _FROM_TWIST)
        if not self._has_pose:
            turn, linear, (x, y, z) = twist.angular.z * interval, twist.linear, self._reckoned
            self._yaw += turn if math.isfinite(turn) else 0.0
            cos, sin = math.cos(self._yaw) * interval, math.sin(self._yaw) * interval
            self._reckoned = (
                x + cos * linear.x - sin * linear.y,
                y + sin * linear.x + cos * linear.y,
                z + linear.z * interval,
            )


class Odometer:
    """Counts distance in chords, so that sway and noise add nothing."""

    def __init__(self, segment_length: float) -> None:
        self.total = 0.0
        self.turned = False
        """Whether the last pose completed a turn, which is progress though it is no distance."""
        self._chord, self._heading = min(CHORD, segment_length / 4), 0.0
        self._anchor: Pose | None = None

    def advance(self, pose: Pose | None) -> float:
        """Returns the length of the chord that `pose` completes, or 0. None is a gap."""
        self.turned = False
        if not pose or pose.jumped or not self._anchor:
            self._anchor, self._heading = pose, pose.heading if pose else 0.0
            return 0.0
        if abs(math.remainder(pose.heading - self._heading, math.tau)) > _TURN:
            self.turned, self._heading = True, pose.heading
        length = math.dist(pose.position, self._anchor.position)
        if length < self._chord - 1e-9:
            return 0.0
        self._anchor = pose
        self.total += length
        return length
