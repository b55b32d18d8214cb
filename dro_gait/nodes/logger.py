"""logger_node: decisions and outcomes in, rows of the dataset out."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from std_msgs.msg import Float64

from dro_gait.data.dataset import Segment, Writer
from dro_gait.data.join import Joiner, Report
from dro_gait.errors import DroGaitError
from dro_gait.files import dataset_path
from dro_gait.nodes.base import BaseNode
from dro_gait.nodes.inlet import Inlet
from dro_gait.nodes.messages import read_decision, read_outcome

_RETRY = 2.0


class LoggerNode(BaseNode):
    NAME = "logger_node"

    def __init__(self) -> None:
        super().__init__()
        namespace = self.get_namespace()
        self._writer = Writer(
            dataset_path(self.settings.dataset, namespace),
            replace(self.settings, robot=self.settings.robot or namespace.strip("/")),
        )
        self._joiner = Joiner(self.settings)
        self._unwritten: list[Segment] = []
        self._rows = 0
        self._failure = ""
        self._retry_at = 0.0
        self._explained: set[str] = set()
        self._inlets = [
            Inlet(self, kind, topic, partial(self._receive, handler))
            for kind, topic, handler in (
                (DiagnosticArray, "decision", self._on_decision),
                (DiagnosticArray, "outcome", self._on_outcome),
                (Float64, "cost", self._on_cost),
            )
        ]

    def activate(self) -> None:
        self.get_logger().info(f"Logging run {self._writer.run} to {self._writer.path}")

    def deactivate(self) -> None:
        self._store(math.inf)
        self._joiner.forget()
        dropped = "".join(f"; dropped {n} ({why})" for why, n in self._joiner.dropped.items())
        self.get_logger().info(f"Logged {self._rows} rows{dropped}")
        if self._unwritten:
            self.get_logger().error(f"{len(self._unwritten)} rows could not be written")

    def tick(self, now: float) -> None:
        for inlet in self._inlets:
            inlet.match()
        self._store(now)
        for reason in self._joiner.dropped.keys() - self._explained:
            self._explained.add(reason)
            self.get_logger().warning(f"Dropped a report ({reason}); /diagnostics counts the rest")

    def status(self) -> tuple[bytes, str, Mapping[str, object]]:
        dropped = self._joiner.dropped
        return (
            DiagnosticStatus.ERROR if self._failure else DiagnosticStatus.OK,
            self._failure or f"{self._rows} rows",
            {
                "dataset": self._writer.path,
                "run": self._writer.run,
                "source": self._joiner.source,
                "rows": self._rows,
                "unwritten": len(self._unwritten),
                "dropped": dropped.total(),
                **{f"dropped: {reason}": count for reason, count in dropped.items()},
            },
        )

    def destroy_node(self) -> None:
        self._writer.close()
        super().destroy_node()

    def _receive(self, handler: Callable[[Any, float], None], message: Any, sent: float) -> None:
        try:
            if self.active:
                handler(message, sent)
        except DroGaitError as reason:
            self._joiner.dropped[str(reason)] += 1

    def _on_decision(self, message: DiagnosticArray, sent: float) -> None:
        if decision := read_decision(message, sent, self.settings):
            self._joiner.add_decision(decision, time.monotonic())

    def _on_outcome(self, message: DiagnosticArray, sent: float) -> None:
        self._joiner.add_report(read_outcome(message, sent, self.settings), time.monotonic())

    def _on_cost(self, message: Float64, sent: float) -> None:
        self._joiner.add_report(
            Report("cost", None, sent, {"cost": message.data}), time.monotonic()
        )

    def _store(self, now: float) -> None:
        """Rows are counted once they are on disk. Those that cannot be written wait their turn."""
        self._unwritten += self._joiner.take(now)
        if not (self._unwritten and self._joiner.source) or now < self._retry_at:
            return
        try:
            self._writer.append(self._unwritten, self._joiner.source)
        except DroGaitError as error:
            if not self._failure:
                self.get_logger().error(f"{error}; keeping rows in memory until it works again")
            self._failure, self._retry_at = str(error), time.monotonic() + _RETRY
        else:
            self._rows += len(self._unwritten)
            self._unwritten, self._failure = [], ""
