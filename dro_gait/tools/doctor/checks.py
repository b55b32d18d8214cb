"""Finds what is wrong with a robot's graph, and how to put it right."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from rclpy.qos import QoSCompatibility, qos_check_compatible

from dro_gait.config import Settings
from dro_gait.config.robot import ObservationSettings
from dro_gait.errors import DroGaitError
from dro_gait.nodes.command import payloads
from dro_gait.recording.clock import AGREEMENT, seconds
from dro_gait.recording.problems import WORKED_AROUND
from dro_gait.tools.doctor.listening import Graph, Topic

_LEAST_RATES = {"odom": 5, "imu": 20, "joint_states": 20, "battery_state": 0.7, "power": 0.7}
"""The slowest usable rates (Hz). Slower joints or IMU miss the peaks within a gait cycle."""
_SELF_ADAPTING = ("logger_node", "selector_node", "terrain_node")
"""These nodes match their QoS to whatever the publisher offers."""
_COMMON = 0.3
"""A fault in a smaller share of the steps may be due to where the listening began or ended."""
_SET_UP = ("no terrain", "too short", "no gait", "gap in odometry", "no decision")
"""Losses that a short listen causes by itself, or that the checks of rates explain better."""


class Finding(NamedTuple):
    """The state of one topic, node or service. It is a problem if it has a `fix`."""

    subject: str
    state: str
    fix: str = ""


def examine(graph: Graph, settings: Settings) -> Iterator[Finding]:
    """Yields a finding for each topic that is needed, and for each fault in the graph."""
    streams = list(_streams(graph))
    findings = []
    for role, topic in graph.topics.items():
        problems = [*_types(topic), *_qos(topic)]
        if is_read := role in graph.needed and not problems:
            problems += _flow(role, topic, graph, settings)
        own = [Finding(topic.name, *problem) for problem in problems]
        # A topic that is needed and silent has been reported as that already.
        if (is_read and topic.arrivals) or role not in graph.needed:
            own += [finding for stream, finding in streams if stream == role]
        if is_read and not own:
            rate = _rate(topic, graph)
            own = [Finding(topic.name, f"{rate:.3g} Hz" if rate else "has a publisher")]
        findings += own
    if graph.refusal:
        findings.append(Finding("logger_node", "it would stop", graph.refusal))
    # Roles that share a topic would say the same thing twice.
    yield from dict.fromkeys([*findings, *_clocks(graph), *_command(graph, settings)])


_Fault = tuple[str, str]
"""What is wrong with a topic, and the fix."""


def _types(topic: Topic) -> Iterator[_Fault]:
    found = {end.topic_type for end in (*topic.publishers, *topic.subscribers)}
    for name in sorted(found.difference(topic.types)):
        yield f"it has the type {name}", f"use {topic.types[0]}"


def _qos(topic: Topic) -> Iterator[_Fault]:
    readers = [end for end in topic.subscribers if end.node_name not in _SELF_ADAPTING]
    for writer, reader in itertools.product(topic.publishers, readers):
        verdict, reason = qos_check_compatible(writer.qos_profile, reader.qos_profile)
        if verdict == QoSCompatibility.ERROR:
            why = reason.removeprefix("ERROR: ").strip("; ")
            state = f"{reader.node_name} cannot hear {writer.node_name} ({why})"
            yield state, f"ask for no more in {reader.node_name}'s QoS than the publisher offers"


def _flow(role: str, topic: Topic, graph: Graph, settings: ObservationSettings) -> Iterator[_Fault]:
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
    rate, gap = _rate(topic, graph), max(b - a for a, b in itertools.pairwise(times))
    if role in _LEAST_RATES:
        if rate < 0.9 * _LEAST_RATES[role]:
            yield f"it comes at {rate:.3g} Hz", f"publish it at {_LEAST_RATES[role]} Hz or more"
    elif role not in ("outcome", "cost", "gait_actual") and gap >= settings.terrain_timeout:
        yield f"it was silent for {gap:.1f} s", "publish it more often, or raise `terrain_timeout`"


def _rate(topic: Topic, graph: Graph) -> float:
    return sum(time >= graph.start for time in topic.arrivals) / (graph.end - graph.start)


def _streams(graph: Graph) -> Iterator[tuple[str, Finding]]:
    """Yields what the logger's checks found, each with the role of its topic."""
    findings = graph.findings
    common = [p for p, steps in findings.faults.items() if steps >= _COMMON * findings.steps]
    for problem in dict.fromkeys([*common, *findings.losses, *findings.notes]):
        if problem.stream in ("gait", "decision") or problem.effect in _SET_UP:
            continue
        name, state = graph.topics[problem.stream].name, f"{problem.effect}: it {problem.cause}"
        is_harmless = problem.effect in WORKED_AROUND
        yield problem.stream, Finding(name, state, "" if is_harmless else problem.fix)


def _clocks(graph: Graph) -> Iterator[Finding]:
    clock = graph.topics["/clock"]
    ticks = {seconds(message.clock) for message in (clock.first, clock.last) if message}
    if clock.publishers and len(ticks) < 2:
        yield Finding("/clock", "it stands still", "unpause the simulator or the bag")
    for node, follows in graph.sim_time.items():
        if follows != bool(clock.publishers):
            state = "it waits for a /clock that is not there" if follows else "it ignores /clock"
            yield Finding(node, state, f"launch it with use_sim_time:={str(not follows).lower()}")
    sensors = (graph.topics[role] for role in graph.needed if role in _LEAST_RATES)
    stamped = {topic.name: topic for topic in sensors if hasattr(topic.last, "header")}
    for topic in stamped.values():
        stamp = seconds(topic.last.header.stamp)
        offset = stamp - max(ticks, default=topic.arrivals[-1])
        if not stamp:
            yield Finding(
                topic.name, "its stamps are zero", "stamp it; until then, arrival stands in"
            )
        # A single stamped stream, such as the Go2's odometry, has no other to line up with.
        elif abs(offset) > AGREEMENT and len(stamped) > 1:
            fix = "synchronise the machines' clocks, and give all nodes the same `use_sim_time`"
            yield Finding(topic.name, f"its stamps are {offset:+.3g} s off", fix)


def _command(graph: Graph, settings: Settings) -> Iterator[Finding]:
    if not settings.commands_robot:
        gait = graph.topics["gait"]
        if not (settings.shadow or any(end.node_name != "logger_node" for end in gait.subscribers)):
            yield Finding(gait.name, "nothing follows it", "subscribe to it, or set `command`")
        return
    manager = settings.command_controller_manager
    try:
        if not manager:
            payloads(settings)
    except DroGaitError as error:
        yield Finding("command", "its settings cannot be used", str(error))
    topic = graph.topics.get("command")
    offered = (
        [end.topic_type for end in topic.subscribers]
        if topic
        else graph.services.get(graph.command)
    )
    name = "SwitchController" if manager else settings.command_type.rpartition("/")[2]
    if not offered:
        yield Finding(graph.command, "nothing listens on it", "start the robot's driver")
    elif not any(kind.endswith(f"/{name}") for kind in offered):
        yield Finding(graph.command, f"it has the type {offered[0]}", "set `command.type` to that")
    else:
        yield Finding(graph.command, "takes commands")
