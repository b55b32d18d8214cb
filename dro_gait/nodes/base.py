"""What the nodes share: settings, the lifecycle, a steady tick and diagnostics."""

import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNodeMixin, LifecycleState, TransitionCallbackReturn
from rclpy.signals import SignalHandlerOptions

from dro_gait.config import Settings
from dro_gait.errors import EXPECTED, DroGaitError, describe
from dro_gait.files import full_path, make_writable_folder, ros_home
from dro_gait.nodes.claim import Claim
from dro_gait.nodes.messages import status_message
from dro_gait.nodes.rclpy_compat import OverridesNode, queued, unwatch

TICK = 0.1
"""Seconds between ticks. It is the least `terrain_timeout`, and the period of the heartbeat."""
_LAST_WORDS = 2.0
"""The longest that an exit waits for an answer (s), well within launch's 5 s until SIGTERM."""

Status = tuple[bytes, str, Mapping[str, object]]
"""The level, the summary and the values of a node's entry on `/diagnostics`."""


@contextmanager
def ros_context() -> Iterator[None]:
    """Initialises rclpy from the command line, and shuts it down afterwards."""
    try:
        # rclpy's own handlers would end the context before the node has said its last word.
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        # rclpy's message hides the cause when it cannot make its log folder.
        make_writable_folder(full_path(os.environ.get("ROS_LOG_DIR") or ros_home() / "log"))
        raise DroGaitError(f"bad ROS arguments: {_one_line(error)}") from None
    try:
        yield
    finally:
        rclpy.try_shutdown()


class BaseNode(LifecycleNodeMixin, OverridesNode):  # type: ignore[misc]
    """A lifecycle node with validated settings, a steady tick and an entry on `/diagnostics`.

    A mistake in the settings stops a node as it is built. A subclass starts its work in `activate`.
    """

    NAME: str
    EXCLUSIVE = False
    """Whether a second node of this kind in one namespace must stand down."""

    def __init__(self) -> None:
        OverridesNode.__init__(self, self.NAME)
        LifecycleNodeMixin.__init__(self)
        self.settings = self._declare_settings()
        self.active = self.stood_down = False
        self._exit_message = ""
        self._claim = Claim(self, self.NAME) if self.EXCLUSIVE else None
        self._contested = False
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._next_report = 0.0
        # A simulator's /clock at 1 kHz would keep a third of a core busy, so it is read on demand.
        self._sim_clock = [each for each in self.subscriptions if each.topic_name == "/clock"]
        self._simulated = self.get_clock().ros_time_is_active
        for subscription in self._sim_clock:
            unwatch(subscription)
        # A steady clock, since timeouts must fire when simulated time stands still.
        self.create_timer(TICK, self._on_tick, clock=Clock(clock_type=ClockType.STEADY_TIME))

    @classmethod
    def run(cls, stop: threading.Event) -> None:
        """Builds the node and spins it until `stop` is set. Raises DroGaitError if it failed."""
        with ros_context():
            cls().spin(stop)

    def spin(self, stop: threading.Event) -> None:
        """Handles messages until `stop` is set or the node fails, and then destroys the node."""
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        if self.settings.autostart:
            self.trigger_configure()
            self.trigger_activate()
        try:
            while not (stop.is_set() or self._exit_message):
                executor.spin_once()
        finally:
            self._set_active(False)
            deadline = time.monotonic() + _LAST_WORDS
            while self.awaits_answer() and time.monotonic() < deadline:
                executor.spin_once()
            executor.shutdown()
            try:
                self.close()
            finally:
                self.destroy_node()
        if self._exit_message:
            raise DroGaitError(self._exit_message)

    def fail(self, message: str) -> None:
        """Ends the node in good order, with `message` as its last line and exit status 1.

        Any hook may call this, `deactivate` and `close` included.
        """
        self._exit_message = "; ".join(filter(None, (self._exit_message, message)))

    def activate(self) -> None:
        """Starts the work on entering the active state. An exception here ends the node."""

    def deactivate(self) -> None:
        """Stops the work on leaving the active state, and at exit."""

    def awaits_answer(self) -> bool:
        """Returns whether the exit should wait a little for something that `deactivate` sent."""
        return False

    def rival_left(self) -> None:
        """Undoes what a second node of this kind may have done before it stood down."""

    def close(self) -> None:
        """Frees resources at exit. Kilted also calls `destroy_node` on a half-built node."""

    def tick(self, now: float) -> None:
        """Does the periodic work, every TICK seconds while active. `now` is on a steady clock."""

    def status(self) -> Status:
        """Returns the level, the summary and the values for `/diagnostics`."""
        raise NotImplementedError

    def stamp(self) -> int:
        """Returns the ROS time, in nanoseconds."""
        if not self._simulated:
            return time.time_ns()  # The same clock, without the objects that rclpy builds for it.
        for subscription in self._sim_clock:
            for message, _ in queued(subscription):
                subscription.callback(message)
        return int(self.get_clock().now().nanoseconds)

    def report(self) -> None:
        """Publishes the node's status on `/diagnostics` now."""
        level, summary, values = self.status()
        name = f"{self.get_namespace().rstrip('/')}/{self.get_name()}"
        stamp = self.stamp()
        self._diagnostics.publish(status_message(name, stamp, values, summary, level))
        self._next_report = time.monotonic() + 1.0

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Handles the lifecycle's activate transition."""
        return self._transition(active=True)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Handles the lifecycle's deactivate transition."""
        return self._transition(active=False)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        """Handles the lifecycle's shutdown transition."""
        return self._transition(active=False)

    def _transition(self, *, active: bool) -> TransitionCallbackReturn:
        try:
            if active and self._claim and not self._claim.acquire():
                self._stand_down()
            else:
                self._set_active(active)
        except Exception as error:  # rclpy would swallow it, and leave the node alive and silent.
            self.active = False
            cause = describe(error) if isinstance(error, EXPECTED) else _one_line(error)
            self.fail(f"could not {'activate' if active else 'deactivate'}: {cause}")
        if self._exit_message:
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _set_active(self, active: bool) -> None:
        if active != self.active:
            self.active = active
            self.activate() if active else self.deactivate()
            if self._claim and not active:
                self._claim.release()

    def _stand_down(self) -> None:
        # Without `deactivate`, whose last command or row would disturb the other node's work.
        self.active, self.stood_down = False, True
        self.fail(
            f"another {self.NAME} is running in the namespace {self.get_namespace()}, so this one "
            "stands down: stop that one first, or give each robot its own namespace"
        )

    def _on_tick(self) -> None:
        self._simulated = self.get_clock().ros_time_is_active
        if self._claim:
            self._defend(self._claim)
        if self.active:
            now = time.monotonic()
            self.tick(now)
            if now >= self._next_report:
                self.report()

    def _defend(self, claim: Claim) -> None:
        claim.listen()
        if not self.active:
            return
        claim.renew()
        if claim.lost:
            self._stand_down()
        elif self._contested and not claim.contested:
            self.rival_left()
        self._contested = claim.contested

    def _declare_settings(self) -> Settings:
        """Parses the overrides untyped, so that `20` serves for a float, and declares each key."""
        settings = Settings.parse(self.take_overrides())
        for key, value in settings.parameters().items():
            descriptor = ParameterDescriptor(
                description=Settings.meaning(key), read_only=True, dynamic_typing=True
            )
            shown = (list(value) or None) if isinstance(value, tuple) else value
            self.declare_parameter(key, shown, descriptor, ignore_override=True)
        return settings


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split()) or type(error).__name__
