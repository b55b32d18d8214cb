"""Reads the body's orientation from an IMU, from odometry, or from fields of any message."""

import math
from typing import Any

from dro_gait.config.recording import TiltSettings
from dro_gait.recording.fields import Field, full_type
from dro_gait.recording.odometry import Vector

Quaternion = tuple[float, float, float, float]
"""A rotation from the sensor's frame to a world frame with z up, as w, x, y, z."""
VERTICAL = (0.0, 0.0, 1.0)


class ImuReader:
    """Reads the topic `imu`, which is a sensor_msgs/Imu unless `tilt.type` names another type."""

    def __init__(self, settings: TiltSettings) -> None:
        self.types = (full_type(settings.tilt_type) or "sensor_msgs/msg/Imu",)
        self._order = settings.tilt_order
        self._field = Field(settings.tilt_field, "imu", "tilt.field` and `tilt.order")
        self._is_standard = not settings.tilt_field
        path = settings.tilt_acceleration
        self._acceleration = Field(path, "imu", "tilt.acceleration") if path else None

    def orientation(self, message: Any) -> Quaternion | None:
        """Returns the orientation, or None if the message says that it has none."""
        if self._is_standard:
            q = message.orientation
            return None if message.orientation_covariance[0] == -1 else (q.w, q.x, q.y, q.z)
        parts = self._field.components(message, self._order)
        if self._order == "rpy":
            return _from_angles(parts)
        w, x, y, z = parts if self._order == "wxyz" else (parts[3], *parts[:3])
        return w, x, y, z

    def acceleration(self, message: Any) -> Vector | None:
        """Returns what the accelerometer reads (m/s²), or None if there is none."""
        if self._acceleration:
            x, y, z = self._acceleration.components(message, "xyz")
            return x, y, z
        if not self._is_standard or message.linear_acceleration_covariance[0] == -1:
            return None
        force = message.linear_acceleration
        return force.x, force.y, force.z


def orientation_of(odometry: Any) -> Quaternion:
    """Returns the orientation in a nav_msgs/Odometry."""
    q = odometry.pose.pose.orientation
    return q.w, q.x, q.y, q.z


def rotated(turn: Quaternion, vector: Vector) -> Vector | None:
    """Returns `vector` in the world's frame, or None if `turn` is far from a unit quaternion."""
    w, x, y, z = turn
    if not 0.5 < (norm := w * w + x * x + y * y + z * z) < 2:
        return None
    a, b, c = vector
    i, j, k = y * c - z * b, z * a - x * c, x * b - y * a
    scale = 2 / norm
    return (
        a + scale * (w * i + y * k - z * j),
        b + scale * (w * j + z * i - x * k),
        c + scale * (w * k + x * j - y * i),
    )


def up_in_sensor(turn: Quaternion) -> Vector | None:
    """Returns the world's vertical in the sensor's frame, as a still accelerometer sees it."""
    w, x, y, z = turn
    return rotated((w, -x, -y, -z), VERTICAL)


def unit(vector: tuple[float, ...]) -> Vector:
    """Returns the direction of a vector that is not zero."""
    x, y, z = vector
    length = math.hypot(x, y, z) or 1.0
    return x / length, y / length, z / length


def angle_between(first: Vector, second: Vector) -> float:
    """Returns the angle between two unit vectors (rad)."""
    return 2 * math.asin(min(1.0, math.dist(first, second) / 2))


def _from_angles(angles: list[float]) -> Quaternion | None:
    if not math.isfinite(sum(angles)):
        return None
    (cr, sr), (cp, sp), (cy, sy) = ((math.cos(a / 2), math.sin(a / 2)) for a in angles)
    return (
        cr * cp * cy + sr * sp * sy,
        sr * cp * cy - cr * sp * sy,
        cr * sp * cy + sr * cp * sy,
        cr * cp * sy - sr * sp * cy,
    )
