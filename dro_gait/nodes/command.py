"""Sends the selector's gait to a robot, in the robot's own terms."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any

from rclpy.node import Node

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.nodes.interfaces import build, locate, resolve
from dro_gait.serving.commander import Attempt, Commander

_PREVIOUS = "{previous}"


class Payloads:
    """Built once to check them, so that a mistake stops the node before the robot walks."""

    def __init__(self, settings: Settings) -> None:
        self.type = resolve(settings.command_type, "srv" if settings.command_service else "msg")
        self._kind = self.type.Request if settings.command_service else self.type
        self._fields: dict[str, dict[str, Any]] = {gait: {} for gait in settings.gaits}
        for key, value in settings.command_payloads.items():
            gait, _, path = key.partition(".")
            self._fields[gait][path] = value
        for gait in settings.gaits:
            try:
                self.message(Attempt(gait, ""))
            except DroGaitError as error:
                raise DroGaitError(f"in `command.payloads.{gait}`, {error}") from None
        success = settings.command_success
        if success and locate(self.type.Response(), success)[2] != "boolean":
            raise DroGaitError(f"`command.success` must name a boolean field, not {success!r}")

    def message(self, attempt: Attempt) -> Any:
        """None if the payload names the previous gait, and that is the same one."""
        fields = self._fields[attempt.gait]
        if attempt.gait == attempt.previous and _PREVIOUS in repr(fields):
            return None
        return build(self._kind, {k: _filled(v, attempt.previous) for k, v in fields.items()})


class Link:
    def __init__(self, node: Node, settings: Settings, on_answer: Callable[[], None]) -> None:
        self.commander = Commander(settings)
        self.name = settings.command_service or settings.command_topic
        self.connected = False
        self._payloads, self._success = Payloads(settings), settings.command_success
        self._on_answer = on_answer
        self._client: Any = None
        self._publisher: Any = None
        self._future: Any = None
        if settings.command_service:
            self._client = node.create_client(self._payloads.type, self.name)
        else:
            self._publisher = node.create_publisher(self._payloads.type, self.name, 10)

    def check_connection(self) -> None:
        """A driver that starts late, or starts again, is told the gait."""
        was, client = self.connected, self._client
        self.connected = bool(
            client.service_is_ready() if client else self._publisher.get_subscription_count()
        )
        if self.connected != was:
            self.commander.start_over()

    def send(self, now: float) -> None:
        """Never waits."""
        if not (self.connected and (attempt := self.commander.next_attempt(now))):
            return
        message = self._payloads.message(attempt)
        if message is not None and self._client:
            if self._future and not self._future.done():
                self._client.remove_pending_request(self._future)
            self._future = self._client.call_async(message)
            self._future.add_done_callback(lambda future: self._answered(attempt, future.result()))
            return
        if message is not None:
            self._publisher.publish(message)
        self.commander.answer(attempt)

    def _answered(self, attempt: Attempt, response: Any) -> None:
        if response is not None:
            refused = self._success and not attrgetter(self._success)(response)
            why = str(getattr(response, "message", ""))[:200] or "refused"
            self.commander.answer(attempt, why if refused else "")
            self._on_answer()


def _filled(value: Any, previous: str) -> Any:
    if isinstance(value, list | tuple):
        return [_filled(item, previous) for item in value]
    return value.replace(_PREVIOUS, previous) if isinstance(value, str) else value
