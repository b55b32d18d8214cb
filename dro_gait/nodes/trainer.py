"""trainer_node: trains a candidate from the dataset, and promotes or rolls back on request."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from dro_gait.errors import EXPECTED, DroGaitError, describe
from dro_gait.files import EXAMPLE_POLICY, dataset_path, policy_path
from dro_gait.nodes.base import BaseNode, Status
from dro_gait.nodes.policy_files import fall_model_path
from dro_gait.nodes.worker import Result, Worker
from dro_gait.serving.policy import Policy
from dro_gait.serving.store import PolicyStore
from dro_gait.storage.dataset import count_rows
from dro_gait.storage.tables.rules import names_rules

_INACTIVE = "the trainer is not active: activate it, or set `autostart`"
_RULES_STAY = (
    "`policy` names rules, which are never overwritten: name them as `baseline`, and unset `policy`"
)


class TrainerNode(BaseNode):
    """Offers `~/train`, `~/promote` and `~/rollback`, and keeps exploration's model up to date."""

    NAME = "trainer_node"

    def __init__(self) -> None:
        super().__init__()
        settings, namespace = self.settings, self.get_namespace()
        served = policy_path(settings.policy, namespace)
        if served == EXAMPLE_POLICY:
            raise DroGaitError(
                "the example policy is read-only: set `policy` to a file of your own"
            )
        self._serves_rules = names_rules(served)
        self._store = PolicyStore(served, settings)
        self._dataset = dataset_path(settings.dataset, namespace)
        self._refitter = _Refitter(self, self._dataset)
        self._worker: Worker | None = None
        self._job, self._stage, self._swapped = "", "", False
        self._finished = Future()
        self._last = Result(True, "idle")
        self._rows = self._rows_trained = 0

        # Reentrant, so that the node answers while a caller waits for the worker.
        waiting = ReentrantCallbackGroup()
        self.create_service(Trigger, "~/train", self._on_train, callback_group=waiting)
        self.create_service(Trigger, "~/promote", self._on_promote, callback_group=waiting)
        self.create_service(Trigger, "~/rollback", self._on_rollback)

    def activate(self) -> None:
        """Starts to count new rows from the dataset as it stands."""
        self._rows_trained = self._count_rows()
        self.get_logger().info(f"Ready to train {self._store.candidate} from {self._dataset}")

    def deactivate(self) -> None:
        """Kills the worker processes."""
        self._refitter.stop()
        if self._worker:
            self._finish(Result(False, f"{self._job} was stopped"))

    def tick(self, now: float) -> None:
        """Starts whatever new rows call for, and follows the job that runs."""
        threshold = self.settings.train_after_rows
        if self._refitter.wanted:
            self._refitter.tick(self._count_rows())
        if not self._worker:
            if threshold and self._count_rows() - self._rows_trained >= threshold:
                self._train()
        elif result := self._worker.result():
            self._finish(self._conclude(result))
        else:
            if self._worker.stage != self._stage:
                self._stage = self._worker.stage
                self.get_logger().info(self._stage.capitalize())
            self.report()

    def status(self) -> Status:
        """Returns the progress of the job that runs, or else how the last one ended."""
        values = {"dataset": self._dataset, "candidate": self._store.candidate}
        if self._worker:
            progress = {"progress": f"{self._worker.done:.2f}"}
            return DiagnosticStatus.OK, self._worker.stage, values | progress
        last = self._refitter.failure or self._last
        level = DiagnosticStatus.OK if last.succeeded else DiagnosticStatus.ERROR
        return level, last.summary.partition("\n")[0], values

    async def _on_train(self, *_: object) -> Trigger.Response:
        if busy := self._busy():
            return Trigger.Response(message=busy)
        self._train()
        return _response(await self._finished)

    async def _on_promote(self, *_: object) -> Trigger.Response:
        if refusal := self._busy() or self._serves_rules * _RULES_STAY:
            return Trigger.Response(message=refusal)
        try:
            self._store.checked_candidate()
        except EXPECTED as error:
            return Trigger.Response(message=describe(error))
        self._start("judging", self._dataset, self._store.candidate, self._store.served)
        return _response(await self._finished)

    def _on_rollback(self, *_: object) -> Trigger.Response:
        if not self.active:
            return Trigger.Response(message=_INACTIVE)
        if (result := self._swap(self._store.rollback)).succeeded:
            self.get_logger().info(result.summary)
        return _response(result)

    def _busy(self) -> str:
        return _INACTIVE if not self.active else f"already {self._job}" if self._worker else ""

    def _train(self) -> None:
        self._rows_trained = self._count_rows()
        rival = (
            self._store.served if self.settings.auto_promote and not self._serves_rules else None
        )
        self._start("training", self._dataset, self._store.candidate, rival)

    def _start(self, job: str, *paths: Path | None) -> None:
        self._job, self._swapped = job, False
        self._finished = Future(executor=self.executor)
        self._worker = Worker(self.settings)
        self._worker.start(job, *paths)

    def _conclude(self, result: Result) -> Result:
        """Promotes the candidate if the job approved it, and returns what to reply."""
        if not result.approved:
            return result
        if self._swapped:
            promotion = Result(False, f"Not promoted: the served policy changed while {self._job}")
        elif self._job == "training" and self._store.rolled_back:
            promotion = Result(False, "Not promoted: after a rollback, only `promote` can do that")
        else:
            promotion = self._swap(self._store.promote)
        if self._job == "training":
            return Result(True, f"{result.summary}\n{promotion.summary}")
        return promotion._replace(summary=f"{promotion.summary}\n{result.summary}")

    def _swap(self, swap: Callable[[], Policy | None]) -> Result:
        try:
            held = f"policy {policy.id}" if (policy := swap()) else "no policy, as at the start"
        except EXPECTED as error:
            return Result(False, describe(error))
        self._swapped = True
        return Result(True, f"{self._store.served} now holds {held}")

    def _finish(self, result: Result) -> None:
        if self._worker:
            self._worker.stop()
        self._worker, self._stage, self._last = None, "", result
        if result.succeeded:
            self.get_logger().info(result.summary)
        else:
            self.get_logger().error(result.summary)
        self._finished.set_result(result)
        self.report()

    def _count_rows(self) -> int:
        # While the logger holds the file, the last count stands.
        with contextlib.suppress(DroGaitError):
            self._rows = count_rows(self._dataset)
        self._rows_trained = min(self._rows_trained, self._rows)
        return self._rows


class _Refitter:
    """Refits the model of falls as rows arrive, in a worker that stays alive to be quick."""

    def __init__(self, node: BaseNode, dataset: Path) -> None:
        self._node, self._settings, self._dataset = node, node.settings, dataset
        self._output = fall_model_path(node.get_namespace())
        self.wanted = bool(node.settings.exploration_rate and node.settings.explore_refit_rows)
        self.failure: Result | None = None
        self._worker: Worker | None = None
        self._running, self._rows_fitted = False, 0

    def tick(self, rows: int) -> None:
        """Collects the refit that runs, and starts the next once the dataset has enough `rows`."""
        if self._worker and self._running:
            if not (result := self._worker.result()):
                return
            if not (result.succeeded or result == self.failure):
                self._node.get_logger().error(f"Exploration is not refitted: {result.summary}")
            self._running, self.failure = False, None if result.succeeded else result
        if abs(rows - self._rows_fitted) >= self._settings.explore_refit_rows:
            if not (self._worker and self._worker.alive):
                self.stop()
                self._worker = Worker(self._settings)
            self._running, self._rows_fitted = True, rows
            self._worker.start("refitting", self._dataset, self._output)

    def stop(self) -> None:
        """Kills the worker, if there is one."""
        if self._worker:
            self._worker.stop()
        self._worker, self._running = None, False


def _response(result: Result) -> Trigger.Response:
    return Trigger.Response(success=result.succeeded, message=result.summary)
