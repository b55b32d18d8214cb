"""Listens to a robot's graph for a few seconds."""

import time
from collections import deque
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import rclpy
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from dro_gait.config import Settings, values
from dro_gait.errors import DroGaitError
from dro_gait.nodes.interfaces import resolve
from dro_gait.nodes.messages import best_effort
from dro_gait.recording.recorder import Recorder, roles_for
from dro_gait.terrain.labels import TerrainReader

_LONGEST_DISCOVERY = 7.0
"""Over two of Fast DDS's periods of announcement (s)."""
_KEPT = 5


@dataclass
class Topic:
    name: str
    types: tuple[str, ...]
    """Those that dro_gait can use."""
    publishers: list[Any] = field(default_factory=list)
    subscribers: list[Any] = field(default_factory=list)
    arrivals: list[float] = field(default_factory=list)
    messages: deque[Any] = field(default_factory=lambda: deque(maxlen=_KEPT))
    """The last few."""
    first: Any = None


@dataclass
class Graph:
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


def listen(settings: Settings, namespace: str, seconds: float) -> Graph:
    values.checked("--namespace", values.optional(values.topic), namespace.strip("/"))
    recorder = Recorder(settings)
    inputs = recorder.situation() | recorder.reports() | recorder.telemetry()
    types = {role: entry.types for role, entry in inputs.items()}
    types |= {"gait_override": types["gait"], "/clock": ("rosgraph_msgs/msg/Clock",)}
    rclpy.init(args=[])
    try:
        node = rclpy.create_node("dro_gait_doctor", namespace=f"/{namespace.strip('/')}")
        topics = {r: Topic(node.resolve_topic_name(settings.topic(r)), t) for r, t in types.items()}
        needed = _discover(node, topics, settings)
        for topic in topics.values():
            _subscribe(node, topic)
        # For the subscriptions to connect, or the first moments would look like silence.
        asked = _ask_selector(node)
        _spin(node, 0.5)
        start = time.time()
        _spin(node, seconds)
        answer = asked and asked.result()
        command = settings.command_service or settings.command_topic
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
        )
    finally:
        rclpy.try_shutdown()


def _discover(node: Node, topics: dict[str, Topic], settings: Settings) -> list[str]:
    """The roles that this robot needs. One is only missing once DDS has had time to find it."""
    end = time.monotonic() + _LONGEST_DISCOVERY
    while True:
        _spin(node, 0.5)
        published = [role for role, topic in topics.items() if node.count_publishers(topic.name)]
        (recorder := Recorder(settings)).expect(published)
        needed = [TerrainReader(settings).role, *(f"context/{name}" for name in settings.context)]
        needed += roles_for(recorder.source, settings)
        if set(needed) <= set(published) or time.monotonic() > end:
            _spin(node, 0.5)
            return needed


def _subscribe(node: Node, topic: Topic) -> None:
    def receive(topic: Topic, message: Any) -> None:
        topic.arrivals.append(time.time())
        topic.messages.append(message)
        topic.first = topic.first or message

    topic.publishers = node.get_publishers_info_by_topic(topic.name)
    for name in {publisher.topic_type for publisher in topic.publishers} & set(topic.types):
        try:
            node.create_subscription(
                resolve(name), topic.name, partial(receive, topic), best_effort(50)
            )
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
