"""What is wrong with a graph, and how to put it right."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from rclpy.qos import QoSCompatibility, qos_check_compatible

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.nodes.command import payloads
from dro_gait.recording import power
from dro_gait.recording.clock import AGREEMENT, seconds
from dro_gait.recording.motion import TiltEstimator, tilt_of
from dro_gait.terrain.fractions import fault
from dro_gait.terrain.labels import TerrainReader
from dro_gait.tools.doctor.listening import Graph, Topic

_LEAST_RATES = {"odom": 5, "imu": 20, "joint_states": 20, "battery_state": 0.7, "power": 0.7}
"""In Hz. Slower joints or IMU miss the peaks within a step."""
_SELF_ADAPTING = ("logger_node", "selector_node")


class Finding(NamedTuple):
    subject: str
    state: str
    fix: str = ""

    def __str__(self) -> str:
        line = f"{'PROBLEM' if self.fix else 'ok':<8} {self.subject}: {self.state}"
        return f"{line}\n         Fix: {self.fix}" if self.fix else line


def examine(graph: Graph, settings: Settings) -> Iterator[Finding]:
    needed = graph.needed
    for role, topic in graph.topics.items():
        problems = [*_types(topic), *_qos(topic)]
        if role in needed and not problems:
            problems += _flow(role, topic, graph, settings)
            problems += _content(role, topic, settings) if topic.messages else ()
        if problems:
            yield from (Finding(topic.name, *problem) for problem in problems)
        elif role in needed:
            rate = sum(t >= graph.start for t in topic.arrivals) / (graph.end - graph.start)
            yield Finding(topic.name, f"{rate:.3g} Hz" if rate else "has a publisher")
    yield from _clocks(graph, needed)
    yield from _command(graph, settings)


Problem = tuple[str, str]


def _types(topic: Topic) -> Iterator[Problem]:
    for name in {end.topic_type for end in (*topic.publishers, *topic.subscribers)} - set(
        topic.types
    ):
        yield f"it has the type {name}", f"use {topic.types[0]}"


def _qos(topic: Topic) -> Iterator[Problem]:
    readers = [end for end in topic.subscribers if end.node_name not in _SELF_ADAPTING]
    for writer, reader in itertools.product(topic.publishers, readers):
        verdict, reason = qos_check_compatible(writer.qos_profile, reader.qos_profile)
        if verdict == QoSCompatibility.ERROR:
            why = reason.removeprefix("ERROR: ").strip("; ")
            state = f"{reader.node_name} cannot hear {writer.node_name} ({why})"
            yield state, f"ask for no more in {reader.node_name}'s QoS than the publisher offers"


def _flow(role: str, topic: Topic, graph: Graph, settings: Settings) -> Iterator[Problem]:
    if not topic.publishers:
        # Many topics share the plain types, so only a sensor's is a useful hint.
        alike = [name for name, types in graph.others.items() if set(types) & set(topic.types)]
        hint = next((name for name in alike if name != topic.name and role in _LEAST_RATES), None)
        yield (
            "nothing publishes it",
            f"set `topics.{role}` to {hint}" if hint else f"publish {topic.types[0]}",
        )
        return
    times = [graph.start, *(t for t in topic.arrivals if t >= graph.start), graph.end]
    rate, gap = (
        (len(times) - 2) / (graph.end - graph.start),
        max(b - a for a, b in itertools.pairwise(times)),
    )
    if role in _LEAST_RATES:
        if rate < 0.9 * _LEAST_RATES[role]:
            yield f"it comes at {rate:.3g} Hz", f"publish it at {_LEAST_RATES[role]} Hz or more"
    elif role not in ("outcome", "cost") and gap >= settings.terrain_timeout:
        yield f"it was silent for {gap:.1f} s", "publish it more often, or raise `terrain_timeout`"


def _content(role: str, topic: Topic, settings: Settings) -> Iterator[Problem]:
    message, reader = topic.messages[-1], TerrainReader(settings)
    try:
        if role == reader.role and (why := fault(reader.read(message), len(settings.terrains))):
            fix = f"send the fractions of {', '.join(settings.terrains)}, or set `terrains`"
            yield why, fix if role == "terrain" else "check `labels.region` and the classes' labels"
        if role == "imu":
            yield from _imu(message, settings)
        if role in power.ROLES.values():
            yield from _power(role, topic, settings)
    except DroGaitError as error:
        yield "it cannot be read", str(error)


def _imu(message: Any, settings: Settings) -> Iterator[Problem]:
    tilt = tilt_of(TiltEstimator(settings.imu_up).uprightness(message))
    if math.isnan(tilt):
        yield "it has no orientation", "run a filter such as imu_filter_madgwick on it"
    elif tilt > settings.limits["tilt"].limit / 2:
        yield f"it is tilted by {tilt:.2f} rad", "stand the robot level, or set `imu_up`"


def _power(role: str, topic: Topic, settings: Settings) -> Iterator[Problem]:
    for message in topic.messages:
        if role == "joint_states":
            joints = power.JointPower(message.name, settings)
            if joints.picked and math.isnan(joints(list(message.effort), list(message.velocity))):
                fix = "publish both, list the leg joints in `energy.joints`, or set `energy.source`"
                yield "a joint has no effort or no velocity", fix
                return
            continue
        read = power.of_battery if role == "battery_state" else power.FieldPower(settings)
        if not (watts := read(message) * settings.energy_scale) > 0:
            unknown = "it gives no power", "publish it, or set `energy.source`"
            yield (
                unknown if math.isnan(watts) else ("its power is negative", "negate `energy.scale`")
            )
            return


def _clocks(graph: Graph, needed: list[str]) -> Iterator[Finding]:
    clock = graph.topics["/clock"]
    ticks = {seconds(message.clock) for message in (clock.first, *clock.messages) if message}
    if clock.publishers and len(ticks) < 2:
        yield Finding("/clock", "it stands still", "unpause the simulator or the bag")
    for node, follows in graph.sim_time.items():
        if follows != bool(clock.publishers):
            state = "it waits for a /clock that is not there" if follows else "it ignores /clock"
            yield Finding(node, state, f"launch it with use_sim_time:={str(not follows).lower()}")
    for topic in (graph.topics[role] for role in needed if role in _LEAST_RATES):
        if not (topic.messages and hasattr(topic.messages[-1], "header")):
            continue
        stamp = seconds(topic.messages[-1].header.stamp)
        offset = stamp - max(ticks, default=topic.arrivals[-1])
        if not stamp:
            yield Finding(
                topic.name, "its stamps are zero", "stamp it; until then, arrival stands in"
            )
        elif abs(offset) > AGREEMENT:
            fix = "synchronise the machines' clocks, and give all nodes the same `use_sim_time`"
            yield Finding(topic.name, f"its stamps are {offset:+.3g} s off", fix)


def _command(graph: Graph, settings: Settings) -> Iterator[Finding]:
    if not settings.command_type:
        gait = graph.topics["gait"]
        if not (settings.shadow or any(end.node_name != "logger_node" for end in gait.subscribers)):
            yield Finding(gait.name, "nothing follows it", "subscribe to it, or set `command`")
        return
    try:
        payloads(settings)
    except DroGaitError as error:
        yield Finding("command", "its settings cannot be used", str(error))
    topic = graph.topics.get("command")
    offered = (
        [end.topic_type for end in topic.subscribers]
        if topic
        else graph.services.get(graph.command)
    )
    name = settings.command_type.rpartition("/")[2]
    if not offered:
        yield Finding(graph.command, "nothing listens on it", "start the robot's driver")
    elif not any(kind.endswith(f"/{name}") for kind in offered):
        yield Finding(graph.command, f"it has the type {offered[0]}", "set `command.type` to that")
    else:
        yield Finding(graph.command, "takes commands")
