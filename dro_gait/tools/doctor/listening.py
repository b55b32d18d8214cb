"""Listens to a robot's graph for a few seconds."""

import time
from dataclasses import dataclass, field
from typing import Any

import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from dro_gait.config import Settings, values
from dro_gait.config.recording import RecordingSettings
from dro_gait.errors import DroGaitError
from dro_gait.nodes.base import TICK
from dro_gait.nodes.interfaces import resolve
from dro_gait.nodes.messages import best_effort
from dro_gait.recording.problems import Findings
from dro_gait.recording.recorder import Recorder
from dro_gait.recording.topics import Handler, roles_for

_LONGEST_DISCOVERY = 7.0
"""This is over two of Fast DDS's periods of announcement (s)."""
_CONNECTING = 0.5
"""The time that a subscription on a local network takes to connect, with a margin (s)."""


@dataclass
class Topic:
    """What was seen and heard of one topic."""

    name: str
    types: tuple[str, ...]
    """Those that dro_gait can use."""
    publishers: list[Any] = field(default_factory=list)
    subscribers: list[Any] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)
    first: Any = None
    last: Any = None


@dataclass
class Graph:
    """All that the doctor learned by listening."""

    topics: dict[str, Topic]
    """By role."""
    needed: list[str]
    others: dict[str, list[str]]
    """Every topic's types, by its name."""
    services: dict[str, list[str]]
    sim_time: dict[str, bool]
    """The `use_sim_time` of the selector, if it runs."""
    command: str
    start: float
    end: float
    findings: Findings
    """What the logger's own checks made of the messages."""
    refusal: str
    """Why the logger would stop at these messages, if it would."""


def listen(settings: Settings, namespace: str, seconds: float) -> Graph:
    """Finds the robot's topics, and runs the logger's recorder on `seconds` of their messages."""
    values.checked("--namespace", values.optional(values.topic), namespace.strip("/"))
    recorder = Recorder(settings)
    inputs = recorder.inputs()
    types = {role: entry.types for role, entry in inputs.items()}
    types |= {"gait_override": types["gait"], "/clock": ("rosgraph_msgs/msg/Clock",)}
    rclpy.init(args=[])
    try:
        node = rclpy.create_node("dro_gait_doctor", namespace=f"/{namespace.strip('/')}")
        topics = {r: Topic(node.resolve_topic_name(settings.topic(r)), t) for r, t in types.items()}
        needed = _discover(node, topics, settings)
        rehearsal = _Rehearsal(recorder)
        for role, topic in topics.items():
            _subscribe(node, topic, rehearsal.handler(role if role in needed else None))
        asked = _ask_selector(node)
        _spin(node, _CONNECTING)  # Or the first moments would look like silence.
        start, rehearsal.has_begun = time.time(), True
        _spin(node, seconds)
        rehearsal.advance()
        answer = asked and asked.result()
        command = settings.command_service or settings.command_topic
        if manager := settings.command_controller_manager:
            command = f"{manager}/switch_controller"
        if settings.command_topic:
            topics["command"] = Topic(node.resolve_topic_name(command), (settings.command_type,))
        for topic in topics.values():
            readers = node.get_subscriptions_info_by_topic(topic.name)
            topic.subscribers = [end for end in readers if end.node_name != node.get_name()]
        return Graph(
            topics,
            needed,
            dict(node.get_topic_names_and_types()),
            dict(node.get_service_names_and_types()),
            {"selector_node": answer.values[0].bool_value} if answer else {},
            command and node.resolve_service_name(command),
            start,
            time.time(),
            recorder.findings,
            rehearsal.refusal,
        )
    finally:
        rclpy.try_shutdown()


class _Rehearsal:
    """Hands messages to a recorder as the logger does, and keeps the error that would stop it."""

    def __init__(self, recorder: Recorder) -> None:
        self.has_begun, self.refusal = False, ""
        self._recorder, self._due = recorder, 0.0

    def handler(self, role: str | None) -> Handler:
        entry = self._recorder.inputs().get(role or "")

        def handle(message: Any, arrival: float) -> None:
            if entry and self.has_begun:
                self._attempt(entry.handle, message, arrival)
                if arrival >= self._due:
                    self._due = arrival + TICK
                    self.advance()

        return handle

    def advance(self) -> None:
        self._attempt(self._recorder.take, time.monotonic())

    def _attempt(self, function: Any, *arguments: Any) -> None:
        try:
            function(*arguments)
        except DroGaitError as error:
            self.refusal = str(error)


def _discover(node: Node, topics: dict[str, Topic], settings: RecordingSettings) -> list[str]:
    """Returns the roles that will be read. One is missing only after discovery's full time."""
    end = time.monotonic() + _LONGEST_DISCOVERY
    while True:
        _spin(node, _CONNECTING)
        published = [role for role, topic in topics.items() if node.count_publishers(topic.name)]
        (recorder := Recorder(settings)).expect(published)
        gaits = "decision", "gait", "gait_actual"
        needed = [role for role in recorder.situation() if role not in gaits]
        needed += roles_for(recorder.source, settings)
        optional = ["imu"] * (recorder.source == "telemetry")
        optional += ["gait_actual"] * bool(settings.gait_actual_type)
        if {*needed, *optional} <= set(published) or time.monotonic() > end:
            _spin(node, _CONNECTING)
            return needed + [r for r in optional if r in published or r in settings.topics]


def _subscribe(node: Node, topic: Topic, handle: Handler) -> None:
    def receive(message: Any) -> None:
        topic.arrivals.append(time.time())
        topic.first, topic.last = topic.first or message, message
        handle(message, topic.arrivals[-1])

    topic.publishers = node.get_publishers_info_by_topic(topic.name)
    for name in {publisher.topic_type for publisher in topic.publishers} & set(topic.types):
        try:
            node.create_subscription(resolve(name), topic.name, receive, best_effort(50))
        except DroGaitError as error:
            raise DroGaitError(f"cannot listen to {topic.name}: {error}") from None
        return


def _ask_selector(node: Node) -> Any:
    client = node.create_client(GetParameters, "selector_node/get_parameters")
    ready = client.wait_for_service(0.3)
    return client.call_async(GetParameters.Request(names=["use_sim_time"])) if ready else None


def _spin(node: Node, seconds: float) -> None:
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        rclpy.spin_once(node, timeout_sec=0.05)
