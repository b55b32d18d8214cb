"""One timeline for streams whose stamps may be absent, zero or from another clock."""

import math
from collections import defaultdict
from typing import Any

STEPS_PER_SECOND = 10
"""Telemetry is gathered into steps, of which a gait cycle of 1 to 3 Hz holds several."""
MAX_GAP = 0.5
"""The silence after which a stream's value is unknown, which is about one gait cycle (s)."""
AGREEMENT = 2.0
"""A stamp this close to where its arrival puts it is on the leader's clock (s).

It is longer than the delays of a busy network, and far shorter than the offset of an unset clock.
"""
_CONTINUITY = 1.0
"""The period of the slowest streams, such as a battery's (s)."""


def seconds(stamp: Any) -> float:
    """Returns a ROS time in seconds."""
    time: float = stamp.sec + stamp.nanosec / 1e9
    return time


def stamp_of(message: Any) -> float:
    """Returns the stamp in the header of a message of any type, or 0 if it has none."""
    try:
        return seconds(message.header.stamp)
    except AttributeError:
        return 0.0


class Clock:
    """Follows the stamps of one leading stream, which may run at any rate or jump."""

    def __init__(self) -> None:
        self.offset = 0.0
        """Added to a time of arrival, it gives the leader's time."""
        self.time = -math.inf
        """The time of the leader's latest message."""

    def follow(self, arrival: float, stamp: float) -> float:
        """Takes a message of the leader, and returns its time."""
        if stamp:
            self.offset = stamp - arrival
        self.time = stamp or arrival + self.offset
        return self.time


class Follower:
    """Places one other stream's messages: by their stamps where those agree, else by arrival."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._trusted = clock, -math.inf

    def place(self, arrival: float, stamp: float) -> float:
        """Returns a message's time on the leader's clock."""
        expected = arrival + self._clock.offset
        # A stream that carries on from a trusted stamp stays trusted, however far it lags.
        if stamp and (0 < stamp - self._trusted < _CONTINUITY or abs(stamp - expected) < AGREEMENT):
            if self._clock.time > -math.inf:  # Agreeing with a leader not yet heard earns no trust.
                self._trusted = stamp
            return stamp
        return expected


class SampleBuffer:
    """Holds a stream's samples by the number of their step, until that step is taken."""

    def __init__(self, clock: Clock, max_gap: float = MAX_GAP) -> None:
        self.place = Follower(clock).place
        self.cells: dict[int, list[Any]] = defaultdict(list)
        self.latest = -math.inf
        self._floor = self._held_at = -(2**62)
        self._held: list[Any] = []
        self._max_gap = round(max_gap * STEPS_PER_SECOND)
        self._seen, self._heard = self.latest, -math.inf

    def add(self, time: float, sample: Any) -> None:
        """Files a sample. A late one joins the next step, since it may be the one with a fall."""
        self.latest, cell = time, int(time * STEPS_PER_SECOND)
        self.cells[cell if cell > self._floor else self._floor].append(sample)

    def take(self, cell: int) -> list[Any]:
        """Returns the step's samples or, across a short gap, the same list as last time."""
        if samples := self.cells.pop(cell, None):
            self._held, self._held_at = samples, cell
        return self._held if cell - self._held_at <= self._max_gap else []

    def close_before(self, cell: int | None) -> None:
        """Forgets the steps before `cell`."""
        if cell is not None:
            self._floor = cell
            for key in [key for key in self.cells if key < cell]:
                del self.cells[key]

    def is_live(self, now: float) -> bool:
        """Returns whether samples still arrive. `now` is on a steady clock."""
        if self.latest != self._seen:
            self._seen, self._heard = self.latest, now
        return now - self._heard < MAX_GAP
