"""Turns messages into segments. The logger, `import` and `doctor` differ only in their source."""

import math
import posixpath
from collections import Counter
from collections.abc import Collection
from functools import partial
from typing import Any

from dro_gait.arrays import LARGEST_MEASUREMENT
from dro_gait.config.recording import RecordingSettings
from dro_gait.errors import DroGaitError
from dro_gait.recording import messages, power
from dro_gait.recording.announcement import ANNOUNCEMENT
from dro_gait.recording.clock import AGREEMENT, Clock, Follower, seconds
from dro_gait.recording.history import History
from dro_gait.recording.join import LATENCY, Joiner, Report
from dro_gait.recording.orientation import ImuReader
from dro_gait.recording.problems import DroppedError, Findings, Problem
from dro_gait.recording.segment import Segment
from dro_gait.recording.segmenter import Segmenter
from dro_gait.recording.signals import OdometryFilter, Signals
from dro_gait.recording.topics import Handler, Input
from dro_gait.terrain.fractions import fault
from dro_gait.terrain.labels import TerrainReader

DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
_FLOAT = "std_msgs/msg/Float64"
_BEST_FIRST = ("outcome", "cost", "telemetry")
_KEPT_HISTORY = 30.0
"""How long decisions are kept after their step, in case the clock goes back a little (s)."""

_CLOCK_JUMPED = Problem(
    "clock jumped back",
    "odom",
    "has stamps that went back, as in a bag that loops or with a second publisher",
    "if neither is meant, set `topics.odom`",
)
_NEVER_MOVED = Problem(
    "no distance",
    "odom",
    "shows no motion in its pose or its twist",
    "if the robot walked, set `topics.odom`",
)
_BAD_TERRAIN = Problem("unusable terrain", "{0}", "cannot be used ({1})", "{2}")


class Recorder:
    """Takes a robot's messages through the handlers that it lists, and gives segments.

    Reports are joined on the decisions' clock, and telemetry is cut on the odometry's.
    """

    def __init__(self, settings: RecordingSettings, findings: Findings | None = None) -> None:
        self.findings = findings or Findings()
        self.distance = 0.0
        """How far the robot has walked (m). Like `fallen`, it advances in `take`."""
        self.fallen = False
        """True from a fall until the robot is upright and moving again."""
        self.speed = math.nan
        """The speed in the latest twist (m/s)."""
        self.settled = settings.source != "auto"
        """Whether `source` is final. A run has one source, so that nothing is logged twice."""
        self.source = settings.source if self.settled else "telemetry"
        self._settings, self._terrain = settings, TerrainReader(settings)
        self._joiner = Joiner(settings, self.findings)
        self._selector_clock, self._odometry_clock = Clock(), Clock()
        self._decision_time = Follower(self._odometry_clock).place
        self._history = History(settings)
        self._odometry_filter = OdometryFilter(self.findings)
        self._new_timeline()
        self._finished: list[Segment] = []
        self._decided = False

    @property
    def dropped(self) -> Counter[str]:
        """How many segments or messages were lost, by a sentence that names cause and cure."""
        return self.findings.dropped

    @property
    def energy_source(self) -> str:
        """The description of how this run's energy is measured."""
        return power.describe(self._settings) if self.source == "telemetry" else self.source

    @property
    def tilt_reference(self) -> str | None:
        """What this run's tilt is measured against, or None if the robot reports its own."""
        return "slope" if self.source == "telemetry" else None

    def expect(self, published: Collection[str]) -> None:
        """Picks the best source among the `published` roles. A robot's own outcomes come first."""
        if not self.settled:
            self.source = next(s for s in _BEST_FIRST if s in (*published, self.source))

    def situation(self) -> dict[str, Input]:
        """Returns the topics that say what ground the robot was on, and in which gait."""
        guarded, contexts = self._guarded, (f"context/{name}" for name in self._settings.context)
        actual, terrain = messages.GaitReader(self._settings), self._terrain
        ground = {terrain.role: Input(terrain.types, self._on_terrain)}
        return {
            "decision": Input((DIAGNOSTICS,), guarded(self._on_decision)),
            "gait_actual": Input(actual.types, partial(self._on_gait_actual, actual)),
            "gait": Input(messages.STRING, self._on_gait),
            **(ground if len(self._settings.terrains) > 1 else {}),
            **{name: Input((_FLOAT,), partial(self._on_number, name)) for name in contexts},
        }

    def reports(self) -> dict[str, Input]:
        """Returns the topics on which a robot may report how it fared."""
        return {
            "outcome": Input((DIAGNOSTICS,), self._guarded(self._on_outcome)),
            "cost": Input((_FLOAT,), self._on_cost),
        }

    def telemetry(self) -> dict[str, Input]:
        """Returns the topics from which outcomes are measured. Several may share one name."""
        energy = power.ROLES[self._settings.energy_source]
        twists = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
        return {
            "odom": Input(("nav_msgs/msg/Odometry",), self._on_odometry),
            "imu": Input(ImuReader(self._settings).types, self._on_imu),
            energy: Input(self._signals.meter.types, self._on_power),
            "cmd_vel": Input(twists, self._on_command),
        }

    def inputs(self) -> dict[str, Input]:
        """Returns every topic that may be read."""
        return self.situation() | self.reports() | self.telemetry()

    def unneeded(self) -> list[str]:
        """Returns the topics that no longer matter, and are costly to read for nothing."""
        telemetry = list(self.telemetry()) if self.source != "telemetry" else []
        return telemetry + [self._terrain.role, "gait"] * self._decided

    def after_a_break(self) -> "Recorder":
        """Returns a recorder for the same run, with nothing joined across the break."""
        recorder = Recorder(self._settings, self.findings)
        recorder.source, recorder.settled = self.source, self.settled
        return recorder

    def take(self, now: float) -> list[Segment]:
        """Returns the newly complete segments. `now` is on a steady clock, and limits waiting."""
        self._cut(now)
        joined, cut = self._joiner.take(now, self.source), self._finished + self._segmenter.finished
        self._finished, self._segmenter.finished = [], []
        segments = cut if self.source == "telemetry" else joined
        self.settled |= bool(segments)
        return segments

    def finish(self, *, cut_short: bool = False) -> list[Segment]:
        """Returns all that is left. After a crash, the open segment stays open."""
        self._cut(math.inf)
        has_odometry = self._odometry_clock.time > -math.inf
        is_explained = self.distance or self.findings.losses
        if self.source == "telemetry" and has_odometry and not is_explained:
            self.findings.note(_NEVER_MOVED)
        if not cut_short:
            self._segmenter.close()
        return self.take(math.inf)

    def unfinished(self) -> Segment | None:
        """Returns the segment that is being measured, if there is one."""
        return self._segmenter.unfinished() if self.source == "telemetry" else None

    def _cut(self, now: float) -> None:
        step = None
        for step in self._signals.steps(now):
            self._segmenter.add(step)
            self.distance, self.fallen = self.distance + step.chord, step.fallen
        if step or self.source != "telemetry":
            self._history.forget_before((step.time if step else math.inf) - _KEPT_HISTORY)

    def _start_afresh(self) -> None:
        self._cut(math.inf)
        self._segmenter.close()
        self._finished += self._segmenter.finished
        self._new_timeline()

    def _new_timeline(self) -> None:
        self._signals = Signals(self._settings, self._odometry_clock, self.findings)
        self._segmenter = Segmenter(self._settings, self._history, self.findings)

    def _guarded(self, handler: Handler) -> Handler:
        def handle(message: Any, arrival: float) -> None:
            try:
                handler(message, arrival)
            except DroppedError as reason:
                self.findings.drop(*reason.args)

        return handle

    def _on_imu(self, message: Any, arrival: float) -> None:
        self._signals.add_imu(message, arrival)

    def _on_power(self, message: Any, arrival: float) -> None:
        self._signals.meter.add(message, arrival)

    def _on_command(self, message: Any, arrival: float) -> None:
        self._signals.add_command(message, arrival)

    def _on_odometry(self, message: Any, arrival: float) -> None:
        if (stamp := self._odometry_filter.stamp(message, arrival)) is None:
            return
        clock, linear = self._odometry_clock, message.twist.twist.linear
        self.speed = math.hypot(linear.x, linear.y)
        before, offset = clock.time, clock.offset
        time = clock.follow(arrival, stamp)
        if time < before - LATENCY:
            # As when a bag loops or a simulator is reset. The two timelines must not mix.
            self.findings.drop(_CLOCK_JUMPED)
            self._start_afresh()
            self._history.rewind(time)
        elif clock.offset < offset - AGREEMENT:
            # The clock stood still or is new, so unstamped messages were placed in its future.
            if before == -math.inf:
                self._start_afresh()
            self._history.rewind(time)
        self._signals.add_odometry(message, time)

    def _on_decision(self, message: Any, arrival: float) -> None:
        stamp, self._decided = seconds(message.header.stamp), True
        decision = messages.read_decision(message, self._follow(arrival, stamp), self._settings)
        if self.source == "telemetry":
            self._history.timelines["decision"].add(self._decision_time(arrival, stamp), decision)
        self._joiner.add_decision(decision)

    def _on_outcome(self, message: Any, arrival: float) -> None:
        stamp = seconds(message.header.stamp)
        if not self._decided:
            self._follow(arrival, stamp)
        time = stamp or arrival + self._selector_clock.offset
        self._add_report(messages.read_outcome(message, time, self._settings))

    def _on_cost(self, message: Any, arrival: float) -> None:
        time = arrival + self._selector_clock.offset
        self._add_report(Report("cost", None, time, {"cost": message.data}))

    def _add_report(self, report: Report) -> None:
        self.expect([report.source])
        self._joiner.add_report(report)

    def _follow(self, arrival: float, stamp: float) -> float:
        offset, clock = self._selector_clock.offset, self._selector_clock
        before, time = clock.time, clock.follow(arrival, stamp)
        if clock.offset < offset - AGREEMENT and time >= before:
            self._joiner.history.rewind(time)
        return time

    def _on_gait(self, message: Any, arrival: float) -> None:
        # A name such as `stand` ends the gait before it, and is no gait itself.
        self._note("gait", messages.known_gait(message.data, self._settings), arrival)

    def _on_gait_actual(self, reader: messages.GaitReader, message: Any, arrival: float) -> None:
        self._note("gait_actual", reader.read(message), arrival)

    def _on_terrain(self, message: Any, arrival: float) -> None:
        if self._decided:
            return
        reader, terrain = self._terrain, None
        try:
            observation = reader.read(message)
            if not (terrain := messages.fractions_of(observation, self._settings)):
                why = fault(observation, len(self._settings.terrains))
                self.findings.note(_BAD_TERRAIN.about(reader.role, why, reader.advice))
        except DroGaitError as error:
            self.findings.drop(_BAD_TERRAIN.about(reader.role, error, reader.advice))
        self._note("terrain", terrain, arrival)

    def _on_number(self, name: str, message: Any, arrival: float) -> None:
        self._note(name, message.data if abs(message.data) < LARGEST_MEASUREMENT else None, arrival)

    def _note(self, name: str, value: Any, arrival: float) -> None:
        if not (self.settled and self.source == "telemetry"):
            self._joiner.history.timelines[name].add(arrival + self._selector_clock.offset, value)
        self._history.timelines[name].add(arrival + self._odometry_clock.offset, value)


def pattern_of_topics(settings: RecordingSettings, namespace: str) -> str:
    """Returns a regular expression for the topics that a bag needs to give the logger's rows."""
    roles = [ANNOUNCEMENT, *Recorder(settings).inputs()]
    names = (posixpath.join("/", namespace.strip("/"), settings.topic(role)) for role in roles)
    return f"^({'|'.join(dict.fromkeys(names))})$"
