"""What was seen, and which gait ran, at any recent time."""

import bisect
import math
from typing import Any, NamedTuple

from dro_gait.config import Settings

MAX_ENTRIES = 200_000


class LoggedDecision(NamedTuple):
    stamp: float
    gait: str | None
    """None if the robot was not given the gait, or did not take it."""
    terrain: tuple[float, ...] | None
    propensity: float | None
    context: tuple[float, ...] = ()


class Timeline:
    """Values, each in force until the next."""

    def __init__(self) -> None:
        self.times: list[float] = []
        self._values: list[Any] = []

    def add(self, time: float, value: Any) -> None:
        index = bisect.bisect_right(self.times, time)
        self.times.insert(index, time)
        self._values.insert(index, value)
        if len(self.times) > MAX_ENTRIES:
            self.forget_before(self.times[MAX_ENTRIES // 4])

    def at(self, time: float) -> tuple[float, Any]:
        """Since when, and what. None before the first value."""
        index = bisect.bisect_right(self.times, time)
        return (self.times[index - 1], self._values[index - 1]) if index else (-math.inf, None)

    def forget_before(self, time: float) -> None:
        index = max(0, bisect.bisect_right(self.times, time) - 1)
        del self.times[:index], self._values[:index]

    def cut(self, time: float) -> Any:
        """Removes what comes after `time`, and returns the last of that."""
        index = bisect.bisect_right(self.times, time)
        last = self._values[-1] if index < len(self.times) else None
        del self.times[index:], self._values[index:]
        return last


class History:
    """Decisions, or without a selector the bare topics. `actual` overrules either's gait."""

    def __init__(self, settings: Settings) -> None:
        contexts = (f"context/{name}" for name in settings.context)
        names = "decision", "terrain", "gait", "gait_actual", *contexts
        self.timelines = {name: Timeline() for name in names}
        self._decisions, self._terrain, self._gait, self._actual, *self._context = (
            self.timelines.values()
        )

    @property
    def latest(self) -> float:
        """The time of the last decision or observation."""
        return max(self._decisions.times[-1:] + self._terrain.times[-1:], default=-math.inf)

    def at(self, time: float) -> LoggedDecision:
        """Its stamp is that of the observation."""
        stamp, decision = self._decisions.at(time)
        if decision:
            _, gait, terrain, propensity, context = decision
        else:
            (stamp, terrain), gait, propensity = (
                self._terrain.at(time),
                self._gait.at(time)[1],
                None,
            )
            context = tuple(timeline.at(time)[1] for timeline in self._context)
            terrain = None if None in context else terrain
        if (actual := self._actual.at(time)[1]) is not None and actual != gait:
            gait, propensity = actual or None, None
        return LoggedDecision(stamp, gait, terrain, propensity, context)

    def between(self, start: float, end: float) -> list[LoggedDecision]:
        """Each state in force from `start` until `end`, stamped with when it began."""
        changes = set()
        for timeline in self.timelines.values():
            times = timeline.times
            changes.update(
                times[bisect.bisect_right(times, start) : bisect.bisect_left(times, end)]
            )
        states = [self.at(start), *map(self.at, sorted(changes))]
        times = [states[0].stamp, *sorted(changes)]
        return [
            s._replace(stamp=t) for s, t in zip(states, times, strict=True) if s.stamp > -math.inf
        ]

    def rewind(self, time: float) -> None:
        """The clock went back to `time`. A gait, which may be sent only once, stays in force."""
        for timeline in self.timelines.values():
            last = timeline.cut(time)
            if last is not None and timeline in (self._gait, self._actual):
                timeline.add(time, last)

    def forget_before(self, time: float) -> None:
        for timeline in self.timelines.values():
            timeline.forget_before(time)
