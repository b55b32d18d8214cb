"""simulator_node: the Gazebo quadruped as a robot on ROS. It ends at the end of its course."""

import threading
import time
from contextlib import ExitStack, closing

from rclpy.executors import SingleThreadedExecutor
from rclpy.time import Time
from std_msgs.msg import String

from dro_gait.config import Settings, spelled_as
from dro_gait.nodes.base import ros_context
from dro_gait.nodes.interfaces import resolve
from dro_gait.nodes.messages import LATCHED, LOSSLESS
from dro_gait.nodes.rclpy_compat import OverridesNode
from dro_gait.nodes.subscription import MatchingSubscription
from dro_gait.sim.gaits import GAITS, SAFE_GAIT
from dro_gait.sim.gazebo import window
from dro_gait.sim.physics import SAMPLING
from dro_gait.sim.robot import TYPES, Robot, parameters_of
from dro_gait.sim.scene import Scene

_DISCOVERY = 1.0
"""Seconds between the first gait and the first step, for other nodes to find the robot."""


class SimulatorNode(OverridesNode):
    """Publishes the robot's sensors and the clock, and walks in the gait that `gait` names."""

    def __init__(self) -> None:
        super().__init__("simulator_node")
        given = self.take_overrides()
        self._scene = scene = Scene.parse({key: given.pop(key, None) for key in Scene.meanings()})
        course = scene.course()
        settings = Settings.parse(parameters_of(course.shift, given))
        self._robot = Robot(course, SAFE_GAIT, settings, scenery="" if scene.gui else None)
        self._types = {topic: resolve(name) for topic, name in TYPES.items()}
        self._sensors = {t: self.create_publisher(k, t, LOSSLESS) for t, k in self._types.items()}
        self._ticks = self.create_publisher(resolve("rosgraph_msgs/Clock"), "/clock", 10)
        self._actual = self.create_publisher(String, "gait_actual", LATCHED)
        self._subscription = MatchingSubscription(
            self, ("std_msgs/msg/String",), "gait", self._on_gait, latched=True
        )
        self._announced = ""

    @classmethod
    def run(cls, stop: threading.Event) -> None:
        """Builds the node, and walks until the course ends or `stop` is set."""
        with ros_context():
            cls().spin(stop)

    def spin(self, stop: threading.Event) -> None:
        """Walks until the course ends or `stop` is set, and then destroys the node."""
        with ExitStack() as stack:
            stack.callback(self.destroy_node)
            stack.enter_context(closing(self._robot))
            if self._scene.gui:
                stack.enter_context(window())
            executor = SingleThreadedExecutor()
            executor.add_node(self)
            self._walk(executor, stop)

    def _walk(self, executor: SingleThreadedExecutor, stop: threading.Event) -> None:
        robot, say = self._robot, self.get_logger().info
        say(f"Waiting for a gait, to walk {robot.course.length:.1f} m")
        while not (self._announced or stop.is_set()):
            self._subscription.match()
            executor.spin_once(timeout_sec=0.1)
        due = time.monotonic() + _DISCOVERY
        while not (robot.finished or stop.is_set()):
            executor.spin_once(timeout_sec=max(0.0, due - time.monotonic()))
            if (now := time.monotonic()) >= due:
                # Time that is lost stays lost: catching up would leave the selector behind.
                due = max(due + SAMPLING / self._scene.speed, now)
                self._step()
        say(f"Walked {robot.x:.1f} m in {robot.time:.1f} s")

    def _step(self) -> None:
        for sample in self._robot.walk(SAMPLING):
            self._ticks.publish(self._ticks.msg_type(clock=Time(seconds=sample.time).to_msg()))
            for topic, message in self._robot.messages(sample, lambda topic: self._types[topic]()):
                self._sensors[topic].publish(message)

    def _on_gait(self, message: String, _: float) -> None:
        if not (gait := spelled_as(message.data, tuple(GAITS))):
            known = ", ".join(GAITS)
            self.get_logger().warning(f"{message.data!r} is not one of {known}", once=True)
        elif gait != self._announced:
            self._robot.switch(gait)
            self._announced = gait
            self._actual.publish(String(data=gait))
            self.get_logger().info(f"At {max(0.0, self._robot.x):.1f} m: {gait}")
