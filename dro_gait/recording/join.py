"""Joins decisions with the report that covers them, by their stamps and in any order of arrival."""

import itertools
import math
from collections import Counter, deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dro_gait.config import Settings
from dro_gait.recording import cost
from dro_gait.recording.history import History, LoggedDecision
from dro_gait.recording.segment import Segment

QUIET = 0.5
"""Seconds without a decision after which none is taken to be on its way."""
PATIENCE = 10.0
"""The longest that a report waits for the decisions to catch up with it (s)."""
LATENCY = 0.25
"""The longest that a switch may take to reach the robot and show in its reports (s)."""
_KEPT = 120.0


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
    decision: LoggedDecision
    seconds: float


class DroppedError(Exception):
    """Its argument is the reason."""


class Joiner:
    """Stamps are on the ROS clock. `now` is on a steady one, and only decides how long to wait."""

    def __init__(self, settings: Settings, dropped: Counter[str]) -> None:
        self.history = History(settings)
        self._settings, self._dropped = settings, dropped
        self._arrived: list[Report] = []
        self._waiting: deque[tuple[float, Report]] = deque()
        self._joined: list[Segment] = []
        self._source = "outcome"
        self._previous_end = self._latest = self._last_heard = -math.inf

    def add_decision(self, decision: LoggedDecision) -> None:
        if decision.stamp < max(self.history.timelines["decision"].times[-1:], default=0) - LATENCY:
            # The clock went back, as when a bag loops. The two timelines must not mix.
            self._joined = self.take(math.inf, self._source)
            self.history.rewind(decision.stamp - LATENCY)
            self._previous_end = -math.inf
        self.history.timelines["decision"].add(decision.stamp, decision)

    def add_report(self, report: Report) -> None:
        self._arrived.append(report)

    def take(self, now: float, source: str) -> list[Segment]:
        """The segments whose decisions have all arrived. At `now=inf`, nothing is waited for."""
        self._source = source
        if self.history.latest != self._latest:
            self._latest, self._last_heard = self.history.latest, now
        self._waiting.extend((now, report) for report in self._arrived)
        self._arrived.clear()
        while self._waiting and (now == math.inf or self._is_due(*self._waiting[0], now)):
            self._settle(self._waiting.popleft()[1])
        needed = self._latest if source == "telemetry" else self._previous_end
        self.history.forget_before(needed - _KEPT)
        joined, self._joined = self._joined, []
        return joined

    def _is_due(self, arrival: float, report: Report, now: float) -> bool:
        quiet = now - max(arrival, self._last_heard) > QUIET
        return self._latest > report.end or quiet or now - arrival > PATIENCE

    def _settle(self, report: Report) -> None:
        try:
            if report.source != self._source:
                raise DroppedError(f"second source, {report.source}")
            previous, self._previous_end = self._previous_end, report.end
            self._joined.append(self._join(report, previous))
        except DroppedError as reason:
            self._dropped[str(reason)] += 1

    def _join(self, report: Report, previous_end: float) -> Segment:
        fell = holds_fall(report.outcomes, self._settings)
        if report.end == previous_end:
            raise DroppedError("repeated")
        start = previous_end if report.start is None else report.start
        spans = self._spans(start, report.end)
        if report.start is None and start == -math.inf:
            # The first report covers the walk so far, which began when terrain was first seen.
            spans = list(itertools.dropwhile(lambda span: span.decision.terrain is None, spans))
        if not spans:
            raise DroppedError("no decision")
        start = max(start, spans[0].decision.stamp)

        stretches = _stretches(spans, start)
        if len(stretches) > 1 and not fell:
            raise DroppedError("two gaits")
        seen = [[span for span in stretch if span.decision.terrain] for stretch in stretches]
        seen = [stretch for stretch in seen if stretch]
        if not seen:
            raise DroppedError("no terrain")
        # A fall ends its segment, so it belongs to the last gait unless the robot says otherwise.
        seen = [stretch for stretch in seen if stretch[0].decision.gait] or seen
        ran = next((s for s in reversed(seen) if s[0].decision.gait == report.gait), seen[-1])
        first = ran[0].decision
        if not (gait := report.gait or first.gait):
            raise DroppedError("no gait known to have run")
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
        propensity = first.propensity if gait == first.gait else None
        duration = report.end - start
        return Segment(start, duration, tuple(means[:classes]), gait, propensity, numbers)

    def _spans(self, start: float, end: float) -> list[_Span]:
        """Each decision that was in force between the two stamps, and for how long."""
        inside = self.history.between(start, end)
        # A live selector speaks at least once per timeout. After that, nothing is known.
        if not inside or end - inside[-1].stamp > PATIENCE + self._settings.terrain_timeout:
            return []
        edges = [max(start, inside[0].stamp), *(decision.stamp for decision in inside[1:]), end]
        lengths = [after - before for before, after in itertools.pairwise(edges)]
        return list(map(_Span, inside, lengths)) if start < end else []


def holds_fall(values: Mapping[str, float], settings: Settings) -> bool:
    """It also checks them, so that nothing is stored that training would refuse."""
    known = {name: np.array([value]) for name, value in values.items()}
    outcomes = cost.complete(known, 1, settings)
    for bad, problem in cost.faults(outcomes, settings):
        if bad[0]:
            raise DroppedError(problem)
    # A bare cost shows a fall only by being as high as a fall's penalty.
    penalised = values.get("cost", 0) >= settings.limits["tilt"].penalty > 0
    return penalised or bool(cost.failed(outcomes, settings)[0])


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
