"""The one module that depends on how rclpy's versions differ, or on anything below its API.

It is written for Humble, Jazzy and Kilted.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.exceptions import InvalidHandle
from rclpy.node import Node
from rclpy.subscription import Subscription, SubscriptionEventCallbacks

_DECLARED_BY_ROS = ("use_sim_time", "qos_overrides.", "start_type_description_service")


class OverridesNode(Node):  # type: ignore[misc]
    """A node that can list the parameters it was started with, whatever their names and types."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True, **options)

    def declare_parameters(
        self, namespace: str, parameters: list[Any], ignore_override: bool = False
    ) -> Any:
        """Declares parameters as rclpy does, but accepts `[]`, whose type rclpy cannot infer."""
        for _, *rest in parameters:
            if len(rest) == 2 and rest[0] is None:
                rest[1].dynamic_typing = True
        return super().declare_parameters(namespace, parameters, ignore_override)

    def take_overrides(self) -> dict[str, Any]:
        """Returns the given parameters by name, and undeclares them so that they can be described.

        The parameters that ROS itself reads are left alone.
        """
        declared = self.get_parameters_by_prefix("")
        given = {k: p.value for k, p in declared.items() if not k.startswith(_DECLARED_BY_ROS)}
        for name in given:
            self.undeclare_parameter(name)
        # rcl refuses a key with no value, so None always stands for an empty list.
        return {name: [] if value is None else value for name, value in given.items()}


class Unwatched(ReentrantCallbackGroup):  # type: ignore[misc]
    """A callback group whose subscriptions never wake the executor. Read them with `queued`.

    On a topic of some hundred hertz, waking for each message costs more than using it.
    """

    def can_execute(self, entity: object) -> bool:
        """Returns False, which keeps `entity` out of the executor's wait set."""
        return False


def unwatch(subscription: Any) -> None:
    """Takes an existing subscription out of the executor's wait set."""
    # Its events too, which Fast DDS would wake for as long as a message is unread.
    unwatch_events(subscription)
    subscription.callback_group = Unwatched()


def unwatch_events(endpoint: Any) -> None:
    """Takes a publisher's or a subscription's QoS warnings out of the executor's wait set."""
    for handler in endpoint.event_handlers:
        handler.callback_group = Unwatched()


def queued(subscription: Any) -> Iterator[tuple[Any, dict[str, int]]]:
    """Yields each waiting message of a subscription, with its DDS timestamps."""
    try:
        with subscription.handle:
            for _ in range(subscription.qos_profile.depth):
                if not (taken := subscription.handle.take_message(subscription.msg_type, False)):
                    return
                yield taken
    except InvalidHandle:
        return  # rclpy drops its /clock subscription when `use_sim_time` is switched off.


def with_timestamps(callback: Callable[[Any, Mapping[str, int]], None]) -> Callable[..., None]:
    """Adapts a callback that takes a message and its DDS timestamps. Humble gives it none."""
    return callback if hasattr(Subscription, "CallbackType") else lambda m: callback(m, {})


def no_events() -> Any:
    """Returns `event_callbacks` without rclpy's QoS warnings, which slow down every wait."""
    return SubscriptionEventCallbacks(use_default_callbacks=False)
