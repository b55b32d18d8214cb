"""How far a robot has walked, and whether it is on its feet."""

import math
from typing import Any, NamedTuple

CHORD = 0.1
"""Distance is counted in chords of this length (m), so that sway and noise add nothing."""
_TURN = 0.3


class Pose(NamedTuple):
    time: float
    position: tuple[float, float, float]
    heading: float

    @classmethod
    def of(cls, time: float, odometry: Any) -> "Pose":
        point, q = odometry.pose.pose.position, odometry.pose.pose.orientation
        heading = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)
        return cls(time, (point.x, point.y, point.z), heading)


class TiltEstimator:
    def __init__(self, up: tuple[float, ...]) -> None:
        self._x, self._y, self._z = (part / math.hypot(*up) for part in up)

    def uprightness(self, imu: Any) -> float:
        """The cosine of the tilt. NaN if the message has no orientation."""
        q = imu.orientation
        x, y, z, w = q.x, q.y, q.z, q.w
        flat, upright = x * x + y * y, w * w + z * z
        if not 0.5 < flat + upright < 2 or imu.orientation_covariance[0] == -1:
            return math.nan
        sideways = self._x * (x * z - w * y) + self._y * (y * z + w * x)
        cosine: float = (2 * sideways + self._z * (upright - flat)) / (flat + upright)
        return cosine


def tilt_of(uprightness: float) -> float:
    return math.nan if math.isnan(uprightness) else math.acos(max(-1.0, min(1.0, uprightness)))


class Odometer:
    def __init__(self, segment_length: float) -> None:
        self.total = 0.0
        self.anchor: Pose | None = None
        """Where the last stride ended."""
        self.turned = False
        """Whether the last pose completed a turn, which is progress though it is no distance."""
        self._stride, self._heading = min(CHORD, segment_length / 4), 0.0

    def advance(self, pose: Pose) -> float:
        """The length of the stride that `pose` completes, or 0."""
        self.turned = abs(math.remainder(pose.heading - self._heading, math.tau)) > _TURN
        if self.turned:
            self._heading = pose.heading
        length = math.dist(pose.position, (self.anchor or pose).position)
        if self.anchor and length < self._stride - 1e-9:
            return 0.0
        self.anchor = pose
        self.total += length
        return length


class FallDetector:
    """A fall counts once. The next can come only after the robot is upright and moving again."""

    def __init__(self, limit: float) -> None:
        self.upright = False
        self.fallen = False
        self._limit = limit

    def is_steady(self, tilt: float) -> bool:
        return tilt < self._limit / 2

    def update(self, tilt: float, moved: bool) -> bool:
        """Whether the robot falls now. One that starts on its back has not fallen."""
        if self.upright:
            self.fallen = tilt >= self._limit
            self.upright = not self.fallen
            return self.fallen
        self.upright = tilt < self._limit * 0.75 and (moved or not self.fallen)
        self.fallen &= not self.upright
        return False
