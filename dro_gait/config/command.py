"""The settings that send a gait to a robot in the robot's own terms."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dro_gait.config import values
from dro_gait.config.group import setting, table_of
from dro_gait.config.robot import GaitSettings


@dataclass(frozen=True, kw_only=True)
class CommandSettings(GaitSettings):
    """The topic or service that switches gaits, and the message for each gait."""

    command_topic: str = setting(
        "", values.optional(values.topic), "Topic that switches the robot's gait"
    )
    command_service: str = setting("", values.optional(values.topic), "Or the service that does")
    command_type: str = setting("", values.text, "Its type, such as spot_msgs/srv/SetLocomotion")
    command_payloads: Mapping[str, Any] = table_of("A field of the message that starts a gait")
    command_success: str = setting("", values.text, "Field of the response that is true on success")
    command_controller_manager: str = setting(
        "", values.optional(values.topic), "Or ros2_control's node, with a controller for each gait"
    )
    command_timeout: float = setting(1.0, values.number(0.1), "For a switch to take effect (s)")
    command_retries: int = setting(2, values.count, "Further attempts at an unanswered switch")

    @property
    def commands_robot(self) -> bool:
        """Whether gaits are sent in the robot's own terms, as well as on `gait`."""
        return bool(self.command_type or self.command_controller_manager)

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        targets = [name for name in (self.command_topic, self.command_service) if name]
        by_message = targets or self.command_type or self.command_payloads
        if self.commands_robot and not self.gaits:
            yield "commanding a robot needs `gaits` and `safe_gait`: set both"
        if not by_message:
            return
        if self.command_controller_manager:
            yield "`command.controller_manager` needs no topic, service, type or payloads"
        if len(targets) != 1 or not self.command_type:
            yield "`command` needs a `type`, and either a `topic` or a `service`"
        if self.command_topic and self.command_success:
            yield "`command.success` is a field of a service's response, and a topic has none"
        given = {key.partition(".")[0] for key in self.command_payloads}
        for gait in sorted(given ^ set(self.gaits)):
            yield f"{gait!r} must be in both `gaits` and `command.payloads`"
