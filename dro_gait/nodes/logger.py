"""logger_node, which turns decisions and outcomes or telemetry into rows of the dataset."""

import math
import time
import uuid
from dataclasses import replace

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String

from dro_gait.errors import DroGaitError
from dro_gait.files import dataset_path
from dro_gait.nodes.base import BaseNode, Status
from dro_gait.nodes.messages import LATCHED
from dro_gait.nodes.subscription import MatchingSubscription
from dro_gait.recording.announcement import ANNOUNCEMENT, Announcement
from dro_gait.recording.recorder import Recorder
from dro_gait.recording.segment import Segment
from dro_gait.recording.segmenter import MEASURED
from dro_gait.recording.topics import Input, by_topic
from dro_gait.storage.dataset import Writer
from dro_gait.storage.records import Interruption, Records, Run, check_comparable

_RETRY = 2.0
"""The wait after a failed write (s). It is twice as long as a write blocks on a locked file."""
_CHECKPOINT = 1.0
"""How often the open segment is written, so that a crash leaves a trace of it (s)."""
_MATCH = 0.5
"""How often publishers are looked for (s), which is about as long as discovery takes."""
_FAST = ("imu", "joint_states", "power")
"""These come at hundreds of hertz, so they are read in a batch at each tick."""


class LoggerNode(BaseNode):
    """Runs a `Recorder` on a robot's topics, and writes each segment as it is finished."""

    NAME = "logger_node"
    EXCLUSIVE = True

    def __init__(self) -> None:
        super().__init__()
        namespace = self.get_namespace()
        self.settings = replace(self.settings, robot=self.settings.robot or namespace.strip("/"))
        self._recorder = Recorder(self.settings)
        self._writer = Writer(dataset_path(self.settings.dataset, namespace), self.settings)
        self._check_dataset()
        self._run, self._started = str(uuid.uuid4()), time.time()
        self._subscribed: dict[str, MatchingSubscription] = {}
        self._unwritten: list[Segment] = []
        self._stored_open: Interruption | None = None
        self._rows, self._failure = 0, ""
        self._write_at = self._checkpoint_at = self._match_at = 0.0
        self._explained: set[str] = set()
        self._announcer = self.create_publisher(String, ANNOUNCEMENT, LATCHED)
        for run, cut in self._writer.interruptions.items():
            self.get_logger().warning(cut.describe(run))

    def activate(self) -> None:
        """Subscribes to the robot's topics, and announces the run."""
        recorder = self._recorder
        # Kept apart, since telemetry is closed if the robot turns out to report its own outcomes.
        groups = [recorder.situation() | recorder.reports()]
        for inputs in groups + [recorder.telemetry()] * (recorder.source == "telemetry"):
            for role, entry in by_topic(inputs, self.settings).items():
                self._listen(role, entry)
        self._announcer.publish(String(data=Announcement.of(self._run, self.settings).text()))
        self.get_logger().info(f"Logging run {self._run} to {self._writer.path}")

    def deactivate(self) -> None:
        """Ends the open segment, writes what is left, and sums up the run."""
        for subscription in self._subscribed.values():
            subscription.drain()
            subscription.close()
        self._subscribed.clear()
        self._unwritten += self._recorder.finish()
        self._store(math.inf)
        self._explain()
        self.get_logger().info(f"Logged {self._rows} rows")
        for reason, count in self._recorder.dropped.most_common():
            self.get_logger().info(f"Dropped {count} ({reason})")
        self._recorder = self._recorder.after_a_break()

    def tick(self, now: float) -> None:
        """Reads the queued messages, and writes the segments that they complete."""
        recorder = self._recorder
        if now >= self._match_at or not recorder.settled:
            self._match_at = now + _MATCH
            recorder.expect(
                [role for role, subscription in self._subscribed.items() if subscription.match()]
            )
            for role in self._subscribed.keys() & recorder.unneeded():
                self._subscribed.pop(role).close()
        for subscription in self._subscribed.values():
            subscription.drain()
        self._unwritten += recorder.take(now)
        if problem := self._unmeasured_outcomes():
            self.fail(problem)
        else:
            self._store(now)
        self._explain()

    def status(self) -> Status:
        """Returns the counts of rows, of losses by reason, and of messages by topic."""
        dropped = self._recorder.dropped
        return (
            DiagnosticStatus.ERROR if self._failure else DiagnosticStatus.OK,
            self._failure or f"{self._rows} rows",
            {
                "dataset": self._writer.path,
                "run": self._run,
                "source": self._recorder.energy_source,
                "rows": self._rows,
                "unwritten": len(self._unwritten),
                "interrupted": len(self._writer.interruptions),
                "dropped": dropped.total(),
                **{f"dropped: {reason}": count for reason, count in dropped.items()},
                **{
                    f"heard: {role}": subscription.heard
                    for role, subscription in self._subscribed.items()
                },
            },
        )

    def close(self) -> None:
        """Tries once more to write the rows that wait, and fails the node if some are left."""
        if self._unwritten:
            self._store(math.inf)
        self._writer.close()
        if self._unwritten:
            self.fail(f"{len(self._unwritten)} rows were not saved: {self._failure}")

    def _explain(self) -> None:
        """Warns of each problem the first time that it appears."""
        findings = self._recorder.findings
        losses = (f"Dropped, and counted on /diagnostics: {why}" for why in findings.dropped)
        for text in (*map(str, findings.notes), *losses):
            if text not in self._explained:
                self._explained.add(text)
                self.get_logger().warning(text)

    def _unmeasured_outcomes(self) -> str:
        """Returns why no row of this run could ever be written, or nothing."""
        settings, recorder = self.settings, self._recorder
        if recorder.settled and recorder.source == "telemetry":
            for name in (*settings.weights, *settings.limits):
                if name not in MEASURED:
                    return (
                        f"the cost needs `{name}`, which telemetry does not give: "
                        f"publish it on `outcome`, or remove `outcomes.{name}`"
                    )
        return ""

    def _check_dataset(self) -> None:
        """Refuses a dataset of another energy source now, and not at the walk's first row."""
        runs, recorder = self._writer.runs, self._recorder
        if recorder.settled or not {"outcome", "cost"} & {r.energy_source for r in runs.values()}:
            ours = Run("logger", energy_source=recorder.energy_source)
            check_comparable({**runs, "": ours}, self.settings, self._writer.path)

    def _listen(self, role: str, entry: Input) -> None:
        ways = {"latched": role in ("gait", "gait_actual"), "batched": role in _FAST}
        topic = self.settings.topic(role)
        self._subscribed[role] = MatchingSubscription(
            self, entry.types, topic, entry.handle, **ways
        )

    def _store(self, now: float) -> None:
        """Writes the finished rows, and notes the open one. Rows that cannot be written wait."""
        if now < self._write_at or not (self._unwritten or now >= self._checkpoint_at):
            return
        self._checkpoint_at = time.monotonic() + _CHECKPOINT
        segment = self._recorder.unfinished()
        cut = Interruption.of(segment) if segment else None
        try:
            if moved := self._writer.reopen_if_moved():
                self.get_logger().warning(
                    f"{self._writer.path} was moved or deleted after {self._rows} rows of this "
                    "run, and has been opened afresh for the rest"
                )
            if moved or self._unwritten or cut != self._stored_open:
                self._writer.append(self._records(cut))
        except DroGaitError as error:
            if str(error) != self._failure:
                self.get_logger().error(f"{error}; keeping rows in memory until it works again")
            self._failure, self._write_at = str(error), time.monotonic() + _RETRY
        else:
            self._rows += len(self._unwritten)
            self._unwritten, self._failure, self._stored_open = [], "", cut

    def _records(self, cut: Interruption | None) -> Records:
        settings, recorder = self.settings, self._recorder
        run = Run("logger", self._started, settings.robot, settings.mass)
        run = run._replace(segment_length=settings.segment_length)
        if self._unwritten:  # Until its first row, a run's source may still change.
            run = run._replace(
                energy_source=recorder.energy_source, tilt_reference=recorder.tilt_reference
            )
        records = Records.of(self._unwritten, self._run, run, settings)
        return replace(records, interruptions={self._run: cut} if cut else {})
