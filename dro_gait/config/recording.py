"""The settings that turn a robot's streams into segments."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dro_gait.config import values
from dro_gait.config.cost import CostSettings
from dro_gait.config.group import Group, one_of, setting, table_of
from dro_gait.config.perception import LabelSettings
from dro_gait.config.robot import GaitSettings


@dataclass(frozen=True, kw_only=True)
class TiltSettings(Group):
    """Where the body's orientation is read, and how its sensor is mounted."""

    imu_up: tuple[float, ...] = setting(
        (0.0, 0.0, 1.0),
        values.vector(3, values.number()),
        "Up, in the frame of a level robot's IMU",
    )
    tilt_type: str = setting("", values.text, "Message type of `imu`, if not sensor_msgs/Imu")
    tilt_field: str = setting("", values.text, "Its field that holds the orientation")
    tilt_order: str = one_of(("xyzw", "wxyz", "rpy"), "The order of that field's numbers")
    tilt_acceleration: str = setting("", values.text, "Its accelerometer's field, if any (m/s²)")

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        if not any(self.imu_up):
            yield "`imu_up` must be a direction, such as [0, 0, 1]"
        if bool(self.tilt_type) != bool(self.tilt_field):
            yield "tilt from another type of message needs both `tilt.type` and `tilt.field`"


@dataclass(frozen=True, kw_only=True)
class EnergySettings(Group):
    """Where power is read, and what is added to it."""

    energy_source: str = one_of(("joints", "battery", "fields"), "Where power is read")
    energy_joints: tuple[str, ...] = setting(
        (), values.names(0, 256), "The joints that count; if empty, all"
    )
    energy_copper_loss: float = setting(
        0.0, values.amount, "Heat of a joint's motor (W per (N m)²)"
    )
    energy_idle: float = setting(0.0, values.amount, "Power that the source does not show (W)")
    energy_type: str = setting("", values.text, "Message type of the `power` topic")
    energy_fields: tuple[str, ...] = setting(
        (), values.names(0, 2), "Fields of `power` whose product it is"
    )
    energy_scale: float = setting(
        1.0, values.number(), "Multiplies the power read; may be negative"
    )
    joints_type: str = setting("", values.text, "Message type of `joint_states`, if not JointState")
    joints_effort: str = setting("", values.text, "Its field with the joints' efforts")
    joints_velocity: str = setting("", values.text, "Its field with their velocities")
    joints_position: str = setting("", values.text, "Its field with their positions")

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        if self.energy_source == "fields" and not (self.energy_type and self.energy_fields):
            yield "energy from `fields` needs `energy.type` and `energy.fields`"
        needed = self.joints_type, self.joints_effort, self.joints_velocity or self.joints_position
        if any(needed) and not all(needed):
            yield (
                "joints from another type of message need `joints.type`, `joints.effort`, "
                "and `joints.velocity` or `joints.position`"
            )


@dataclass(frozen=True, kw_only=True)
class GaitActualSettings(GaitSettings):
    """How the gait that really runs is read from a robot's own message."""

    gait_actual_type: str = setting("", values.text, "Message type of `gait_actual`, if not String")
    gait_actual_field: str = setting("data", values.name, "Its field that tells the gait")
    gait_actual_values: Mapping[str, Any] = table_of("The values of that field that mean a gait")

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        yield from self.unlisted("gait_actual.values", self.gait_actual_values)


@dataclass(frozen=True, kw_only=True)
class RecordingSettings(
    CostSettings, LabelSettings, TiltSettings, EnergySettings, GaitActualSettings
):
    """Where outcomes come from, and how telemetry is cut into segments."""

    source: str = one_of(("auto", "outcome", "cost", "telemetry"), "Where outcomes come from")
    look_ahead: float = setting(0.0, values.amount, "How far ahead the observed terrain lies (m)")
    transition_time: float = setting(
        0.5, values.amount, "After a switch, left out of the energy (s)"
    )
    stuck_time: float = setting(
        3.0, values.number(2), "Of effort without progress, until stuck (s)"
    )
    stuck_without_cmd_vel: bool = setting(
        False, values.switch, "With no `cmd_vel`, take stepping legs for effort"
    )
