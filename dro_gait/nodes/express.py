"""Serves one subscription past the executor, whose bookkeeping is most of its latency."""

from typing import Any

from rclpy.impl.implementation_singleton import rclpy_implementation

from dro_gait.nodes.rclpy_compat import Unwatched, queued


def spin_once(node: Any, executor: Any, express: Any) -> None:
    """Whenever another subscription or a timer is ready too, the executor keeps their order.

    Services wait for the node's next tick, since watching a dozen of them slows every wake-up.
    """
    watched = [
        each for each in node.subscriptions if not isinstance(each.callback_group, Unwatched)
    ]
    kinds = {
        "subscription": watched,
        "timer": list(node.timers),
        "client": list(node.clients),
    }
    subscriptions, *others = map(len, kinds.values())
    waiting = rclpy_implementation.WaitSet(subscriptions, 0, *others, 0, 0, node.context.handle)
    for kind, entities in kinds.items():
        add = getattr(waiting, f"add_{kind}")
        for entity in entities:
            add(entity.handle)
    alone = [express.handle.pointer]
    waiting.wait(-1)
    if waiting.get_ready_entities("subscription") != alone or waiting.get_ready_entities("timer"):
        executor.spin_once(timeout_sec=0)
    elif taken := next(queued(express), None):
        express.callback(taken[0])
