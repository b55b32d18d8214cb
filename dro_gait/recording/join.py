"""Joins decisions with the report that covers them, by their stamps and in any order of arrival."""

import itertools
import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dro_gait.config.recording import RecordingSettings
from dro_gait.recording.failures import ReportedFailures
from dro_gait.recording.history import NO_GAIT, History, LoggedDecision, no_terrain
from dro_gait.recording.problems import DroppedError, Findings, Problem
from dro_gait.recording.segment import Segment

QUIET = 0.5
"""After this long without a decision, five periods at 10 Hz, none is on its way (s)."""
PATIENCE = 10.0
"""The longest that a report waits for decisions, which is a few segments' time (s)."""
LATENCY = 0.25
"""The longest that a switch may take to show in the robot's reports: half a gait cycle (s)."""
_KEPT = 120.0
"""How far before the last report's end a new one may start, which is many segments' time (s)."""

_SECOND_SOURCE = Problem(
    "second source", "{0}", "is published beside `{1}`, which this run logs", "set `source`"
)
_REPEATED = Problem(
    "repeated", "{0}", "ends when the one before did", "publish each once, with its own stamp"
)
_NO_DECISION = Problem(
    "no decision",
    "{0}",
    "covers a time with no decision or terrain",
    "stamp it on the selector's clock, and give all nodes the same `use_sim_time`",
)
_TWO_GAITS = Problem(
    "two gaits", "{0}", "covers a switch", "report at each switch, or raise `switch.dwell`"
)


@dataclass(frozen=True)
class Report:
    """The robot's own statement of how an interval went."""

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


class Joiner:
    """Makes a segment of each report and the decisions that it covers.

    Stamps are on the ROS clock. `now` is on a steady one, and only decides how long to wait.
    """

    def __init__(self, settings: RecordingSettings, findings: Findings) -> None:
        self.history = History(settings)
        self._settings, self._findings = settings, findings
        self._failures = ReportedFailures(settings)
        self._arrived: list[Report] = []
        self._waiting: deque[tuple[float, Report]] = deque()
        self._joined: list[Segment] = []
        self._source = "outcome"
        self._previous_end = self._latest = self._last_heard = -math.inf

    def add_decision(self, decision: LoggedDecision) -> None:
        """Takes a decision."""
        if decision.stamp < max(self.history.timelines["decision"].times[-1:], default=0) - LATENCY:
            # The clock went back, as when a bag loops. The two timelines must not mix.
            self._joined = self.take(math.inf, self._source)
            self.history.rewind(decision.stamp - LATENCY)
            self._previous_end = -math.inf
        self.history.timelines["decision"].add(decision.stamp, decision)

    def add_report(self, report: Report) -> None:
        """Takes a report, which waits for the decisions that it covers."""
        self._arrived.append(report)

    def take(self, now: float, source: str) -> list[Segment]:
        """Returns the segments whose decisions have all arrived. `now=inf` waits for nothing."""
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
                raise DroppedError(_SECOND_SOURCE.about(report.source, self._source))
            previous, self._previous_end = self._previous_end, report.end
            self._joined.append(self._join(report, previous))
        except DroppedError as reason:
            self._findings.drop(*reason.args)

    def _join(self, report: Report, previous_end: float) -> Segment:
        fell = self._failures.shown_by(report.outcomes, report.source)
        if report.end == previous_end:
            raise DroppedError(_REPEATED.about(report.source))
        start = previous_end if report.start is None else report.start
        spans = self._spans(start, report.end)
        if report.start is None and start == -math.inf:
            # The first report covers the walk so far, which began when terrain was first seen.
            spans = list(itertools.dropwhile(lambda span: span.decision.terrain is None, spans))
        if not spans:
            raise DroppedError(_NO_DECISION.about(report.source))
        start = max(start, spans[0].decision.stamp)

        stretches = _stretches(spans, start)
        if len(stretches) > 1 and not fell:
            raise DroppedError(_TWO_GAITS.about(report.source))
        seen = [[span for span in stretch if span.decision.terrain] for stretch in stretches]
        seen = [stretch for stretch in seen if stretch]
        if not seen:
            raise DroppedError(no_terrain(self._settings))
        # A fall ends its segment, so it belongs to the last gait unless the robot says otherwise.
        seen = [stretch for stretch in seen if stretch[0].decision.gait] or seen
        ran = next((s for s in reversed(seen) if s[0].decision.gait == report.gait), seen[-1])
        first = ran[0].decision
        if not (gait := report.gait or first.gait):
            raise DroppedError(NO_GAIT)
        means = np.average(
            [(*(span.decision.terrain or ()), *span.decision.context) for span in ran],
            axis=0,
            weights=[span.seconds + 1e-12 for span in ran],
        ).tolist()
        classes = len(self._settings.terrains)
        numbers = {
            **report.outcomes,
            **first.columns(),
            **dict(zip(self._settings.context, means[classes:], strict=True)),
        }
        propensity = first.propensity if gait == first.gait else None
        duration = report.end - start
        return Segment(start, duration, tuple(means[:classes]), gait, propensity, numbers)

    def _spans(self, start: float, end: float) -> list[_Span]:
        """Returns each decision that was in force between the two stamps, and for how long."""
        inside = self.history.between(start, end)
        # A live selector speaks at least once per timeout. After that, nothing is known.
        if not inside or end - inside[-1].stamp > PATIENCE + self._settings.terrain_timeout:
            return []
        edges = [max(start, inside[0].stamp), *(decision.stamp for decision in inside[1:]), end]
        lengths = [after - before for before, after in itertools.pairwise(edges)]
        return list(map(_Span, inside, lengths)) if start < end else []


def _stretches(spans: list[_Span], start: float) -> list[list[_Span]]:
    """Returns the runs of one gait, without the slivers that latency leaves at either end."""
    sliver = min(LATENCY, 0.1 * sum(span.seconds for span in spans))
    if len(spans) > 1 and spans[0].decision.stamp < start and spans[0].seconds <= LATENCY:
        spans = spans[1:]  # The previous segment's last decision, not yet replaced.
    runs = [list(run) for _, run in itertools.groupby(spans, lambda span: span.decision.gait)]
    for edge in (0, -1):
        if len(runs) > 1 and sum(span.seconds for span in runs[edge]) <= sliver:
            del runs[edge]
    return runs
