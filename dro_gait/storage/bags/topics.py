"""Finds which of a bag's topics plays which role."""

from collections.abc import Collection, Mapping

from dro_gait.config.recording import RecordingSettings
from dro_gait.config.robot import RobotSettings
from dro_gait.errors import DroGaitError
from dro_gait.recording.topics import roles_for
from dro_gait.storage.bags.storage import Topic

_KNOWN_BY_TYPE = ("odom", "imu", "joint_states", "battery_state", "power", "image", "points")
"""For these, the only topic of the right type will do, whatever its name."""


def find_roles(
    topics: Collection[Topic], types: Mapping[str, tuple[str, ...]], settings: RobotSettings
) -> dict[str, str]:
    """Returns the topic's name for each role in `types` that the bag can fill."""
    found = {}
    for role, kinds in types.items():
        wanted = settings.topic(role)
        usable = sorted({t.name for t in topics if t.messages and t.type in kinds})
        robot = f"/{settings.robot.strip('/')}/"
        candidates = (
            [name for name in usable if name == robot + wanted]
            or [name for name in usable if name.lstrip("/") == wanted.lstrip("/")]
            or [name for name in usable if name.endswith(f"/{wanted}")]
            or [name for name in usable if name.endswith(f"/{wanted.lstrip('/')}/compressed")]
            or (usable if role in _KNOWN_BY_TYPE and role not in settings.topics else [])
        )
        if len(candidates) > 1:
            raise DroGaitError(
                f"both {' and '.join(candidates[:2])} could be `{role}`: "
                "set `robot` to one namespace, or name the topic under `topics`"
            )
        if candidates:
            found[role] = candidates[0]
    return found


def lacking(roles: Collection[str], source: str, settings: RecordingSettings) -> list[str]:
    """Returns the roles that are missing from `roles`, and without which there can be no rows."""
    ground = settings.terrain_role
    # Each entry is a role, followed by those that can stand in for it.
    needed: list[tuple[str, ...]] = [(ground, "decision")] if len(settings.terrains) > 1 else []
    needed += [("gait", "decision", "gait_actual", "outcome")]
    needed += [(f"context/{name}", "decision") for name in settings.context]
    needed += [(role,) for role in roles_for(source, settings)]
    return [options[0] for options in needed if set(options).isdisjoint(roles)]
