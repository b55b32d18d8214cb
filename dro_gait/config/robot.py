"""The settings that describe a robot: what it observes, its gaits and its topics."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dro_gait.config import values
from dro_gait.config.group import Group, setting, table_of

MAX_TERRAINS = 12
MAX_GAITS = 32
MAX_CONTEXT = 4
ROBOT_TOPICS = (
    *("terrain", "labels", "image", "points", "gait_actual", "outcome", "cost"),
    *("joint_states", "battery_state", "power", "imu", "odom", "cmd_vel"),
)
"""What a robot may publish, and `topics` may rename."""
gait_names = values.names(0, MAX_GAITS)


@dataclass(frozen=True, kw_only=True)
class ObservationSettings(Group):
    """The terrain classes and the further numbers on which the choice of gait depends."""

    terrains: tuple[str, ...] = setting(
        ("sand", "gravel", "mud", "rock"),
        values.names(0, MAX_TERRAINS),
        "Terrain classes, in the order of the `terrain` topic",
    )
    context: tuple[str, ...] = setting(
        (), values.names(0, MAX_CONTEXT), "Numbers that the choice depends on"
    )
    terrain_timeout: float = setting(1.0, values.number(0.1), "Silence until terrain is stale (s)")

    @property
    def observed(self) -> tuple[str, ...]:
        """The columns of an observation: the classes, then the context."""
        return (*self.terrains, *self.context)

    def normalised(self) -> dict[str, Any]:
        """Gives a robot with no classes a single one, of which all ground consists."""
        return super().normalised() | {"terrains": self.terrains or ("ground",)}

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        if len(self.terrains) < 2 and not self.context:
            yield f"`terrains` needs 2 to {MAX_TERRAINS} classes, unless `context` is set"
        for name in self.context:
            if not (name.isascii() and name.isidentifier()) or name != name.lower():
                yield f"`context` names topics, so write {name!r} like `payload_kg`"


@dataclass(frozen=True, kw_only=True)
class GaitSettings(Group):
    """The gaits that a robot has, and the one that it falls back on."""

    gaits: tuple[str, ...] = setting(
        (), gait_names, "The robot's gaits; if empty, those of the data or policy"
    )
    safe_gait: str = setting(
        "crawl", values.name, "Served whenever no better answer can be trusted"
    )

    def unlisted(self, key: str, named: Iterable[str]) -> Iterator[str]:
        """Yields a message for each gait that the setting `key` names and `gaits` lacks."""
        for gait in named:
            if self.gaits and gait not in self.gaits:
                yield f"`{key}` names {gait!r}: add it to `gaits`, or change `{key}`"

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        yield from self.unlisted("safe_gait", [self.safe_gait])


@dataclass(frozen=True, kw_only=True)
class RobotSettings(GaitSettings, ObservationSettings):
    """All that identifies a robot and the rows that it logs."""

    robot: str = setting("", values.text, "Name stored with each run; if empty, the namespace")
    mass: float = setting(12.0, values.number(1e-3), "Mass of the robot, with its load (kg)")
    segment_length: float = setting(
        1.6, values.number(1e-3), "Distance that one row stands for (m)"
    )
    topics: Mapping[str, str] = table_of("The name of a topic that the robot publishes")

    def topic(self, role: str) -> str:
        """Returns the name under which the robot publishes `role`."""
        return self.topics.get(role, role)

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        for role, name in self.topics.items():
            values.checked("topics", values.choice(ROBOT_TOPICS), role)
            values.checked(f"topics.{role}", values.topic, name)
