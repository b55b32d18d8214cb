"""Sends the selector's gait to a robot, in the robot's own terms."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node

from dro_gait.config.command import CommandSettings
from dro_gait.errors import DroGaitError
from dro_gait.nodes.interfaces import build, locate, resolve
from dro_gait.serving.commander import Attempt, Commander

_LONGEST_REFUSAL = 200
"""The characters of a driver's message that are kept, so that the error stays one short line."""


class Link:
    """A way to a robot's driver, along which a `Commander`'s attempts are sent."""

    name: str
    """The topic, the service or the node that is commanded."""

    def __init__(self, settings: CommandSettings, on_answer: Callable[[], None]) -> None:
        self.commander = Commander(settings)
        self._on_answer = on_answer
        self._listeners = 0

    @property
    def connected(self) -> bool:
        """Whether anything listened at the last `check_connection`."""
        return self._listeners > 0

    def check_connection(self) -> None:
        """Looks for the driver. One that starts late, or starts again, is told the gait."""
        before, self._listeners = self._listeners, self._count_listeners()
        if self._listeners > before or not self._listeners:
            self.commander.start_over()

    def send(self, now: float) -> None:
        """Sends the attempt that is due, if any, and never waits for its answer."""
        if self._listeners and (attempt := self.commander.next_attempt(now)):
            self._send(attempt)

    def flush(self) -> None:
        """Waits briefly until the driver has what was sent, where no answer will say so."""

    def _count_listeners(self) -> int:
        raise NotImplementedError

    def _send(self, attempt: Attempt) -> None:
        raise NotImplementedError

    def _answer(self, attempt: Attempt, refusal: str = "") -> None:
        self.commander.answer(attempt, " ".join(refusal.split())[:_LONGEST_REFUSAL])
        self._on_answer()


class Caller:
    """A service client with one call under way at most, so that unanswered ones do not pile up."""

    def __init__(self, node: Node, kind: Any, name: str) -> None:
        self._client = node.create_client(kind, name)
        self._future: Any = None

    @property
    def ready(self) -> bool:
        """Whether the service has a server."""
        return bool(self._client.service_is_ready())

    def call(self, request: Any, on_response: Callable[[Any], None]) -> None:
        """Sends `request`, and forgets any earlier one that is still unanswered."""

        def deliver(future: Any) -> None:
            if (response := future.result()) is not None:
                on_response(response)

        if self._future and not self._future.done():
            self._client.remove_pending_request(self._future)
        self._future = self._client.call_async(request)
        self._future.add_done_callback(deliver)


class TopicLink(Link):
    """Publishes each gait's payload. A topic gives no answer, so only `gait_actual` can object."""

    def __init__(self, node: Node, settings: CommandSettings) -> None:
        super().__init__(settings, on_answer=lambda: None)
        self.name, self._payloads = settings.command_topic, payloads(settings)
        self._publisher = node.create_publisher(resolve(settings.command_type), self.name, 10)

    def flush(self) -> None:
        """Waits briefly until the driver has the last message."""
        self._publisher.wait_for_all_acked(Duration(seconds=1))

    def _count_listeners(self) -> int:
        return int(self._publisher.get_subscription_count())

    def _send(self, attempt: Attempt) -> None:
        self._publisher.publish(self._payloads[attempt.gait])
        self.commander.answer(attempt)


class ServiceLink(Link):
    """Calls a service with each gait's payload, and reads `command.success` in its response."""

    def __init__(
        self, node: Node, settings: CommandSettings, on_answer: Callable[[], None]
    ) -> None:
        super().__init__(settings, on_answer)
        self.name, self._payloads = settings.command_service, payloads(settings)
        self._success = settings.command_success
        self._caller = Caller(node, resolve(settings.command_type, "srv"), self.name)

    def _count_listeners(self) -> int:
        return self._caller.ready

    def _send(self, attempt: Attempt) -> None:
        def read(response: Any) -> None:
            succeeded = not self._success or attrgetter(self._success)(response)
            self._answer(attempt, "" if succeeded else why_refused(response))

        self._caller.call(self._payloads[attempt.gait], read)


def why_refused(response: Any) -> str:
    """Returns the `message` of a service's response, if it has one to give."""
    return str(getattr(response, "message", "")).strip() or "refused"


def payloads(settings: CommandSettings) -> dict[str, Any]:
    """Builds each gait's message, so that a mistake stops the node before the robot walks."""
    if "{previous}" in repr(settings.command_payloads):
        raise DroGaitError(
            "`{previous}` is no longer filled in, as the running gait cannot be assumed: for "
            "ros2_control, replace the block by `command: {controller_manager: controller_manager}`"
            "; for other robots, name the gaits to stop"
        )
    kind = resolve(settings.command_type, "srv" if settings.command_service else "msg")
    success = settings.command_success
    if success and locate(kind.Response(), success)[2] != "boolean":
        raise DroGaitError(f"`command.success` must name a boolean field, not {success!r}")
    fields: dict[str, dict[str, Any]] = {gait: {} for gait in settings.gaits}
    for key, value in settings.command_payloads.items():
        gait, _, path = key.partition(".")
        fields[gait][path] = value
    messages = {}
    for gait in settings.gaits:
        try:
            messages[gait] = build(kind.Request if settings.command_service else kind, fields[gait])
        except DroGaitError as error:
            raise DroGaitError(f"in `command.payloads.{gait}`, {error}") from None
    return messages
