"""The power that a robot draws, in watts, from one message. NaN if the message does not say."""

import math
from collections.abc import Sequence
from operator import attrgetter, mul
from typing import Any

import numpy as np

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError

ROLES = {"joints": "joint_states", "battery": "battery_state", "fields": "power"}
"""The topic of each `energy.source`."""


def describe(settings: Settings) -> str:
    """Energies compare only if they have the same description."""
    parts = [settings.energy_source]
    if settings.energy_source == "joints" and settings.energy_copper_loss:
        parts.append(f"copper loss {settings.energy_copper_loss:g}")
    if settings.energy_idle:
        parts.append(f"idle {settings.energy_idle:g} W")
    return ", ".join(parts)


class JointPower:
    """Of one publisher's joints: Σ|τq̇|, and the heat of their motors."""

    def __init__(self, names: Sequence[str], settings: Settings) -> None:
        wanted = settings.energy_joints
        self.picked = [i for i, name in enumerate(names) if not wanted or name in wanted]
        self._count, self._copper = len(names), settings.energy_copper_loss

    def __call__(self, efforts: list[float], speeds: list[float]) -> float:
        if not self._count == len(efforts) == len(speeds):
            return math.nan
        if len(self.picked) < self._count:
            efforts, speeds = ([part[i] for i in self.picked] for part in (efforts, speeds))
        if not any(efforts):
            return math.nan  # Some drivers fill in zeros for what they do not measure.
        power: float = sum(map(abs, map(mul, efforts, speeds)))
        return power + self._copper * math.hypot(*efforts) ** 2 if self._copper else power


def of_battery(message: Any) -> float:
    """Discharge current is negative."""
    return float(-message.voltage * message.current) or math.nan


class FieldPower:
    """The product of the fields; for arrays, the sum of the products' sizes."""

    def __init__(self, settings: Settings) -> None:
        self._fields = settings.energy_fields
        self._getters = list(map(attrgetter, self._fields))

    def __call__(self, message: Any) -> float:
        try:
            product = math.prod(np.asarray(get(message), float) for get in self._getters)
        except (AttributeError, TypeError, ValueError):
            fields = " and ".join(self._fields)
            raise DroGaitError(f"`power` has no numbers at {fields}: set `energy.fields`") from None
        return float(np.abs(product).sum() if np.ndim(product) else product) or math.nan
