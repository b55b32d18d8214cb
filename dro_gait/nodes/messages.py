"""The wire format: QoS, and decisions and outcomes as diagnostic messages."""

from collections.abc import Mapping

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Header

from dro_gait.serving.selector import Decision

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LOSSLESS = QoSProfile(depth=5000)
"""Holds ten seconds of a 500 Hz stream, the fastest that the known drivers publish."""


def best_effort(depth: int) -> QoSProfile:
    """Returns the QoS of a subscription that hears publishers of either reliability."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def status_message(
    name: str,
    nanoseconds: int,
    values: Mapping[str, object],
    summary: str = "",
    level: bytes = DiagnosticStatus.OK,
) -> DiagnosticArray:
    """Returns a message with one status, whose `values` are written as text and None as empty."""
    pairs = [KeyValue(key=key, value="" if v is None else str(v)) for key, v in values.items()]
    seconds, rest = divmod(nanoseconds, 10**9)
    return DiagnosticArray(
        header=Header(stamp=Time(sec=seconds, nanosec=rest)),
        status=[DiagnosticStatus(level=level, name=name, message=summary, values=pairs)],
    )


def decision_message(
    decision: Decision, nanoseconds: int, executed: bool = True
) -> DiagnosticArray:
    """Returns the message on `decision`, with the stamp `nanoseconds` on the ROS clock."""
    terrain = ",".join([f"{fraction:.6g}" for fraction in decision.terrain or ()])
    values: dict[str, object] = decision._asdict() | {
        "terrain": terrain,
        "executed": str(executed).lower(),
        "over_fall_limit": str(decision.over_fall_limit).lower(),
    }
    del values["context"]
    values |= {f"context/{name}": value for name, value in decision.context.items()}
    level = DiagnosticStatus.OK if decision.terrain else DiagnosticStatus.WARN
    return status_message("decision", nanoseconds, values, decision.reason, level)
