"""The power that a robot draws, from its battery or from fields of any message."""

import math
from typing import Any, NamedTuple

import numpy as np

from dro_gait.arrays import LARGEST_MEASUREMENT
from dro_gait.config.recording import EnergySettings
from dro_gait.recording.clock import Clock, SampleBuffer, stamp_of
from dro_gait.recording.fields import Field, full_type
from dro_gait.recording.problems import Problem, silent

ROLES = {"joints": "joint_states", "battery": "battery_state", "fields": "power"}
"""The topic of each `energy.source`."""
_MAX_GAP = 1.5
"""A battery often reports once a second, so its value holds for this long (s)."""

NEGATIVE = Problem("negative energy", "{0}", "gives negative power", "negate `energy.scale`")


class Power(NamedTuple):
    """The mean power during one step, before `energy.scale` and `energy.idle`."""

    watts: float
    problem: Problem | None = None
    """Why `watts` is NaN, if it is."""
    moving: bool = True
    """False if no joint moves at all."""
    stepping: bool = False
    """True if the joints move as fast as stepping legs do."""


def describe(settings: EnergySettings) -> str:
    """Returns how energy is measured. Energies compare only if they have the same description."""
    parts = [settings.energy_source]
    if settings.energy_source == "joints" and settings.energy_copper_loss:
        parts.append(f"copper loss {settings.energy_copper_loss:g}")
    if settings.energy_idle:
        parts.append(f"idle {settings.energy_idle:g} W")
    return ", ".join(parts)


class MeteredPower:
    """Reads power from a BatteryState, or as the product of `energy.fields`."""

    def __init__(self, settings: EnergySettings, clock: Clock) -> None:
        self._role = role = ROLES[settings.energy_source]
        self._is_battery = settings.energy_source == "battery"
        battery = "sensor_msgs/msg/BatteryState"
        self.types = (battery if self._is_battery else full_type(settings.energy_type),)
        self.buffers = [SampleBuffer(clock, _MAX_GAP)]
        self._fields = [Field(path, role, "energy.fields") for path in settings.energy_fields]

    def add(self, message: Any, arrival: float) -> None:
        """Takes a message. Discharge current is negative in a BatteryState."""
        watts = -message.voltage * message.current if self._is_battery else self._product(message)
        buffer = self.buffers[0]
        buffer.add(buffer.place(arrival, stamp_of(message)), watts)

    def take(self, cell: int) -> Power:
        """Returns the power during one step. Exactly zero is a field that was not filled in."""
        samples = self.buffers[0].take(cell)
        if known := [sample for sample in samples if 0 < abs(sample) < LARGEST_MEASUREMENT]:
            return Power(math.fsum(known) / len(known))
        if not samples:
            return Power(math.nan, silent("no energy", self._role))
        fix = "publish it, or set `energy.source`"
        return Power(math.nan, Problem("no energy", self._role, "gives no power", fix))

    def _product(self, message: Any) -> float:
        """Returns the product of the fields or, for arrays, the sum of the products' sizes."""
        values = [field(message) for field in self._fields]
        if all(isinstance(value, float) for value in values):
            return float(math.prod(values))
        try:
            product = math.prod(field.numbers(message) for field in self._fields)
        except ValueError:
            raise self._fields[-1].error() from None
        return float(np.abs(product).sum() if np.ndim(product) else product)
