"""What the three nodes share: settings, the lifecycle, a steady tick and diagnostics."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.signals import SignalHandlerOptions

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.nodes.messages import status_message
from dro_gait.nodes.rclpy_compat import Unwatched, queued

TICK = 0.1
_ROS_OWN = ("qos_overrides.", "start_type_description_service")


@contextmanager
def ros_context() -> Iterator[None]:
    try:
        # rclpy's own handlers would end the context before the node has said its last word.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise DroGaitError(f"bad ROS arguments: {' '.join(str(error).split())}") from None
    try:
        yield
    finally:
        rclpy.try_shutdown()


class BaseNode(LifecycleNode):  # type: ignore[misc]
    """A mistake in the settings stops a node as it is built; `activate` sets it to work."""

    NAME: str

    def __init__(self) -> None:
        super().__init__(self.NAME)
        self.settings = self._declare_settings()
        self.active = False
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._next_report = 0.0
        # A simulator's /clock at 1 kHz would keep a third of a core busy, so it is read on demand.
        self._sim_clock = [each for each in self.subscriptions if each.topic_name == "/clock"]
        for subscription in self._sim_clock:
            # Its events too, which Fast DDS would wake for as long as a message is unread.
            for entity in (subscription, *subscription.event_handlers):
                entity.callback_group = Unwatched()
        # A steady clock, since timeouts must fire when simulated time stands still.
        self.create_timer(TICK, self._on_tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    @classmethod
    def run(cls, stop: threading.Event) -> None:
        with ros_context():
            node = cls()
            executor = SingleThreadedExecutor()
            executor.add_node(node)
            if node.settings.autostart:
                node.trigger_configure()
                node.trigger_activate()
            try:
                while not stop.is_set():
                    node.spin_once(executor)
            finally:
                node._set_active(False)
                executor.shutdown()
                node.close()
                node.destroy_node()

    def spin_once(self, executor: SingleThreadedExecutor) -> None:
        executor.spin_once()

    def activate(self) -> None:
        """Called on entering the active state."""

    def deactivate(self) -> None:
        """Called on leaving the active state, at exit too."""

    def close(self) -> None:
        """Called once at exit. `destroy_node` is not: Kilted also calls it on a half-built node."""

    def tick(self, now: float) -> None:
        """Called every TICK seconds while active, with steady time."""

    def status(self) -> tuple[bytes, str, Mapping[str, object]]:
        """The level, the summary and the values for `/diagnostics`."""
        raise NotImplementedError

    def stamp(self) -> int:
        """The ROS time, in nanoseconds."""
        for subscription in self._sim_clock:
            for message, _ in queued(subscription):
                subscription.callback(message)
        return int(self.get_clock().now().nanoseconds)

    def report(self) -> None:
        level, summary, values = self.status()
        name = f"{self.get_namespace().rstrip('/')}/{self.get_name()}"
        stamp = self.stamp()
        self._diagnostics.publish(status_message(name, stamp, values, summary, level))
        self._next_report = time.monotonic() + 1.0

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._set_active(True)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._set_active(False)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._set_active(False)

    def _set_active(self, active: bool) -> TransitionCallbackReturn:
        if active != self.active:
            self.active = active
            self.activate() if active else self.deactivate()
        return TransitionCallbackReturn.SUCCESS

    def _on_tick(self) -> None:
        if self.active:
            now = time.monotonic()
            self.tick(now)
            if now >= self._next_report:
                self.report()

    def _declare_settings(self) -> Settings:
        """Overrides are read untyped, so that `20` serves for a float and `Settings` judges all."""
        # The public way, declaring all overrides automatically, raises on an empty list.
        given = self._parameter_overrides
        settings = Settings.parse(
            {key: given[key].value for key in given if not key.startswith(_ROS_OWN)}
        )
        for key, value in settings.parameters().items():
            descriptor = ParameterDescriptor(
                description=Settings.meaning(key), read_only=True, dynamic_typing=True
            )
            shown = (list(value) or None) if isinstance(value, tuple) else value
            self.declare_parameter(key, shown, descriptor, ignore_override=True)
        return settings
