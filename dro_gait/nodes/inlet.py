"""A subscription that loses nothing it can help, and knows when each message was sent."""

from collections.abc import Callable, Mapping
from typing import Any

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.subscription import Subscription

from dro_gait.nodes.messages import LOSSLESS, best_effort

# Humble's callbacks are given no message info.
_HAS_INFO = hasattr(Subscription, "CallbackType")


class Inlet:
    """Reliable, until `match` sees a best-effort publisher, which a reliable one never hears."""

    def __init__(
        self, node: Node, kind: Any, topic: str, callback: Callable[[Any, float], None]
    ) -> None:
        self._node, self._kind, self._topic, self._callback = node, kind, topic, callback
        self._receiver: Any = self._receive if _HAS_INFO else self._receive_bare
        self._subscription = node.create_subscription(kind, topic, self._receiver, LOSSLESS)
        self._reliable = True

    def match(self) -> None:
        if self._reliable and any(
            publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT
            for publisher in self._node.get_publishers_info_by_topic(self._subscription.topic_name)
        ):
            self._node.destroy_subscription(self._subscription)
            self._subscription = self._node.create_subscription(
                self._kind, self._topic, self._receiver, best_effort(LOSSLESS.depth)
            )
            self._reliable = False

    def _receive(self, message: Any, info: Mapping[str, int]) -> None:
        # DDS stamps messages with wall time, which says nothing of simulated time.
        if info["source_timestamp"] and not self._node.get_clock().ros_time_is_active:
            self._callback(message, info["source_timestamp"] / 1e9)
        else:
            self._receive_bare(message)

    def _receive_bare(self, message: Any) -> None:
        self._callback(message, self._node.get_clock().now().nanoseconds / 1e9)
