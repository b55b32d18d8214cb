"""Turns the messages on `terrain` and `context/<name>` into the selector's decisions."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from std_msgs.msg import Float64

from dro_gait.errors import DroGaitError
from dro_gait.nodes.base import BaseNode
from dro_gait.nodes.interfaces import resolve
from dro_gait.nodes.messages import best_effort
from dro_gait.serving.selector import Decision, Selector
from dro_gait.terrain.labels import TerrainReader

_BACKLOG = 100
"""The fractions that may wait for their answer: a second's, at the fastest rate measured."""


class Observations:
    """Asks for a decision on each terrain message or, with a single class, on each new context."""

    def __init__(
        self, node: BaseNode, selector: Selector, publish: Callable[[Decision], None]
    ) -> None:
        settings = node.settings
        self._node, self._selector, self._publish = node, selector, publish
        self._reader = TerrainReader(settings)
        self._classless, self._contexts = len(settings.terrains) == 1, len(settings.context)
        self._arrived: set[str] = set()
        for name in settings.context:
            hear = partial(self._on_context, name)
            node.create_subscription(Float64, f"context/{name}", hear, best_effort(1))
        # An old image is not worth the time it takes to read.
        qos = best_effort(1 if settings.terrain_source == "image" else _BACKLOG)
        topic = settings.topic(self._reader.role)
        node.create_subscription(resolve(self._reader.type), topic, self._on_terrain, qos)

    def flush(self) -> None:
        """Decides on any context that still waits for the others. The node's tick calls this."""
        if self._arrived and self._node.active:
            self._arrived.clear()
            self._publish(self._selector.observe((1.0,), time.monotonic()))

    def _on_terrain(self, message: Any) -> None:
        if not self._node.active:
            return
        try:
            decision = self._selector.observe(self._reader.read(message), time.monotonic())
        except DroGaitError as error:
            decision = self._selector.fall_back(f"invalid terrain: {error}", time.monotonic())
        self._publish(decision)

    def _on_context(self, name: str, message: Float64) -> None:
        self._selector.hear_context(name, message.data, time.monotonic())
        if self._classless:
            # The numbers of one point cloud arrive one by one, and get one decision between them.
            self._arrived.add(name)
            if len(self._arrived) == self._contexts:
                self.flush()
