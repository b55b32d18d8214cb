"""selector_node: a gait and a decision for each terrain observation."""

import random
import time
from collections.abc import Mapping
from functools import partial

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.duration import Duration
from std_msgs.msg import Float32MultiArray, Float64, String

from dro_gait.errors import DroGaitError, describe
from dro_gait.files import policy_path
from dro_gait.nodes.base import BaseNode
from dro_gait.nodes.messages import LATCHED, LOSSLESS, best_effort, decision_message
from dro_gait.serve.policy import Policy
from dro_gait.serve.selector import Decision, Selector


class SelectorNode(BaseNode):
    NAME = "selector_node"

    def __init__(self) -> None:
        super().__init__()
        self._selector = Selector(self.settings, random.Random())
        self._path = policy_path(self.settings.policy, self.get_namespace())
        self._version = self._file_version()
        self._refusal = ""
        self._last: Decision | None = None
        self._load_first_policy()

        self._gait = self.create_publisher(String, "gait", LATCHED)
        self._decision = self.create_publisher(DiagnosticArray, "decision", LOSSLESS)
        # Before terrain, so that a report which arrives with an observation is handled first.
        for kind, topic in ((DiagnosticArray, "outcome"), (Float64, "cost")):
            self.create_subscription(kind, topic, self._on_report, best_effort(10), raw=True)
        for name in self.settings.context:
            hear = partial(self._on_context, name)
            self.create_subscription(Float64, f"context/{name}", hear, best_effort(1))
        self.create_subscription(Float32MultiArray, "terrain", self._on_terrain, best_effort(100))

    def activate(self) -> None:
        self._publish(self._selector.fall_back("start-up", time.monotonic()))

    def deactivate(self) -> None:
        self._publish(self._selector.fall_back("shutdown", time.monotonic()))
        self._gait.wait_for_all_acked(Duration(seconds=1))

    def tick(self, now: float) -> None:
        if decision := self._selector.check_silence(now):
            self._publish(decision)
        if (version := self._file_version()) != self._version:
            self._version = version
            try:
                self._adopt(Policy.load(self._path))
            except (DroGaitError, OSError) as error:
                self._refuse(error)

    def status(self) -> tuple[bytes, str, Mapping[str, object]]:
        last, policy = self._last, self._selector.policy
        healthy = policy and last and last.terrain and not self._refusal
        return (
            DiagnosticStatus.OK if healthy else DiagnosticStatus.WARN,
            self._refusal or (last.reason if last and policy else "no policy"),
            {"policy": self._path, "policy_id": policy and policy.id, "gait": last and last.gait},
        )

    def _on_terrain(self, message: Float32MultiArray) -> None:
        if self.active:
            self._publish(self._selector.observe(message.data, time.monotonic()))

    def _on_context(self, name: str, message: Float64) -> None:
        self._selector.hear_context(name, message.data, time.monotonic())

    def _on_report(self, _: bytes) -> None:
        self._selector.end_segment()

    def _publish(self, decision: Decision) -> None:
        # Stamped first, so that no answer from the robot can seem to precede its cause.
        stamp = self.get_clock().now().nanoseconds
        self._gait.publish(String(data=decision.gait))
        self._decision.publish(decision_message(decision, stamp))
        if decision.terrain is None and self._last and self._last.terrain:
            self.get_logger().info(
                f"Safe gait {decision.gait}: {decision.reason}", throttle_duration_sec=5.0
            )
        self._last = decision

    def _load_first_policy(self) -> None:
        named = bool(self.settings.policy)
        if named and not self._version:
            raise DroGaitError(f"there is no policy at {self._path}: train one, or unset `policy`")
        if self._version:
            try:
                policy = Policy.load(self._path)
            except (DroGaitError, OSError) as error:
                if named:
                    raise
                self._refuse(error)
            else:
                self._adopt(policy)
        else:
            self.get_logger().warning(
                f"No policy yet at {self._path}: serving the safe gait, {self.settings.safe_gait}"
            )
        if rate := self._selector.explore_rate:
            pool = ", ".join(self.settings.explore_gaits) or "the gaits that the policy allows"
            self.get_logger().warning(f"Exploring {pool} in {rate:.0%} of segments")

    def _adopt(self, policy: Policy) -> None:
        self._selector.adopt(policy)
        self._refusal = ""
        self.get_logger().info(f"Serving policy {policy.id} from {self._path}")

    def _refuse(self, error: DroGaitError | OSError) -> None:
        policy = self._selector.policy
        kept = f"policy {policy.id}" if policy else "the safe gait"
        self._refusal = f"Keeping {kept}: {describe(error)}"
        self.get_logger().error(self._refusal)

    def _file_version(self) -> tuple[int, ...] | None:
        try:
            found = self._path.stat()
        except OSError:
            return None
        return found.st_ino, found.st_size, found.st_ctime_ns
