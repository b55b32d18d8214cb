"""A subscription that hears publishers of any QoS, and loses nothing that it can help."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from dro_gait.nodes.interfaces import resolve
from dro_gait.nodes.messages import LOSSLESS
from dro_gait.nodes.rclpy_compat import Unwatched, no_events, queued, with_timestamps


class MatchingSubscription:
    """A subscription that starts reliable and volatile, and that `match` adapts to the publishers.

    `callback` gets the message and its time of arrival, on the wall clock.
    """

    def __init__(
        self,
        node: Node,
        types: tuple[str, ...],
        topic: str,
        callback: Callable[[Any, float], None],
        *,
        latched: bool = False,
        batched: bool = False,
        depth: int = LOSSLESS.depth,
    ) -> None:
        """Subscribes to `topic`, as the first of `types` until a publisher shows another.

        `latched` also asks transient-local publishers for their last message. `batched` leaves
        messages queued until `drain`, the newest `depth` of them.
        """
        self._group, self._depth = Unwatched() if batched else None, depth
        self.heard = 0
        self.sent: int | None = None
        """While `callback` runs, the publisher's own timestamp, if DDS gives it."""
        self._node, self._types, self._callback = node, types, callback
        self._topic = node.resolve_topic_name(topic)
        self._type, self._reliable = types[0], True
        self._wants_history, self._history = latched, None
        self._subscription = self._subscribe(ReliabilityPolicy.RELIABLE)

    def match(self) -> bool:
        """Adapts the type and the QoS to the publishers, and returns whether there are any."""
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        publishers = [found for found in publishers if found.topic_type in self._types]
        profiles = [found.qos_profile for found in publishers]
        reliable = all(profile.reliability != ReliabilityPolicy.BEST_EFFORT for profile in profiles)
        if publishers and (publishers[0].topic_type != self._type or self._reliable > reliable):
            self._node.destroy_subscription(self._subscription)
            self._type, self._reliable = publishers[0].topic_type, reliable
            policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
            self._subscription = self._subscribe(policy)
        for profile in profiles if self._wants_history and not self._history else ():
            if profile.durability == DurabilityPolicy.TRANSIENT_LOCAL:
                self._history = self._subscribe(profile.reliability, profile.durability)
                break
        return bool(publishers)

    def drain(self) -> None:
        """Hands each queued message of a batched subscription to the callback."""
        for subscription in filter(
            None, (self._history, self._subscription) if self._group else ()
        ):
            for message, timestamps in queued(subscription):
                self._receive(message, timestamps)

    def close(self) -> None:
        """Ends the subscription."""
        for subscription in filter(None, (self._subscription, self._history)):
            self._node.destroy_subscription(subscription)

    def _subscribe(self, reliability: Any, durability: Any = DurabilityPolicy.VOLATILE) -> Any:
        qos = QoSProfile(depth=self._depth, reliability=reliability, durability=durability)
        return self._node.create_subscription(
            resolve(self._type),
            self._topic,
            with_timestamps(self._receive),
            qos,
            callback_group=self._group,
            event_callbacks=no_events(),
        )

    def _receive(self, message: Any, timestamps: Mapping[str, int]) -> None:
        self.heard, self.sent = self.heard + 1, timestamps.get("source_timestamp")
        self._callback(message, timestamps.get("received_timestamp", 0) / 1e9 or time.time())
