"""Joins decisions with the report that covers them, by their stamps and in any order of arrival."""

import bisect
import itertools
import math
from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from dro_gait.config import Settings
from dro_gait.data import cost
from dro_gait.data.dataset import Segment

QUIET = 0.5
"""Seconds without a decision after which none is taken to be on its way."""
PATIENCE = 10.0
"""The longest that a report waits for the decisions to catch up with it (s)."""
LATENCY = 0.25
"""The longest that a switch may take to reach the robot and show in its reports (s)."""
MAX_DECISIONS = 200_000

_stamp = attrgetter("stamp")


class Decided(NamedTuple):
    stamp: float
    gait: str
    terrain: tuple[float, ...] | None
    propensity: float | None
    context: tuple[float, ...] = ()


@dataclass(frozen=True)
class Report:
    source: str
    """`outcome` or `cost`."""
    start: float | None
    """None is the end of the previous report."""
    end: float
    outcomes: Mapping[str, float]
    gait: str | None = None


class _Span(NamedTuple):
    decision: Decided
    seconds: float


class _DroppedError(Exception):
    """Its argument is the reason."""


class Joiner:
    """Stamps are on the ROS clock. `now` is on a steady one, and only decides how long to wait."""

    def __init__(self, settings: Settings) -> None:
        self.source: str | None = None
        self.dropped: Counter[str] = Counter()
        self._settings = settings
        self._decisions: list[Decided] = []
        self._waiting: deque[tuple[float, Report]] = deque()
        self._joined: list[Segment] = []
        self._previous_end = -math.inf
        self._last_heard = -math.inf

    def add_decision(self, decision: Decided, now: float) -> None:
        if self._decisions and decision.stamp < self._decisions[-1].stamp - LATENCY:
            # The clock went back, as when a bag loops. The two timelines must not mix.
            while self._waiting:
                self._settle_next()
            self.forget()
        bisect.insort(self._decisions, decision, key=_stamp)
        if len(self._decisions) > MAX_DECISIONS:
            del self._decisions[: MAX_DECISIONS // 4]
        self._last_heard = now

    def add_report(self, report: Report, now: float) -> None:
        self._waiting.append((now, report))

    def take(self, now: float) -> list[Segment]:
        """The segments whose decisions have all arrived. At `now=inf`, nothing is waited for."""
        while self._waiting and self._is_due(*self._waiting[0], now):
            self._settle_next()
        joined, self._joined = self._joined, []
        return joined

    def forget(self) -> None:
        """After a break in listening, so that no report is joined across it."""
        self._decisions.clear()
        self._previous_end = -math.inf

    def _is_due(self, arrival: float, report: Report, now: float) -> bool:
        if self.source is None and now - arrival < QUIET:
            return False  # A robot that sends both kinds of report is heard on both first.
        overtaken = bool(self._decisions) and self._decisions[-1].stamp > report.end
        return overtaken or now - max(arrival, self._last_heard) > QUIET or now - arrival > PATIENCE

    def _settle_next(self) -> None:
        _, report = self._waiting.popleft()
        try:
            if report.source != (self.source or self._preferred_source(report)):
                raise _DroppedError(f"second source, {report.source}")
            previous, self._previous_end = self._previous_end, report.end
            self._joined.append(self._join(report, previous))
            self.source = report.source
        except _DroppedError as reason:
            self.dropped[str(reason)] += 1

    def _preferred_source(self, report: Report) -> str:
        richer = any(other.source == "outcome" for _, other in self._waiting)
        return "outcome" if richer else report.source

    def _join(self, report: Report, previous_end: float) -> Segment:
        holds_fall = self._check_outcomes(report.outcomes)
        if report.end == previous_end:
            raise _DroppedError("repeated")
        start = previous_end if report.start is None else report.start
        spans = self._spans(start, report.end)
        if report.start is None and start == -math.inf:
            # The first report covers the walk so far, which began when terrain was first seen.
            spans = list(itertools.dropwhile(lambda span: span.decision.terrain is None, spans))
        if not spans:
            raise _DroppedError("no decision")
        start = max(start, spans[0].decision.stamp)

        stretches = _stretches(spans, start)
        if len(stretches) > 1 and not holds_fall:
            raise _DroppedError("two gaits")
        seen = [[span for span in stretch if span.decision.terrain] for stretch in stretches]
        seen = [stretch for stretch in seen if stretch]
        if not seen:
            raise _DroppedError("no terrain")
        # A fall ends its segment, so it belongs to the last gait unless the robot says otherwise.
        ran = next((s for s in reversed(seen) if s[0].decision.gait == report.gait), seen[-1])
        first = ran[0].decision
        means = np.average(
            [(*(span.decision.terrain or ()), *span.decision.context) for span in ran],
            axis=0,
            weights=[span.seconds + 1e-12 for span in ran],
        ).tolist()
        classes = len(self._settings.terrains)
        numbers = {
            **report.outcomes,
            **dict(zip(self._settings.context, means[classes:], strict=True)),
        }
        gait = report.gait or first.gait
        propensity = first.propensity if gait == first.gait else None
        duration = report.end - start
        return Segment(start, duration, tuple(means[:classes]), gait, propensity, numbers)

    def _check_outcomes(self, values: Mapping[str, float]) -> bool:
        """Whether they hold a fall. Nothing is stored that training would refuse."""
        known = {name: np.array([value]) for name, value in values.items()}
        outcomes = cost.complete(known, 1, self._settings)
        for bad, problem in cost.faults(outcomes, self._settings):
            if bad[0]:
                raise _DroppedError(problem)
        # A bare cost shows a fall only by being as high as a fall's penalty.
        penalised = values.get("cost", 0) >= self._settings.limits["tilt"].penalty > 0
        return penalised or bool(cost.failed(outcomes, self._settings)[0])

    def _spans(self, start: float, end: float) -> list[_Span]:
        """Each decision that was in force between the two stamps, and for how long."""
        first = max(0, bisect.bisect_right(self._decisions, start, key=_stamp) - 1)
        inside = self._decisions[first : bisect.bisect_left(self._decisions, end, key=_stamp)]
        # A live selector speaks at least once per timeout. After that, nothing is known.
        if not inside or end - inside[-1].stamp > PATIENCE + self._settings.terrain_timeout:
            return []
        edges = [max(start, inside[0].stamp), *map(_stamp, inside[1:]), end]
        lengths = [after - before for before, after in itertools.pairwise(edges)]
        return list(map(_Span, inside, lengths)) if start < end else []


def _stretches(spans: list[_Span], start: float) -> list[list[_Span]]:
    """Runs of one gait, without the slivers that latency leaves at either end."""
    sliver = min(LATENCY, 0.1 * sum(span.seconds for span in spans))
    if len(spans) > 1 and spans[0].decision.stamp < start and spans[0].seconds <= LATENCY:
        spans = spans[1:]  # The previous segment's last decision, not yet replaced.
    runs = [list(run) for _, run in itertools.groupby(spans, lambda span: span.decision.gait)]
    for edge in (0, -1):
        if len(runs) > 1 and sum(span.seconds for span in runs[edge]) <= sliver:
            del runs[edge]
    return runs
