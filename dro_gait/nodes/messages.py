"""The wire format: QoS, and decisions and outcomes as diagnostic messages."""

import math
from collections.abc import Mapping

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header

from dro_gait.config import ROW_COLUMNS, Settings, column_name
from dro_gait.data.join import Decided, Report
from dro_gait.errors import DroGaitError
from dro_gait.serve.selector import Decision
from dro_gait.terrain.fractions import fault

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LOSSLESS = QoSProfile(depth=5000)
_MAX_OUTCOME_KEYS = 64
_TRUTHS = {"true": "1", "false": "0", "": "nan"}


def best_effort(depth: int) -> QoSProfile:
    """Hears publishers of either reliability."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def status_message(
    name: str,
    nanoseconds: int,
    values: Mapping[str, object],
    summary: str = "",
    level: bytes = DiagnosticStatus.OK,
) -> DiagnosticArray:
    pairs = [KeyValue(key=key, value="" if v is None else str(v)) for key, v in values.items()]
    seconds, rest = divmod(nanoseconds, 10**9)
    return DiagnosticArray(
        header=Header(stamp=Time(sec=seconds, nanosec=rest)),
        status=[DiagnosticStatus(level=level, name=name, message=summary, values=pairs)],
    )


def decision_message(decision: Decision, nanoseconds: int) -> DiagnosticArray:
    terrain = ",".join([f"{fraction:.6g}" for fraction in decision.terrain or ()])
    values: dict[str, object] = decision._asdict() | {"terrain": terrain, "executed": "true"}
    del values["context"]
    values |= {f"context/{name}": value for name, value in decision.context.items()}
    level = DiagnosticStatus.OK if decision.terrain else DiagnosticStatus.WARN
    return status_message("decision", nanoseconds, values, decision.reason, level)


def values_of(message: DiagnosticArray) -> dict[str, str]:
    return {column_name(p.key): p.value.strip() for status in message.status for p in status.values}


def read_decision(message: DiagnosticArray, arrival: float, settings: Settings) -> Decided | None:
    """None for a decision that the robot was never given."""
    values = values_of(message)
    if values.get("executed", "true").lower() == "false":
        return None
    try:
        gait = values["gait"]
        terrain = tuple(float(part) for part in values["terrain"].strip("[]").split(",") if part)
        propensity = float(values.get("propensity") or "nan")
        context = [float(values[f"context/{name}"]) for name in settings.context if terrain]
    except (KeyError, ValueError):
        raise DroGaitError("malformed decision") from None
    usable = not fault(terrain, len(settings.terrains)) and math.isfinite(sum(context))
    return Decided(
        _seconds(message.header.stamp) or arrival,
        _gait(gait, settings),
        tuple(part / sum(terrain) for part in terrain) if usable else None,
        propensity if 0 < propensity <= 1 else None,
        tuple(context),
    )


def read_outcome(message: DiagnosticArray, arrival: float, settings: Settings) -> Report:
    """Keeps every number that the robot sends, since a later cost may use it."""
    values = values_of(message)
    if len(values) > _MAX_OUTCOME_KEYS:
        raise DroGaitError(f"over {_MAX_OUTCOME_KEYS} keys in an outcome")
    taken = (*ROW_COLUMNS, *map(column_name, settings.terrains))
    numbers = {}
    for key, text in values.items():
        try:
            number = float(_TRUTHS.get(text.lower(), text))
        except ValueError:
            if key in (*settings.outcome_names, "start", "end"):
                raise DroGaitError(f"`{key}` is not a number") from None
            continue
        if key.isidentifier() and key not in taken and not math.isnan(number):
            numbers[key] = number
    end = numbers.pop("end", None) or _seconds(message.header.stamp) or arrival
    gait = _gait(values["gait"], settings) if values.get("gait") else None
    return Report("outcome", numbers.pop("start", None), end, numbers, gait)


def _gait(name: str, settings: Settings) -> str:
    if not name or not name.isprintable() or (settings.gaits and name not in settings.gaits):
        raise DroGaitError("unknown gait")
    return name


def _seconds(stamp: Time) -> float:
    return float(stamp.sec + stamp.nanosec / 1e9)
