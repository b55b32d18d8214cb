"""Keeps a second selector or logger from running in a namespace that already has one."""

import errno
import math
import socket
import sys
import time
import uuid

from rclpy.node import Node
from std_msgs.msg import String

from dro_gait.nodes.messages import best_effort
from dro_gait.nodes.rclpy_compat import Unwatched, no_events, queued

_LISTENING = 0.25
"""How long a new node listens before it acts (s): two of a rival's claims, and local discovery."""
_EXPIRY = 0.5
"""After this long without a claim a rival is gone (s), as the selector is by its heartbeat."""


class Claim:
    """An active node's repeated claim to its role. Of two claims, the earlier one holds.

    The ROS graph cannot tell a rival from a node that was killed, which it lists for many seconds
    more. A killed node sends no claims. Discovery can take seconds, so on one Linux machine the
    claim is also a named socket, which the kernel frees when its process dies.
    """

    def __init__(self, node: Node, role: str) -> None:
        # A hidden topic, so that `ros2 bag record --all` cannot capture a claim and replay it.
        topic, qos = f"_{role}_claim", best_effort(20)
        self._publisher = node.create_publisher(String, topic, qos)
        self._subscription = node.create_subscription(
            String,
            topic,
            lambda _: None,
            qos,
            callback_group=Unwatched(),
            event_callbacks=no_events(),
        )
        role_id = f"{node.context.get_domain_id()} {node.get_namespace()} {role}"
        self._address = f"\0dro_gait {uuid.uuid5(uuid.NAMESPACE_URL, role_id)}"
        self._lock: socket.socket | None = None
        self._listening_since = time.monotonic()
        self._own = self._rival = ""
        self._rival_heard = -math.inf

    @property
    def contested(self) -> bool:
        """Whether another node claims the role too."""
        return time.monotonic() - self._rival_heard < _EXPIRY

    @property
    def lost(self) -> bool:
        """Whether another node claimed the role first."""
        return self.contested and self._rival < self._own

    def acquire(self) -> bool:
        """Starts to claim the role, and returns False if another node already does."""
        if sys.platform == "linux" and not self._lock:
            self._lock = socket.socket(socket.AF_UNIX)
            try:
                self._lock.bind(self._address)
            except OSError as error:
                self.release()
                if error.errno == errno.EADDRINUSE:
                    return False
        time.sleep(max(0.0, self._listening_since + _LISTENING - time.monotonic()))
        self.listen()
        self._own = f"{time.time_ns():020d} {uuid.uuid4()}"
        return not self.contested

    def release(self) -> None:
        """Frees the role for another node on this machine."""
        if self._lock:
            self._lock.close()
        self._lock = None

    def renew(self) -> None:
        """Sends the claim again. An active node calls this at every tick."""
        self._publisher.publish(String(data=self._own))

    def listen(self) -> None:
        """Reads the claims that have arrived."""
        for message, _ in queued(self._subscription):
            if message.data != self._own:
                self._rival, self._rival_heard = message.data, time.monotonic()
