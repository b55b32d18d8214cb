"""Reading a fast topic when it suits, since waking for each message costs more than using it."""

from collections.abc import Iterator
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.exceptions import InvalidHandle


class Unwatched(ReentrantCallbackGroup):  # type: ignore[misc]
    """Keeps its subscriptions out of the executor's wait set."""

    def can_execute(self, entity: object) -> bool:
        return False


def queued(subscription: Any) -> Iterator[tuple[Any, dict[str, int]]]:
    """Each waiting message, and its timestamps."""
    try:
        with subscription.handle:
            for _ in range(subscription.qos_profile.depth):
                if not (taken := subscription.handle.take_message(subscription.msg_type, False)):
                    return
                yield taken
    except InvalidHandle:
        return  # rclpy drops its /clock subscription when `use_sim_time` is switched off.
