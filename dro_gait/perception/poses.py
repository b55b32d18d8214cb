"""Remembers where the robot was, and which way was up, when a point cloud was taken."""

from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from dro_gait.arrays import Floats
from dro_gait.errors import DroGaitError
from dro_gait.recording.clock import seconds

_KEPT = 500
"""Messages of each topic: a second at the fastest usual rate, which outlasts a cloud's delay."""
_OTHER_CLOCK = 1.0
"""Stamps farther apart than this (s) are from different clocks, and are not compared."""


class Pose(NamedTuple):
    """The robot's body in the odometry's frame."""

    frame: str
    body_frame: str
    position: Floats
    heading: Floats
    """(3, 3): the rotation about the vertical that turns the frame's x axis to the robot's."""
    tilt: Floats | None
    """(3, 3): the body's roll and pitch as a rotation, if any message gives them."""


class PoseHistory:
    """Keeps recent odometry, and IMU readings for a robot whose odometry is two-dimensional."""

    def __init__(self, timeout: float, imu_up: Sequence[float]) -> None:
        """A topic that has been silent for `timeout` seconds is not believed."""
        self._timeout = timeout
        # Of any other mounting only the vertical is known, which does not tell roll from pitch.
        self._imu_is_level = imu_up[0] == imu_up[1] == 0 < imu_up[2]
        self._odometry: deque[tuple[float, float, Any]] = deque(maxlen=_KEPT)
        self._imu: deque[tuple[float, float, Any]] = deque(maxlen=_KEPT)

    @property
    def needs_imu(self) -> bool:
        """Whether the newest odometry has neither roll nor pitch."""
        return bool(self._odometry) and _is_planar(self._odometry[-1][2].pose.pose.orientation)

    def add_odometry(self, message: Any, arrival: float) -> None:
        """Takes a `nav_msgs/Odometry`, with its time of arrival in seconds."""
        self._odometry.append((seconds(message.header.stamp), arrival, message))

    def add_imu(self, message: Any, arrival: float) -> None:
        """Takes a `sensor_msgs/Imu` whose axes are the body's."""
        if self._imu_is_level and message.orientation_covariance[0] != -1:
            self._imu.append((seconds(message.header.stamp), arrival, message))

    def at(self, stamp: float, arrival: float) -> Pose:
        """Returns the pose nearest to a cloud's stamp, or the newest one if the stamp is 0."""
        if (odometry := self._nearest(self._odometry, stamp, arrival)) is None:
            raise DroGaitError("no odometry to place the cloud with: name it in `topics.odom`")
        point, turn = odometry.pose.pose.position, odometry.pose.pose.orientation
        if not np.isfinite(position := np.array([point.x, point.y, point.z])).all():
            raise DroGaitError("the odometry's position is not a number")
        heading, tilt = _split(turn)
        known: Floats | None = tilt
        if _is_planar(turn):
            imu = self._nearest(self._imu, stamp, arrival)
            known = None if imu is None else _split(imu.orientation)[1]
        frames = odometry.header.frame_id.lstrip("/"), odometry.child_frame_id.lstrip("/")
        return Pose(*frames, position, heading, known)

    def _nearest(self, kept: deque[tuple[float, float, Any]], stamp: float, arrival: float) -> Any:
        if not kept or arrival - kept[-1][1] > self._timeout:
            return None
        nearest = min(reversed(kept), key=lambda entry: abs(entry[0] - stamp))
        return (nearest if stamp and abs(nearest[0] - stamp) < _OTHER_CLOCK else kept[-1])[2]


def _is_planar(quaternion: Any) -> bool:
    return bool(quaternion.x == quaternion.y == 0)


def _split(quaternion: Any) -> tuple[Floats, Floats]:
    """Factors an orientation into a heading times a tilt."""
    parts = np.array([quaternion.x, quaternion.y, quaternion.z, quaternion.w])
    if not 0.5 < np.linalg.norm(parts) < 2:
        raise DroGaitError("the robot's orientation is not a unit quaternion")
    whole = Rotation.from_quat(parts).as_matrix()
    heading = Rotation.from_rotvec([0, 0, np.arctan2(whole[1, 0], whole[0, 0])]).as_matrix()
    return heading, heading.T @ whole
