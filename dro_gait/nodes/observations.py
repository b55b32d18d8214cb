"""Turns the messages on `terrain` and `context/<name>` into the selector's decisions."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from std_msgs.msg import Float64

from dro_gait.errors import DroGaitError
from dro_gait.nodes.base import BaseNode
from dro_gait.nodes.feedback import Feedback
from dro_gait.nodes.interfaces import resolve
from dro_gait.nodes.messages import best_effort
from dro_gait.nodes.rclpy_compat import no_events
from dro_gait.nodes.subscription import MatchingSubscription
from dro_gait.serving.selector import Decision, Selector
from dro_gait.terrain.labels import TerrainReader

_BACKLOG = 100
"""The fractions that may wait for their answer: a second's, at the fastest rate measured."""


class Observations:
    """Asks for a decision on each terrain message or, with a single class, on each new context."""

    def __init__(
        self,
        node: BaseNode,
        selector: Selector,
        feedback: Feedback,
        publish: Callable[[Decision], None],
    ) -> None:
        settings = node.settings
        self._node, self._selector, self._publish = node, selector, publish
        self._feedback = feedback
        self._reader = TerrainReader(settings)
        self._classless, self._contexts = len(settings.terrains) == 1, len(settings.context)
        self._arrived: set[str] = set()
        for name in settings.context:
            on_context = partial(self._on_context, name)
            node.create_subscription(Float64, f"context/{name}", on_context, best_effort(1))
        topic, types = settings.topic(self._reader.role), self._reader.types
        self._images: MatchingSubscription | None = None
        if settings.terrain_source == "image":
            # An old image is not worth the time it takes to read.
            self._images = MatchingSubscription(node, types, topic, self._on_terrain, depth=1)
        else:
            qos, hear = best_effort(_BACKLOG), lambda message: self._on_terrain(message, 0.0)
            node.create_subscription(
                resolve(types[0]), topic, hear, qos, event_callbacks=no_events()
            )

    def tick(self) -> None:
        """Follows the type of the label images, and decides on any context that still waits."""
        if self._images:
            self._images.match()
        self._decide_on_context()

    def _on_terrain(self, message: Any, _: float) -> None:
        if not self._node.active:
            return
        try:
            terrain = self._reader.read(message)
        except DroGaitError as error:
            self._publish(self._selector.fall_back(f"invalid terrain: {error}", time.monotonic()))
        else:
            self._decide(terrain)

    def _decide_on_context(self) -> None:
        if self._arrived and self._node.active:
            self._arrived.clear()
            self._decide((1.0,))

    def _decide(self, terrain: Sequence[float]) -> None:
        if self._selector.explore_rate:
            # So that a report which came just before this observation has ended its draw.
            self._feedback.read_reports()
        self._publish(self._selector.observe(terrain, time.monotonic()))

    def _on_context(self, name: str, message: Float64) -> None:
        self._selector.hear_context(name, message.data, time.monotonic())
        if self._classless:
            # The numbers of one point cloud arrive one by one, and get one decision between them.
            self._arrived.add(name)
            if len(self._arrived) == self._contexts:
                self._decide_on_context()
