"""logger_node: decisions, and outcomes or telemetry, in; rows of the dataset out."""

import math
import time
import uuid
from collections.abc import Mapping
from dataclasses import replace

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String

from dro_gait.files import dataset_path
from dro_gait.nodes.base import BaseNode
from dro_gait.nodes.messages import LATCHED
from dro_gait.nodes.subscription import MatchingSubscription
from dro_gait.recording.announcement import ANNOUNCEMENT, Announcement
from dro_gait.recording.recorder import Input, Recorder
from dro_gait.recording.segment import Segment
from dro_gait.storage.dataset import StorageError, Writer
from dro_gait.storage.records import Interruption, Records, Run, check_comparable

_RETRY = 2.0
_CHECKPOINT = 1.0
"""How often the open segment is written, so that a crash leaves a trace of it (s)."""
_MATCH = 0.5
_FAST = ("imu", "joint_states", "power")


class LoggerNode(BaseNode):
    NAME = "logger_node"

    def __init__(self) -> None:
        super().__init__()
        namespace = self.get_namespace()
        self.settings = replace(self.settings, robot=self.settings.robot or namespace.strip("/"))
        self._recorder = Recorder(self.settings)
        self._writer = Writer(dataset_path(self.settings.dataset, namespace), self.settings)
        self._check_dataset()
        self._run, self._started = str(uuid.uuid4()), time.time()
        self._inlets: dict[str, MatchingSubscription] = {}
        self._unwritten: list[Segment] = []
        self._stored_open: Interruption | None = None
        self._rows, self._failure = 0, ""
        self._write_at = self._checkpoint_at = self._match_at = 0.0
        self._explained: set[str] = set()
        self._announcer = self.create_publisher(String, ANNOUNCEMENT, LATCHED)
        for run, cut in self._writer.interruptions.items():
            self.get_logger().warning(cut.describe(run))

    def activate(self) -> None:
        recorder = self._recorder
        inputs = recorder.situation() | recorder.reports()
        for role, entry in (inputs | recorder.telemetry() if self._measuring else inputs).items():
            self._listen(role, entry)
        self._announcer.publish(String(data=Announcement.of(self._run, self.settings).text()))
        self.get_logger().info(f"Logging run {self._run} to {self._writer.path}")

    def deactivate(self) -> None:
        for inlet in self._inlets.values():
            inlet.drain()
            inlet.close()
        self._inlets.clear()
        self._unwritten += self._recorder.finish()
        self._store(math.inf)
        dropped = "".join(f"; dropped {n} ({why})" for why, n in self._recorder.dropped.items())
        self.get_logger().info(f"Logged {self._rows} rows{dropped}")
        if self._unwritten:
            self.get_logger().error(f"{len(self._unwritten)} rows could not be written")
        self._recorder = self._recorder.after_a_break()

    def tick(self, now: float) -> None:
        recorder = self._recorder
        if now >= self._match_at or not recorder.settled:
            self._match_at = now + _MATCH
            recorder.expect([role for role, inlet in self._inlets.items() if inlet.match()])
            for role in self._inlets.keys() & recorder.unneeded():
                self._inlets.pop(role).close()
        for inlet in self._inlets.values():
            inlet.drain()
        self._unwritten += recorder.take(now)
        self._store(now)
        for reason in recorder.dropped.keys() - self._explained:
            self._explained.add(reason)
            self.get_logger().warning(f"Dropped a segment ({reason}); /diagnostics counts the rest")

    def status(self) -> tuple[bytes, str, Mapping[str, object]]:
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
                **{f"heard: {role}": inlet.heard for role, inlet in self._inlets.items()},
            },
        )

    def close(self) -> None:
        self._writer.close()

    @property
    def _measuring(self) -> bool:
        return self._recorder.source == "telemetry"

    def _check_dataset(self) -> None:
        """A mismatch is better found before the walk than at its first row."""
        runs, recorder = self._writer.runs, self._recorder
        if recorder.settled or not {"outcome", "cost"} & {r.energy_source for r in runs.values()}:
            ours = Run("logger", energy_source=recorder.energy_source)
            check_comparable({**runs, "": ours}, self.settings, self._writer.path)

    def _listen(self, role: str, entry: Input) -> None:
        ways = {"latched": role in ("gait", "gait_actual"), "batched": role in _FAST}
        topic = self.settings.topic(role)
        self._inlets[role] = MatchingSubscription(self, entry.types, topic, entry.handle, **ways)

    def _store(self, now: float) -> None:
        """Rows are counted once they are on disk. Those that cannot be written wait their turn."""
        if now < self._write_at or not (self._unwritten or now >= self._checkpoint_at):
            return
        segment = self._recorder.unfinished()
        cut = Interruption.of(segment) if segment else None
        if not self._unwritten and cut == self._stored_open:
            return
        # Until its first row, a run's source may still change.
        settings, source = self.settings, self._recorder.energy_source if self._unwritten else None
        run = Run(
            "logger", self._started, settings.robot, settings.mass, source, settings.segment_length
        )
        records = Records.of(self._unwritten, self._run, run, settings)
        try:
            self._writer.append(replace(records, interruptions={self._run: cut} if cut else {}))
        except StorageError as error:
            if not self._failure:
                self.get_logger().error(f"{error}; keeping rows in memory until it works again")
            self._failure, self._write_at = str(error), time.monotonic() + _RETRY
        else:
            self._rows += len(self._unwritten)
            self._unwritten, self._failure, self._stored_open = [], "", cut
            self._checkpoint_at = time.monotonic() + _CHECKPOINT
