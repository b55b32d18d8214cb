"""What was seen, and which gait ran, at any recent time."""

import bisect
import math
from typing import Any, NamedTuple

from dro_gait.config.perception import LabelSettings
from dro_gait.config.robot import ObservationSettings
from dro_gait.recording.problems import Problem

MAX_ENTRIES = 200_000
"""A limit on memory for when nothing ends a segment: over an hour of decisions at 50 Hz."""

NO_GAIT = Problem(
    "no gait",
    "gait",
    "or `gait_actual` names no gait that is known to have run",
    "publish one, and check `gaits` and `topics.gait_actual`",
)


def no_terrain(settings: LabelSettings) -> Problem:
    """Returns the problem of a segment on unknown ground."""
    streams = [f"context/{name}" for name in settings.context]
    if len(settings.terrains) > 1:
        streams.insert(0, settings.terrain_role)
    cause = "".join(f"or `{name}` " for name in streams[1:]) + "was silent, unusable or yet to come"
    fix = "publish it steadily, and check `terrain_timeout` and `look_ahead`"
    return Problem("no terrain", streams[0], cause, fix)


class LoggedDecision(NamedTuple):
    """What was observed at one time, and the gait that was in force."""

    stamp: float
    gait: str | None
    """None if the robot was not given the gait, or did not take it."""
    terrain: tuple[float, ...] | None
    propensity: float | None
    context: tuple[float, ...] = ()
    shift: float | None = None
    """The shift that an adapting selector estimated."""

    def columns(self) -> dict[str, float]:
        """Returns the further numbers that are stored with a segment that this decision began."""
        return {} if self.shift is None else {"shift": self.shift}


class Timeline:
    """Holds values that are each in force until the next."""

    def __init__(self) -> None:
        self.times: list[float] = []
        self._values: list[Any] = []

    def add(self, time: float, value: Any) -> None:
        """Puts `value` in force from `time`."""
        index = bisect.bisect_right(self.times, time)
        self.times.insert(index, time)
        self._values.insert(index, value)
        if len(self.times) > MAX_ENTRIES:
            self.forget_before(self.times[MAX_ENTRIES // 4])

    def at(self, time: float) -> tuple[float, Any]:
        """Returns when the value in force at `time` began, and the value, which may be None."""
        index = bisect.bisect_right(self.times, time)
        return (self.times[index - 1], self._values[index - 1]) if index else (-math.inf, None)

    def forget_before(self, time: float) -> None:
        """Drops the values that were no longer in force at `time`."""
        index = max(0, bisect.bisect_right(self.times, time) - 1)
        del self.times[:index], self._values[:index]

    def cut(self, time: float) -> Any:
        """Removes what comes after `time`, and returns the last of that."""
        index = bisect.bisect_right(self.times, time)
        last = self._values[-1] if index < len(self.times) else None
        del self.times[index:], self._values[index:]
        return last


class History:
    """Holds the decisions or, without a selector, the bare topics. `gait_actual` overrules both."""

    def __init__(self, settings: ObservationSettings) -> None:
        contexts = (f"context/{name}" for name in settings.context)
        names = "decision", "terrain", "gait", "gait_actual", *contexts
        self.timelines = {name: Timeline() for name in names}
        self._decisions, self._terrain, self._gait, self._actual, *self._context = (
            self.timelines.values()
        )
        self._has_one_class = len(settings.terrains) == 1
        self._observed = self._context if self._has_one_class else [self._terrain]

    @property
    def latest(self) -> float:
        """The time of the last decision or observation."""
        timelines = self._decisions, *self._observed
        return max((each.times[-1] for each in timelines if each.times), default=-math.inf)

    def at(self, time: float) -> LoggedDecision:
        """Returns the state at `time`, stamped with when it was observed."""
        stamp, decision = self._decisions.at(time)
        if decision:
            _, gait, terrain, propensity, context, shift = decision
        else:
            stamp = max(timeline.at(time)[0] for timeline in self._observed)
            terrain = (1.0,) if self._has_one_class else self._terrain.at(time)[1]
            gait, propensity, shift = self._gait.at(time)[1], None, None
            context = tuple(timeline.at(time)[1] for timeline in self._context)
            terrain = None if None in context else terrain
        if (actual := self._actual.at(time)[1]) is not None and actual != gait:
            gait, propensity = actual or None, None
        return LoggedDecision(stamp, gait, terrain, propensity, context, shift)

    def between(self, start: float, end: float) -> list[LoggedDecision]:
        """Returns each state in force from `start` until `end`, stamped with when it began."""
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
        """Drops all that came after `time`. A gait, which may be sent only once, stays in force."""
        for timeline in self.timelines.values():
            last = timeline.cut(time)
            if last is not None and timeline in (self._gait, self._actual):
                timeline.add(time, last)

    def forget_before(self, time: float) -> None:
        """Drops all that was no longer in force at `time`."""
        for timeline in self.timelines.values():
            timeline.forget_before(time)
