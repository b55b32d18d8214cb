"""trainer_node: trains a candidate from the dataset, and promotes or rolls back on request."""

import contextlib
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from dro_gait.errors import DroGaitError, describe
from dro_gait.files import EXAMPLE_POLICY, dataset_path, policy_path
from dro_gait.nodes.base import BaseNode, Status
from dro_gait.nodes.worker import Result, Worker
from dro_gait.serving.policy import Policy
from dro_gait.serving.store import PolicyStore
from dro_gait.storage.dataset import count_rows

_INACTIVE = "the trainer is not active: activate it, or set `autostart`"


class TrainerNode(BaseNode):
    NAME = "trainer_node"

    def __init__(self) -> None:
        super().__init__()
        served = policy_path(self.settings.policy, self.get_namespace())
        if served == EXAMPLE_POLICY:
            raise DroGaitError(
                "the example policy is read-only: set `policy` to a file of your own"
            )
        self._store = PolicyStore(served, self.settings)
        self._dataset = dataset_path(self.settings.dataset, self.get_namespace())
        self._worker: Worker | None = None
        self._finished = Future()
        self._stage, self._swapped = "", False
        self._last = Result(True, "idle")
        self._rows = self._rows_trained = 0

        # Reentrant, so that the node answers while a caller waits for training to end.
        self.create_service(
            Trigger, "~/train", self._train, callback_group=ReentrantCallbackGroup()
        )
        self.create_service(Trigger, "~/promote", lambda *_: self._swap(self._store.promote))
        self.create_service(Trigger, "~/rollback", lambda *_: self._swap(self._store.rollback))

    def activate(self) -> None:
        self._rows_trained = self._count_rows()
        self.get_logger().info(f"Ready to train {self._store.candidate} from {self._dataset}")

    def deactivate(self) -> None:
        if self._worker:
            self._finish(Result(False, "training was stopped"))

    def tick(self, now: float) -> None:
        if not self._worker:
            threshold = self.settings.train_after_rows
            if threshold and self._count_rows() - self._rows_trained >= threshold:
                self._start()
        elif result := self._worker.result():
            if result.approved:
                result = result._replace(summary=f"{result.summary}\n{self._promote_unattended()}")
            self._finish(result)
        else:
            if self._worker.stage != self._stage:
                self._stage = self._worker.stage
                self.get_logger().info(self._stage.capitalize())
            self.report()

    def status(self) -> Status:
        values = {"dataset": self._dataset, "candidate": self._store.candidate}
        if self._worker:
            progress = {"progress": f"{self._worker.done:.2f}"}
            return DiagnosticStatus.OK, self._worker.stage, values | progress
        succeeded, summary, _ = self._last
        level = DiagnosticStatus.OK if succeeded else DiagnosticStatus.ERROR
        return level, summary.partition("\n")[0], values

    async def _train(self, *_: object) -> Trigger.Response:
        if not self.active or self._worker:
            return Trigger.Response(message="already training" if self._worker else _INACTIVE)
        self._start()
        succeeded, summary, _ = await self._finished
        return Trigger.Response(success=succeeded, message=summary)

    def _swap(self, swap: Callable[[], Policy | None]) -> Trigger.Response:
        if not self.active:
            return Trigger.Response(message=_INACTIVE)
        try:
            held = f"policy {policy.id}" if (policy := swap()) else "no policy, as at the start"
            message = f"{self._store.served} now holds {held}"
        except (DroGaitError, OSError) as error:
            return Trigger.Response(message=describe(error))
        self._swapped = True
        self.get_logger().info(message)
        return Trigger.Response(success=True, message=message)

    def _promote_unattended(self) -> str:
        if self._store.rolled_back:
            return "Not promoted: after a rollback, only `promote` can do that"
        if self._swapped:
            return "Not promoted: the served policy changed during training"
        return str(self._swap(self._store.promote).message)

    def _start(self) -> None:
        self._swapped = False
        self._rows_trained = self._count_rows()
        self._finished = Future(executor=self.executor)
        rival = self._store.served if self.settings.auto_promote else None
        self._worker = Worker(self.settings)
        self._worker.start("train", self._dataset, self._store.candidate, rival)

    def _finish(self, result: Result) -> None:
        if self._worker:
            self._worker.stop()
        self._worker, self._stage, self._last = None, "", result
        succeeded, summary, _ = result
        if succeeded:
            self.get_logger().info(summary)
        else:
            self.get_logger().error(summary)
        self._finished.set_result(result)
        self.report()

    def _count_rows(self) -> int:
        # While the logger holds the file, the last count stands.
        with contextlib.suppress(DroGaitError):
            self._rows = count_rows(self._dataset)
        self._rows_trained = min(self._rows_trained, self._rows)
        return self._rows
