"""Turns `PointCloud2` messages into the geometry ahead, for the node and for bags alike."""

from collections import deque
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from dro_gait.arrays import Floats
from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.perception.geometry import Geometry, measure
from dro_gait.perception.poses import Pose, PoseHistory
from dro_gait.perception.underfoot import Underfoot
from dro_gait.recording.clock import seconds

_FLOATS = {7: "f4", 8: "f8"}
"""`PointField.FLOAT32` and `FLOAT64`."""
_FIXED_FRAMES = ("map", "odom", "world")
_MOST_SCANS = 20
_MARGIN = 1.0
"""How far around the strip a scan is remembered (m): what a robot walks in `cloud.memory`."""


class CloudReader:
    """Levels each cloud around the robot, and measures the strip ahead of it.

    A cloud in the odometry's fixed frame is placed by the robot's pose. Any other is a sensor's
    own, and is placed by `cloud.mount` and the body's tilt.
    """

    def __init__(self, settings: Settings) -> None:
        """Give `poses` the robot's odometry and IMU messages before each `read`."""
        self.poses = PoseHistory(settings.terrain_timeout, settings.imu_up)
        self._settings = settings
        self._underfoot = Underfoot(settings.cloud_strip[0], settings.look_ahead)
        self._scans: deque[tuple[float, Floats]] = deque(maxlen=_MOST_SCANS)

    def read(self, message: Any, arrival: float) -> Geometry:
        """Measures one cloud. Raises `DroGaitError`, with the cause, if the ground is unknown."""
        points, frame = decode_cloud(message), message.header.frame_id.lstrip("/")
        pose, sensor = self.poses.at(0, arrival), None
        if frame == pose.frame:
            points = (points - pose.position) @ pose.heading
        else:
            pose = self.poses.at(seconds(message.header.stamp), arrival)
            rotation, sensor = self._sensor_pose(frame, pose)
            points = points @ rotation.T + sensor
        reading = None
        try:
            reading = self._measure(points, sensor, pose, arrival)
        finally:
            self._underfoot.add(pose.position, reading)
        return self._underfoot.hardest()

    def _measure(
        self, points: Floats, sensor: Floats | None, pose: Pose, arrival: float
    ) -> Geometry:
        try:
            return measure(points, self._settings, sensor)
        except DroGaitError:
            # A lidar's single scan is often too sparse. Older ones blur a step, so they come last.
            return measure(self._with_recent_scans(points, pose, arrival), self._settings, sensor)

    def _sensor_pose(self, frame: str, pose: Pose) -> tuple[Floats, Floats]:
        mount = (0.0,) * 6 if frame == pose.body_frame else self._settings.cloud_mount
        if frame.rpartition("/")[2] in _FIXED_FRAMES:
            raise DroGaitError(
                f"the cloud is in the frame {frame[:40]!r} and the odometry in "
                f"{pose.frame[:40]!r}: publish both in one"
            )
        if not mount:
            raise DroGaitError(f"the frame {frame[:40]!r} is not the body's: set `cloud.mount`")
        if pose.tilt is None:
            raise DroGaitError(
                "the odometry has no roll or pitch: name a level IMU in `topics.imu`"
            )
        turn = Rotation.from_euler("xyz", mount[3:]).as_matrix()
        return pose.tilt @ turn, pose.tilt @ mount[:3]

    def _with_recent_scans(self, points: Floats, pose: Pose, arrival: float) -> Floats:
        near, far, width = self._settings.cloud_strip
        x, y = points[:, 0], points[:, 1]
        points = points[(x >= near) & (x < far + _MARGIN) & (abs(y) < width / 2 + _MARGIN)]
        recent = [
            (scan - pose.position) @ pose.heading
            for time, scan in self._scans
            if 0 <= arrival - time < self._settings.cloud_memory
        ]
        self._scans.append((arrival, points @ pose.heading.T + pose.position))
        return np.concatenate([points, *recent])


def decode_cloud(message: Any) -> Floats:
    """Returns the (n, 3) finite points of a `PointCloud2`, whatever its layout and byte order."""
    fields = {field.name: field for field in message.fields}
    if not all(axis in fields and fields[axis].datatype in _FLOATS for axis in "xyz"):
        raise DroGaitError("the cloud lacks the float fields x, y and z")
    height, width, order = message.height, message.width, ">" if message.is_bigendian else "<"
    if not height * width:
        return np.empty((0, 3))
    # Many drivers leave `row_step` at 0, or wrong, when the rows have no padding.
    strides = max(message.row_step, width * message.point_step), message.point_step
    try:
        if message.point_step < 12:
            raise ValueError(message.point_step)
        axes: list[Any] = [
            np.ndarray(
                (height, width), order + _FLOATS[f.datatype], message.data, f.offset, strides
            )
            for f in map(fields.__getitem__, "xyz")
        ]
    except (TypeError, ValueError):
        raise DroGaitError("the cloud's size does not match its data") from None
    with np.errstate(invalid="ignore"):
        points = np.array(axes, np.float64).reshape(3, -1)
    # Drivers mark a missing return as NaN, as infinite, or as the origin.
    return points[:, np.isfinite(points).all(0) & points.any(0)].T
