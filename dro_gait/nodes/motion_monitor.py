"""What the selector needs to know of the robot's motion: its speed, its segments and its falls."""

import contextlib
import math
import time
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from std_msgs.msg import Float64

from dro_gait.config import Settings
from dro_gait.nodes.interfaces import resolve
from dro_gait.nodes.messages import best_effort
from dro_gait.recording.join import holds_fall
from dro_gait.recording.messages import read_outcome
from dro_gait.recording.motion import FallDetector, Odometer, Pose, TiltEstimator, tilt_of
from dro_gait.recording.problems import DroppedError
from dro_gait.serving.selector import Selector


class MotionMonitor:
    """Subscribes only to what the settings need, since each fast topic costs the selector time."""

    def __init__(self, node: Node, settings: Settings, selector: Selector) -> None:
        self._settings, self._selector = settings, selector
        self._odometer, self._tilt_estimator = (
            Odometer(settings.segment_length),
            TiltEstimator(settings.imu_up),
        )
        self._fall_detector = FallDetector(settings.limits["tilt"].limit)
        self._tilt = math.nan
        wanted = {"outcome": (DiagnosticArray, self._on_outcome), "cost": (Float64, self._on_cost)}
        if selector.explore_rate:
            wanted["imu"] = resolve("sensor_msgs/Imu"), self._on_imu
        if selector.needs_odometry:
            wanted["odom"] = resolve("nav_msgs/Odometry"), self._on_odometry
        for role, (kind, callback) in wanted.items():
            node.create_subscription(kind, settings.topic(role), callback, best_effort(5))

    def _on_outcome(self, message: DiagnosticArray) -> None:
        with contextlib.suppress(DroppedError):
            self._on_report(read_outcome(message, 0.0, self._settings).outcomes)

    def _on_cost(self, message: Float64) -> None:
        with contextlib.suppress(DroppedError):
            self._on_report({"cost": message.data})

    def _on_report(self, outcomes: Any) -> None:
        self._selector.end_segment()
        self._selector.hear_fall(holds_fall(outcomes, self._settings) or self._fall_detector.fallen)

    def _on_imu(self, message: Any) -> None:
        self._tilt = tilt_of(self._tilt_estimator.uprightness(message))
        if self._fall_detector.update(self._tilt, moved=False):
            self._selector.hear_fall(True)

    def _on_odometry(self, message: Any) -> None:
        velocity, pose = message.twist.twist.linear, Pose.of(0.0, message)
        finite = math.isfinite(sum(pose.position) + pose.heading)
        moved = self._odometer.advance(pose) if finite else 0.0
        self._selector.hear_motion(moved, math.hypot(velocity.x, velocity.y), time.monotonic())
        if moved and self._fall_detector.fallen:
            self._fall_detector.update(self._tilt, moved=True)
            self._selector.hear_fall(self._fall_detector.fallen)
