"""`terrain_node`: publishes terrain fractions from a camera, and context from a point cloud."""

import math
import time
from array import array
from collections import deque
from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.clock import Clock, ClockType
from sensor_msgs.msg import Image
from std_msgs.msg import Float32MultiArray, Float64

from dro_gait.config.perception import GEOMETRY
from dro_gait.errors import DroGaitError
from dro_gait.nodes.base import BaseNode, Status
from dro_gait.nodes.subscription import MatchingSubscription
from dro_gait.perception import SENSOR_TYPES
from dro_gait.perception.clouds import CloudReader
from dro_gait.perception.geometry import UNKNOWN
from dro_gait.recording.topics import Handler
from dro_gait.terrain.fractions import fault

_POSES_A_TICK = 100
"""The newest odometry that is read at each tick: all of it, up to 1 kHz."""
_FRAMES_HELD = 3
"""With room for only one, Fast DDS evicts a whole frame for the first fragment of the next."""
_CAUSES = 20
"""Each cause of unknown ground is logged once. This is more than a sensor has."""
_MATCH_EVERY = 0.5
"""Seconds between looks at the publishers' types and QoS."""


class _Sensor:
    """A topic of large messages, of which only the newest is read."""

    def __init__(self, node: BaseNode, role: str, handle: Callable[[Any, float], str]) -> None:
        """`handle` takes a message and its time of arrival, and returns what is wrong, if any."""
        self._node, self._handle, self._topic = node, handle, node.settings.topic(role)
        self._newest: tuple[Any, float] | None = None
        self._last_read, self._problem = -math.inf, ""
        self._logged: deque[str] = deque(maxlen=_CAUSES)
        self.subscription = MatchingSubscription(
            node, SENSOR_TYPES[role], self._topic, self._keep, batched=True, depth=_FRAMES_HELD
        )

    def read(self) -> None:
        """Handles the newest message, if one has come, and drops the others."""
        self.subscription.drain()
        newest, self._newest = self._newest, None
        # What waited through a stall, or while the node was inactive, shows ground long past.
        if newest and time.time() - newest[1] < self._node.settings.terrain_timeout:
            self._problem, self._last_read = self._handle(*newest), time.monotonic()
            if self._problem and self._problem not in self._logged:
                self._logged.append(self._problem)
                self._node.get_logger().warning(self._problem)

    def problem(self) -> str:
        """Returns why the ground is unknown, or nothing if it is known."""
        if time.monotonic() - self._last_read > self._node.settings.terrain_timeout:
            return f"nothing on {self._node.resolve_topic_name(self._topic)}"
        return self._problem

    def _keep(self, message: Any, arrival: float) -> None:
        self._newest = message, arrival


class TerrainNode(BaseNode):
    """Works on the newest frame and the newest cloud, and publishes nothing when they stop."""

    NAME = "terrain_node"
    EXCLUSIVE = True

    def __init__(self) -> None:
        super().__init__()
        settings = self.settings
        if not (settings.camera_model or settings.geometry):
            raise DroGaitError(
                "nothing to publish: set `camera.model` to a file from `dro-gait terrain fit`, "
                f"or put some of {', '.join(GEOMETRY)} in `context`"
            )
        self._inputs: list[MatchingSubscription] = []
        self._sensors: dict[str, _Sensor] = {}
        self._values: dict[str, object] = {}
        self._next_match = 0.0
        if settings.camera_model:
            self._start_camera()
        if settings.geometry:
            self._start_cloud()

    def activate(self) -> None:
        """Says which topics the node reads."""
        topics = (self.resolve_topic_name(self.settings.topic(role)) for role in self._sensors)
        self.get_logger().info(f"Reading the ground from {' and '.join(topics)}")

    def tick(self, now: float) -> None:
        """Follows the publishers, and measures the newest cloud."""
        if now >= self._next_match:
            self._next_match = now + _MATCH_EVERY
            for subscription in self._inputs:
                subscription.match()
        if "points" in self._sensors:
            self._odometry.drain()
            if self._clouds.poses.needs_imu:
                self._imu.drain()
            self._sensors["points"].read()

    def status(self) -> Status:
        """Returns the last readings, with a warning if a sensor is silent or its ground unknown."""
        problems = [problem for each in self._sensors.values() if (problem := each.problem())]
        level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        return level, "; ".join(problems) or "publishing", self._values

    def _start_camera(self) -> None:
        # Imported here, so that a robot with only a lidar never loads torch.
        from dro_gait.perception.camera import CameraReader

        settings = self.settings
        self._camera = CameraReader(settings)
        self._values["device"] = self._camera.classifier.backbone.device
        self._terrain = self.create_publisher(Float32MultiArray, settings.topic("terrain"), 1)
        self._overlay = self.create_publisher(Image, "terrain/overlay", 1)
        self._watch("image", self._on_image)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1 / settings.camera_rate, self._take_image, clock=steady)

    def _start_cloud(self) -> None:
        settings = self.settings
        self._clouds = CloudReader(settings)
        self._context = {
            name: self.create_publisher(Float64, f"context/{name}", 1) for name in settings.geometry
        }
        self._watch("points", self._on_cloud)
        poses = self._clouds.poses
        self._odometry = self._listen("odom", "nav_msgs/msg/Odometry", poses.add_odometry)
        self._imu = self._listen("imu", "sensor_msgs/msg/Imu", poses.add_imu)

    def _listen(self, role: str, kind: str, handle: Handler) -> MatchingSubscription:
        subscription = MatchingSubscription(
            self, (kind,), self.settings.topic(role), handle, batched=True, depth=_POSES_A_TICK
        )
        self._inputs.append(subscription)
        return subscription

    def _watch(self, role: str, handle: Callable[[Any, float], str]) -> None:
        self._sensors[role] = _Sensor(self, role, handle)
        self._inputs.append(self._sensors[role].subscription)

    def _take_image(self) -> None:
        if self.active:
            self._sensors["image"].read()

    def _on_image(self, message: Any, arrival: float) -> str:
        terrains, started = self.settings.terrains, time.monotonic()
        try:
            frame = self._camera.read(message)
        except DroGaitError as error:
            self._terrain.publish(Float32MultiArray(data=[0.0] * len(terrains)))
            return str(error)
        self._terrain.publish(Float32MultiArray(data=frame.fractions))
        self._values["frame_ms"] = round(1000 * (time.monotonic() - started))
        for name, share in zip(terrains, frame.fractions, strict=True):
            self._values[f"terrain/{name}"] = round(share, 2)
        if self._overlay.get_subscription_count():
            picture = self._camera.overlay(frame)
            overlay = Image(header=message.header, encoding="rgb8", step=3 * picture.width)
            overlay.width, overlay.height = picture.size
            overlay.data = array("B", picture.tobytes())
            self._overlay.publish(overlay)
        unknown = fault(frame.fractions, len(terrains))
        return "much of the ground ahead resembles no class" if unknown else ""

    def _on_cloud(self, message: Any, arrival: float) -> str:
        try:
            geometry, problem = self._clouds.read(message, arrival), ""
        except DroGaitError as error:
            geometry, problem = UNKNOWN, str(error)
        for name, publisher in self._context.items():
            publisher.publish(Float64(data=getattr(geometry, name)))
        self._values |= {name: round(value, 3) for name, value in geometry._asdict().items()}
        return problem
