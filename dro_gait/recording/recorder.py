"""Messages in, segments out. The logger and `import` differ only in where they get the messages."""

import math
import posixpath
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.recording import messages, power
from dro_gait.recording.announcement import ANNOUNCEMENT
from dro_gait.recording.clock import AGREEMENT, Clock, Follower, seconds
from dro_gait.recording.history import History
from dro_gait.recording.join import LATENCY, DroppedError, Joiner, Report
from dro_gait.recording.segment import Segment
from dro_gait.recording.segmenter import Segmenter
from dro_gait.recording.signals import Signals
from dro_gait.terrain.labels import TerrainReader

DIAGNOSTICS = "diagnostic_msgs/msg/DiagnosticArray"
_FLOAT, _STRING = "std_msgs/msg/Float64", "std_msgs/msg/String"
_BEST_FIRST = ("outcome", "cost", "telemetry")
_KEPT_HISTORY = 30.0

Handler = Callable[[Any, float], None]
"""Takes a message, and its time of arrival in seconds."""


class Input(NamedTuple):
    types: tuple[str, ...]
    handle: Handler


class Recorder:
    """Reports are joined on the decisions' clock, and telemetry is cut on the odometry's."""

    def __init__(self, settings: Settings) -> None:
        self.dropped: Counter[str] = Counter()
        self.settled = settings.source != "auto"
        """Whether `source` is final. A run has one source, so that nothing is logged twice."""
        self.source = settings.source if self.settled else "telemetry"
        self._settings, self._terrain = settings, TerrainReader(settings)
        self._joiner = Joiner(settings, self.dropped)
        self._selector_clock, self._odometry_clock = Clock(), Clock()
        self._decision_time = Follower(self._odometry_clock).place
        self._history = History(settings)
        self._signals = Signals(settings, self._odometry_clock)
        self._segmenter = Segmenter(settings, self._history, self.dropped)
        self._finished: list[Segment] = []
        self._decided = False

    @property
    def energy_source(self) -> str:
        return power.describe(self._settings) if self.source == "telemetry" else self.source

    def expect(self, published: Collection[str]) -> None:
        """A robot that reports its own outcomes knows best."""
        if not self.settled:
            self.source = next(s for s in _BEST_FIRST if s in (*published, self.source))

    def situation(self) -> dict[str, Input]:
        """The topics that say what ground the robot was on, and in which gait."""
        guarded, contexts = self._guarded, (f"context/{name}" for name in self._settings.context)
        return {
            "decision": Input((DIAGNOSTICS,), guarded(self._on_decision)),
            "gait_actual": Input((_STRING,), partial(self._on_gait, "gait_actual")),
            "gait": Input((_STRING,), partial(self._on_gait, "gait")),
            self._terrain.role: Input((self._terrain.type,), self._on_terrain),
            **{name: Input((_FLOAT,), partial(self._on_number, name)) for name in contexts},
        }

    def reports(self) -> dict[str, Input]:
        return {
            "outcome": Input((DIAGNOSTICS,), self._guarded(self._on_outcome)),
            "cost": Input((_FLOAT,), self._on_cost),
        }

    def telemetry(self) -> dict[str, Input]:
        signals, settings = self._signals, self._settings
        energy = {
            "joints": Input(("sensor_msgs/msg/JointState",), signals.add_joints),
            "battery": Input(("sensor_msgs/msg/BatteryState",), signals.add_battery),
            "fields": Input((settings.energy_type,), signals.add_fields),
        }
        twists = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
        return {
            "odom": Input(("nav_msgs/msg/Odometry",), self._on_odometry),
            "imu": Input(("sensor_msgs/msg/Imu",), signals.add_imu),
            power.ROLES[settings.energy_source]: energy[settings.energy_source],
            "cmd_vel": Input(twists, signals.add_command),
        }

    def unneeded(self) -> list[str]:
        """The topics that no longer matter, and are too large or too fast to read for nothing."""
        telemetry = list(self.telemetry()) if self.source != "telemetry" else []
        return telemetry + [self._terrain.role, "gait"] * self._decided

    def after_a_break(self) -> "Recorder":
        """For the same run, with nothing joined across the break."""
        recorder = Recorder(self._settings)
        recorder.source, recorder.settled = self.source, self.settled
        recorder.dropped.update(self.dropped)
        return recorder

    def take(self, now: float) -> list[Segment]:
        """The segments that are complete. `now` is on a steady clock, and only limits waiting."""
        self._cut(now)
        joined, cut = self._joiner.take(now, self.source), self._finished + self._segmenter.finished
        self._finished, self._segmenter.finished = [], []
        segments = cut if self.source == "telemetry" else joined
        self.settled |= bool(segments)
        return segments

    def finish(self, *, cut_short: bool = False) -> list[Segment]:
        """All that is left. After a crash the open segment is not complete, and stays open."""
        self._cut(math.inf)
        if not cut_short:
            self._segmenter.close()
        return self.take(math.inf)

    def unfinished(self) -> Segment | None:
        return self._segmenter.unfinished() if self.source == "telemetry" else None

    def _cut(self, now: float) -> None:
        step = None
        for step in self._signals.steps(now):
            self._segmenter.add(step)
        if step or self.source != "telemetry":
            self._history.forget_before((step.time if step else math.inf) - _KEPT_HISTORY)

    def _start_afresh(self) -> None:
        self._cut(math.inf)
        self._segmenter.close()
        self._finished += self._segmenter.finished
        self._signals.restart()
        self._segmenter = Segmenter(self._settings, self._history, self.dropped)

    def _guarded(self, handler: Handler) -> Handler:
        def handle(message: Any, arrival: float) -> None:
            try:
                handler(message, arrival)
            except DroppedError as reason:
                self.dropped[str(reason)] += 1

        return handle

    def _on_odometry(self, message: Any, arrival: float) -> None:
        clock = self._odometry_clock
        before, offset = clock.time, clock.offset
        time = clock.follow(arrival, seconds(message.header.stamp))
        if time < before - LATENCY:
            # As when a bag loops or a simulator is reset. The two timelines must not mix.
            self.dropped["clock jumped back"] += 1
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

    def _on_gait(self, name: str, message: Any, arrival: float) -> None:
        try:
            gait = messages.known_gait(message.data, self._settings)
        except DroppedError:
            gait = ""  # Such as `stand`: it ends the gait before it, and is no gait itself.
        self._note(name, gait, arrival)

    def _on_terrain(self, message: Any, arrival: float) -> None:
        if not self._decided:
            try:
                terrain = messages.fractions_of(self._terrain.read(message), self._settings)
            except DroGaitError as reason:
                self.dropped[str(reason)] += 1
                terrain = None
            self._note("terrain", terrain, arrival)

    def _on_number(self, name: str, message: Any, arrival: float) -> None:
        self._note(name, message.data if math.isfinite(message.data) else None, arrival)

    def _note(self, name: str, value: Any, arrival: float) -> None:
        if not (self.settled and self.source == "telemetry"):
            self._joiner.history.timelines[name].add(arrival + self._selector_clock.offset, value)
        self._history.timelines[name].add(arrival + self._odometry_clock.offset, value)


def roles_for(source: str, settings: Settings) -> list[str]:
    """The topics without which `source` gives no outcomes."""
    sensors = ["odom", "imu", power.ROLES[settings.energy_source]]
    return sensors if source == "telemetry" else [source]


def pattern_of_topics(settings: Settings, namespace: str) -> str:
    """A regular expression for all that a bag needs, if it is to give the logger's rows."""
    recorder = Recorder(settings)
    roles = [ANNOUNCEMENT, *recorder.situation(), *recorder.reports(), *recorder.telemetry()]
    names = (posixpath.join("/", namespace.strip("/"), settings.topic(role)) for role in roles)
    return f"^({'|'.join(names)})$"
