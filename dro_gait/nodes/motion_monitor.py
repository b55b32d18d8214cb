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
from dro_gait.recording.join import DroppedError, holds_fall
from dro_gait.recording.messages import read_outcome
from dro_gait.recording.motion import FallDetector, Odometer, Pose, TiltEstimator, tilt_of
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
        self._tilt, self._segment_end = math.nan, (0, 0.0)
        self._robot_reports = False
        wanted = {"outcome": (DiagnosticArray, self._on_outcome), "cost": (Float64, self._on_cost)}
        if selector.explorer.rate:
            wanted["imu"] = resolve("sensor_msgs/Imu"), self._on_imu
        if selector.explorer.rate or selector.constraints.needs_speed:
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
        self._robot_reports = True
        self._selector.end_segment()
        self._selector.explorer.paused = (
            holds_fall(outcomes, self._settings) or self._fall_detector.fallen
        )

    def _on_imu(self, message: Any) -> None:
        self._tilt = tilt_of(self._tilt_estimator.uprightness(message))
        if self._fall_detector.update(self._tilt, moved=False):
            self._selector.explorer.paused = True

    def _on_odometry(self, message: Any) -> None:
        selector, odometer, velocity = self._selector, self._odometer, message.twist.twist.linear
        selector.hear_speed(math.hypot(velocity.x, velocity.y), time.monotonic())
        pose = Pose.of(0.0, message)
        if not (math.isfinite(sum(pose.position) + pose.heading) and odometer.advance(pose)):
            return
        if self._fall_detector.fallen:
            self._fall_detector.update(self._tilt, moved=True)
            selector.explorer.paused = self._fall_detector.fallen
            if not self._fall_detector.fallen:
                selector.end_segment()
        if self._segment_end[0] != selector.segment:
            self._segment_end = selector.segment, odometer.total + self._settings.segment_length
            selector.explorer.hold = math.inf
        elif odometer.total >= self._segment_end[1] and not self._robot_reports:
            selector.end_segment()
