"""The topics that a recorder reads: their types, their handlers, and which of them it needs."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from dro_gait.config.recording import EnergySettings
from dro_gait.config.robot import RobotSettings
from dro_gait.recording import power

Handler = Callable[[Any, float], None]
"""Takes a message, and its time of arrival in seconds."""


class Input(NamedTuple):
    """The message types that a topic may have, and the function that takes its messages."""

    types: tuple[str, ...]
    handle: Handler


def chained(handlers: list[Handler]) -> Handler:
    """Returns one handler that calls each of `handlers`."""
    if len(handlers) == 1:
        return handlers[0]

    def handle(message: Any, arrival: float) -> None:
        for handler in handlers:
            handler(message, arrival)

    return handle


def by_topic(inputs: Mapping[str, Input], settings: RobotSettings) -> dict[str, Input]:
    """Merges the roles that share a topic under the first, so that it is decoded only once."""
    roles: dict[Any, list[str]] = {}
    for role, entry in inputs.items():
        roles.setdefault((settings.topic(role), entry.types), []).append(role)
    return {
        shared[0]: Input(types, chained([inputs[role].handle for role in shared]))
        for (_, types), shared in roles.items()
    }


def roles_for(source: str, settings: EnergySettings) -> list[str]:
    """Returns the topics that `source` needs. `imu` is not one, since odometry may give tilt."""
    return ["odom", power.ROLES[settings.energy_source]] if source == "telemetry" else [source]
