"""One timeline for streams whose stamps may be absent, zero or from another clock."""

import math
from typing import Any

AGREEMENT = 2.0
"""A stamp this close to where its arrival puts it is taken to be on the leader's clock (s)."""
_CONTINUITY = 1.0


def seconds(stamp: Any) -> float:
    time: float = stamp.sec + stamp.nanosec / 1e9
    return time


class Clock:
    """Follows the stamps of one leading stream, which may run at any rate or jump."""

    def __init__(self) -> None:
        self.offset = 0.0
        """Added to a time of arrival, it gives the leader's time."""
        self.time = -math.inf
        """Of the leader's latest message."""

    def follow(self, arrival: float, stamp: float) -> float:
        if stamp:
            self.offset = stamp - arrival
        self.time = stamp or arrival + self.offset
        return self.time


class Follower:
    """Places one other stream's messages: by their stamps where those agree, else by arrival."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._trusted = clock, -math.inf

    def place(self, arrival: float, stamp: float) -> float:
        expected = arrival + self._clock.offset
        # A stream that carries on from a trusted stamp stays trusted, however far it lags.
        if stamp and (0 < stamp - self._trusted < _CONTINUITY or abs(stamp - expected) < AGREEMENT):
            self._trusted = stamp
            return stamp
        return expected
