"""The settings of the speed limit that the selector gives a planner such as Nav2."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dro_gait.config import values
from dro_gait.config.group import setting, table_of
from dro_gait.config.robot import GaitSettings

_moving = values.number(0.01)
"""Parses a limit. Nav2 reads 0 as no limit at all, the opposite of what it seems to say."""


@dataclass(frozen=True, kw_only=True)
class SpeedSettings(GaitSettings):
    """The speed limit of each gait and of dangerous ground, and the message that carries it."""

    speed_limits: Mapping[str, float] = table_of("The speed limit of a gait (m/s)")
    speed_over_fall_limit: float = setting(
        0.0, values.amount, "Speed limit where no gait is under the fall limit (m/s); 0 is none"
    )
    speed_topic: str = setting("speed_limit", values.topic, "Topic of the speed limit")
    speed_type: str = setting("nav2_msgs/msg/SpeedLimit", values.text, "Its type")
    speed_field: str = setting("speed_limit", values.text, "The field that takes the limit")

    def normalised(self) -> dict[str, Any]:
        """Returns the values that replace fields once every field is parsed."""
        given = self.speed_limits.items()
        limits = {gait: values.checked(f"speed.limits.{gait}", _moving, v) for gait, v in given}
        return super().normalised() | {"speed_limits": limits}

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        if self.speed_limits and not self.gaits:
            yield "`speed.limits` needs `gaits`, to check its names against"
        yield from self.unlisted("speed.limits", self.speed_limits)
