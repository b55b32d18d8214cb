"""The settings that turn a robot's streams into segments."""

from collections.abc import Iterator
from dataclasses import dataclass

from dro_gait.config import values
from dro_gait.config.cost import CostSettings
from dro_gait.config.group import one_of, setting
from dro_gait.config.perception import LabelSettings


@dataclass(frozen=True, kw_only=True)
class RecordingSettings(CostSettings, LabelSettings):
    """Where outcomes come from, and how energy, tilt and getting stuck are measured."""

    source: str = one_of(("auto", "outcome", "cost", "telemetry"), "Where outcomes come from")
    look_ahead: float = setting(0.0, values.amount, "How far ahead the observed terrain lies (m)")
    imu_up: tuple[float, ...] = setting(
        (0.0, 0.0, 1.0),
        values.vector(3, values.number()),
        "Up, in the frame of a level robot's IMU",
    )
    transition_time: float = setting(
        0.5, values.amount, "After a switch, left out of the energy (s)"
    )
    stuck_time: float = setting(
        3.0, values.number(2), "Of effort without progress, until stuck (s)"
    )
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

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        if self.energy_source == "fields" and not (self.energy_type and self.energy_fields):
            yield "energy from `fields` needs `energy.type` and `energy.fields`"
        if not any(self.imu_up):
            yield "`imu_up` must be a direction, such as [0, 0, 1]"
