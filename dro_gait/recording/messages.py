"""Reads decisions and outcomes by their fields, so those of rclpy and those of a bag alike."""

import math
from collections.abc import Sequence
from typing import Any

from dro_gait.config import ROW_COLUMNS, Settings, column_name, spelled_as
from dro_gait.recording.history import LoggedDecision
from dro_gait.recording.join import DroppedError, Report
from dro_gait.terrain.fractions import fault

_MAX_OUTCOME_KEYS = 64
_TRUTHS = {"true": "1", "false": "0", "": "nan"}


def values_of(message: Any) -> dict[str, str]:
    return {column_name(p.key): p.value.strip() for status in message.status for p in status.values}


def read_decision(message: Any, time: float, settings: Settings) -> LoggedDecision:
    values = {pair.key: pair.value for status in message.status for pair in status.values}
    try:
        gait = values["gait"] if values.get("executed", "true").lower() != "false" else None
        terrain = [float(part) for part in values["terrain"].strip("[]").split(",") if part]
        propensity = float(values.get("propensity") or "nan")
        context = [float(values[f"context/{name}"]) for name in settings.context if terrain]
    except (KeyError, ValueError):
        raise DroppedError("malformed decision") from None
    return LoggedDecision(
        time,
        None if gait is None else known_gait(gait, settings),
        fractions_of(terrain, settings) if math.isfinite(sum(context)) else None,
        propensity if gait and 0 < propensity <= 1 else None,
        tuple(context),
    )


def read_outcome(message: Any, time: float, settings: Settings) -> Report:
    """Keeps every number that the robot sends, since a later cost may use it."""
    values = values_of(message)
    if len(values) > _MAX_OUTCOME_KEYS:
        raise DroppedError(f"over {_MAX_OUTCOME_KEYS} keys in an outcome")
    taken = (*ROW_COLUMNS, *map(column_name, settings.terrains))
    numbers = {}
    for key, text in values.items():
        try:
            number = float(_TRUTHS.get(text.lower(), text))
        except ValueError:
            if key in (*settings.outcome_names, "start", "end"):
                raise DroppedError(f"`{key}` is not a number") from None
            continue
        if key.isidentifier() and key not in taken and not math.isnan(number):
            numbers[key] = number
    end = numbers.pop("end", None) or time
    gait = known_gait(values["gait"], settings) if values.get("gait") else None
    return Report("outcome", numbers.pop("start", None), end, numbers, gait)


def fractions_of(observation: Sequence[float], settings: Settings) -> tuple[float, ...] | None:
    if fault(observation, len(settings.terrains)):
        return None
    total = sum(observation)
    return tuple([part / total for part in observation])


def known_gait(name: str, settings: Settings) -> str:
    """In the spelling of `gaits`, if that is set."""
    name = name.strip()
    if settings.gaits and name not in settings.gaits:
        name = spelled_as(name, settings.gaits) or ""
    if not name or not name.isprintable():
        raise DroppedError("unknown gait")
    return name
