"""`terrain_node`: publishes terrain fractions from a camera, and context from a point cloud."""

import math
import time
from array import array
from collections.abc import Callable
from dataclasses import dataclass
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
from dro_gait.terrain.fractions import fault

_POSES_A_TICK = 100
"""The newest odometry that is read at each tick: all of it, up to 1 kHz."""
_MATCH_EVERY = 0.5
"""Seconds between looks at the publishers' types and QoS."""


@dataclass
class _Sensor:
    """What `/diagnostics` says of one sensor."""

    last_read: float = -math.inf
    problem: str = ""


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
        self._inputs: dict[str, MatchingSubscription] = {}
        self._sensors: dict[str, _Sensor] = {}
        self._values: dict[str, object] = {}
        self._next_match = 0.0
        if settings.camera_model:
            self._start_camera()
        if settings.geometry:
            self._start_cloud()

    def tick(self, now: float) -> None:
        """Follows the publishers, and measures the newest cloud."""
        if now >= self._next_match:
            self._next_match = now + _MATCH_EVERY
            for subscription in self._inputs.values():
                subscription.match()
        if "points" in self._inputs:
            self._inputs["odom"].drain()
            if self._clouds.poses.needs_imu:
                self._inputs["imu"].drain()
            self._inputs["points"].drain()

    def status(self) -> Status:
        """Returns the last readings, with a warning if a sensor is silent or its ground unknown."""
        stale, problems = time.monotonic() - self.settings.terrain_timeout, []
        for role, sensor in self._sensors.items():
            if sensor.last_read < stale:
                problems.append(f"nothing on {self.resolve_topic_name(self.settings.topic(role))}")
            elif sensor.problem:
                problems.append(sensor.problem)
        level = DiagnosticStatus.WARN if problems else DiagnosticStatus.OK
        return level, "; ".join(problems) or "publishing", self._values

    def _start_camera(self) -> None:
        # Imported here, so that a robot with only a lidar never loads torch.
        import torch

        from dro_gait.perception.camera import CameraReader

        settings = self.settings
        if settings.camera_threads:
            torch.set_num_threads(settings.camera_threads)
        self._camera = CameraReader(settings)
        self._values["device"] = self._camera.classifier.backbone.device
        self._terrain = self.create_publisher(Float32MultiArray, settings.topic("terrain"), 1)
        self._overlay = self.create_publisher(Image, "terrain/overlay", 1)
        self._watch("image", self._on_image)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1 / settings.camera_rate, self._take_image, clock=steady)

    def _start_cloud(self) -> None:
        settings = self.settings
        self._clouds = CloudReader(settings, settings.imu_up)
        self._context = {
            name: self.create_publisher(Float64, f"context/{name}", 1) for name in settings.geometry
        }
        self._watch("points", self._on_cloud)
        poses = self._clouds.poses
        self._listen("odom", ("nav_msgs/msg/Odometry",), poses.add_odometry, _POSES_A_TICK)
        self._listen("imu", ("sensor_msgs/msg/Imu",), poses.add_imu, _POSES_A_TICK)

    def _listen(
        self, role: str, types: tuple[str, ...], handle: Callable[[Any, float], None], depth: int
    ) -> None:
        self._inputs[role] = MatchingSubscription(
            self, types, self.settings.topic(role), handle, batched=True, depth=depth
        )

    def _watch(self, role: str, handle: Callable[[Any, float], str]) -> None:
        """Subscribes to a sensor with room for one message. `handle` returns what is wrong."""
        sensor = self._sensors[role] = _Sensor()

        def receive(message: Any, arrival: float) -> None:
            # What waited through a stall, or while the node was inactive, shows ground long past.
            if time.time() - arrival < self.settings.terrain_timeout:
                sensor.problem, sensor.last_read = handle(message, arrival), time.monotonic()
                if sensor.problem:
                    self.get_logger().warning(sensor.problem, throttle_duration_sec=10)

        self._listen(role, SENSOR_TYPES[role], receive, depth=1)

    def _take_image(self) -> None:
        if self.active:
            self._inputs["image"].drain()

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
