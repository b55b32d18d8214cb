"""Reads decisions and outcomes by their fields, so those of rclpy and those of a bag alike."""

import math
from collections.abc import Sequence
from typing import Any

from dro_gait.arrays import LARGEST_MEASUREMENT
from dro_gait.config import ROW_COLUMNS, column_name, spelled_as
from dro_gait.config.cost import CostSettings
from dro_gait.config.recording import GaitActualSettings
from dro_gait.config.robot import GaitSettings, ObservationSettings, RobotSettings
from dro_gait.recording.fields import Field, full_type
from dro_gait.recording.history import LoggedDecision
from dro_gait.recording.join import Report
from dro_gait.recording.problems import DroppedError, Problem
from dro_gait.terrain.fractions import fault

STRING = ("std_msgs/msg/String",)
_MAX_OUTCOME_KEYS = 64
"""Each key becomes a column of the dataset, so a runaway publisher is stopped here."""
_TRUTHS = {"true": "1", "false": "0", "": "nan"}

_MALFORMED = Problem(
    "malformed decision",
    "decision",
    "lacks a gait, a terrain or a context",
    "give the selector and the logger the same `terrains` and `context`",
)
_TOO_MANY = Problem("too many keys", "outcome", f"has over {_MAX_OUTCOME_KEYS}", "send fewer")
_NOT_A_NUMBER = Problem(
    "not a number", "outcome", "has text under `{0}`", "send a number, or set `outcomes`"
)
_UNKNOWN_GAIT = Problem("unknown gait", "{0}", "names a gait that is not listed", "set `gaits`")


class GaitReader:
    """Reads `gait_actual`, which is a String unless `gait_actual.type` names another type."""

    def __init__(self, settings: GaitActualSettings) -> None:
        self.types = (
            (full_type(settings.gait_actual_type),) if settings.gait_actual_type else STRING
        )
        self._field = Field(settings.gait_actual_field, "gait_actual", "gait_actual.field")
        self._settings = settings
        self._gaits = {
            _code(code): gait
            for gait, codes in settings.gait_actual_values.items()
            for code in (codes if isinstance(codes, list | tuple) else [codes])
        }

    def read(self, message: Any) -> str:
        """Returns the gait that runs, or "" for a state such as standing that is no gait."""
        code = _code(self._field(message))
        return known_gait(self._gaits.get(code, "") if self._gaits else code, self._settings)


def values_of(message: Any) -> dict[str, str]:
    """Returns the keys and values of a DiagnosticArray, with the keys spelled as columns are."""
    return {column_name(p.key): p.value.strip() for status in message.status for p in status.values}


def read_decision(message: Any, time: float, settings: RobotSettings) -> LoggedDecision:
    """Returns the decision in a selector's message, or raises DroppedError."""
    values = {pair.key: pair.value for status in message.status for pair in status.values}
    try:
        gait = values["gait"] if values.get("executed", "true").lower() != "false" else None
        terrain = [float(part) for part in values["terrain"].strip("[]").split(",") if part]
        propensity = float(values.get("propensity") or "nan")
        shift = float(values.get("shift") or "nan")
        context = [float(values[f"context/{name}"]) for name in settings.context if terrain]
    except (KeyError, ValueError):
        raise DroppedError(_MALFORMED) from None
    has_context = all(abs(number) < LARGEST_MEASUREMENT for number in context)
    return LoggedDecision(
        time,
        None if gait is None else _listed_gait(gait, "decision", settings),
        fractions_of(terrain, settings) if has_context else None,
        propensity if gait and 0 < propensity <= 1 else None,
        tuple(context),
        shift if math.isfinite(shift) else None,
    )


def read_outcome(message: Any, time: float, settings: CostSettings) -> Report:
    """Returns the report in an `outcome`, with every number, since a later cost may use any."""
    values = values_of(message)
    if len(values) > _MAX_OUTCOME_KEYS:
        raise DroppedError(_TOO_MANY)
    taken = (*ROW_COLUMNS, *map(column_name, settings.terrains))
    numbers = {}
    for key, text in values.items():
        try:
            number = float(_TRUTHS.get(text.lower(), text))
        except ValueError:
            if key in (*settings.outcome_names, "start", "end"):
                raise DroppedError(_NOT_A_NUMBER.about(key)) from None
            continue
        if key.isidentifier() and key not in taken and not math.isnan(number):
            numbers[key] = number
    if "tilt" in numbers:
        numbers["tilt"] = abs(numbers["tilt"])  # A signed roll or pitch falls either way.
    end = numbers.pop("end", None) or time
    gait = _listed_gait(values["gait"], "outcome", settings) if values.get("gait") else None
    return Report("outcome", numbers.pop("start", None), end, numbers, gait)


def fractions_of(
    observation: Sequence[float], settings: ObservationSettings
) -> tuple[float, ...] | None:
    """Returns an observation scaled to a sum of 1, or None if it cannot be used."""
    if fault(observation, len(settings.terrains)):
        return None
    total = sum(observation)
    return tuple([part / total for part in observation])


def known_gait(name: str, settings: GaitSettings) -> str:
    """Returns `name` as `gaits` spells it, if that is set, or "" if it is no gait."""
    name = name.strip()
    if settings.gaits and name not in settings.gaits:
        name = spelled_as(name, settings.gaits) or ""
    return name if name.isprintable() else ""


def _listed_gait(name: str, stream: str, settings: GaitSettings) -> str:
    if not (gait := known_gait(name, settings)):
        raise DroppedError(_UNKNOWN_GAIT.about(stream))
    return gait


def _code(value: Any) -> str:
    """Spells a field's value so that 3, 3.0, "3" and the byte 3 are the same."""
    value = value[0] if isinstance(value, bytes) and len(value) == 1 else value
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
