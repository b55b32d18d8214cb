"""Plays a scripted robot's messages into a sandbox."""

import time

from benchmarks.walker import STORE
from dro_gait.nodes.interfaces import resolve
from dro_gait.nodes.messages import LOSSLESS


def player(sandbox, messages, qos=LOSSLESS, readers=1):
    """Returns a function that publishes `messages` at their pace, until `meanwhile` holds."""
    kinds = {sent.topic: sent.message.__msgtype__ for sent in messages}
    publishers = {t: sandbox.publisher(resolve(k), t, qos, readers) for t, k in kinds.items()}
    packed = [bytes(STORE.serialize_cdr(sent.message, kinds[sent.topic])) for sent in messages]

    def play(meanwhile=lambda sent: None):
        begun = time.monotonic() - messages[0].arrival
        for sent, data in zip(messages, packed, strict=True):
            time.sleep(max(0, begun + sent.arrival - time.monotonic()))
            publishers[sent.topic].publish(data)
            if meanwhile(sent):
                return

    return play
