"""selector_node: a gait and a decision for each terrain observation."""

import random
import time
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.duration import Duration
from std_msgs.msg import Empty, String

from dro_gait.errors import describe
from dro_gait.files import override_path
from dro_gait.nodes.base import BaseNode, Status
from dro_gait.nodes.command import Link, ServiceLink, TopicLink
from dro_gait.nodes.feedback import Feedback
from dro_gait.nodes.markers import Markers
from dro_gait.nodes.messages import LATCHED, LOSSLESS, decision_message
from dro_gait.nodes.observations import Observations
from dro_gait.nodes.planner_outputs import PlannerOutputs
from dro_gait.nodes.policy_files import PolicyFiles
from dro_gait.nodes.rclpy_compat import unwatch_events
from dro_gait.nodes.ros2_control import ControllerManagerLink
from dro_gait.nodes.subscription import MatchingSubscription
from dro_gait.recording.messages import STRING, GaitReader
from dro_gait.serving.override import Override
from dro_gait.serving.policy import Policy
from dro_gait.serving.selector import STALE_FEEDBACK, Decision, Selector
from dro_gait.serving.switching import BAN


@cache
def _gait_message(gait: str) -> String:
    return String(data=gait)


class SelectorNode(BaseNode):
    """Connects a `Selector` to the robot's topics, its driver, the operator and the policy file."""

    NAME = "selector_node"
    EXCLUSIVE = True

    def __init__(self) -> None:
        super().__init__()
        settings, namespace = self.settings, self.get_namespace()
        self._selector = Selector(settings, random.Random())
        self._override = Override(override_path(namespace))
        self._selector.override = self._override.gait
        self._last: Decision | None = None
        self._executed = False
        self._refusal, self._refused_at = "", -BAN

        self._decision = self.create_publisher(DiagnosticArray, "decision", LOSSLESS)
        self._markers = Markers(self, settings.marker_frame)
        self._gait: Any = None
        self._planner: PlannerOutputs | None = None
        if not settings.shadow:
            self._gait = self.create_publisher(String, "gait", LATCHED)
            self._heartbeat = self.create_publisher(Empty, "heartbeat", 1)
            self._planner = PlannerOutputs(self, settings)
        # Each watched event slows every decision. Only the driver's QoS is worth a warning.
        for publisher in self.publishers:
            unwatch_events(publisher)
        self._link = None if settings.shadow else self._connect()

        self._operator = self._listen(STRING, "gait_override", self._on_override)
        self._matched = [self._operator]
        if self._link:
            reader, topic = GaitReader(settings), settings.topic("gait_actual")
            self._matched.append(
                self._listen(reader.types, topic, partial(self._on_actual, reader))
            )
        self._files = PolicyFiles(settings, namespace, self._selector, self.get_logger())
        self._feedback = Feedback(self, self._selector)
        self._observations = Observations(self, self._selector, self._feedback, self._publish)
        self._say_mode()

    def activate(self) -> None:
        """Starts on the safe gait."""
        self._publish(self._selector.fall_back("start-up", time.monotonic()))

    def deactivate(self) -> None:
        """Ends on the safe gait."""
        self._publish(self._selector.fall_back("shutdown", time.monotonic()))
        if self._gait:
            self._gait.wait_for_all_acked(Duration(seconds=1))
        if self._link:
            self._link.flush()

    def awaits_answer(self) -> bool:
        """Returns whether the driver has yet to answer the last command."""
        return bool(self._link and self._link.commander.pending and not self.stood_down)

    def rival_left(self) -> None:
        """Sends the gait again, as the other selector may have sent its own."""
        if self._link:
            self._link.commander.start_over()

    def tick(self, now: float) -> None:
        """Checks for silence, beats, moves any switch along, and looks for a new policy."""
        for subscription in self._matched:
            subscription.match()
        self._feedback.tick(now)
        self._observations.tick()
        if decision := self._selector.check_silence(now):
            self._publish(decision)
        if self._gait:
            self._heartbeat.publish(Empty())
        if self._link:
            self._link.check_connection()
            self._command()
        if self._last:
            self._markers.show(self._last)
        if self._files.poll():
            self.report()

    def report(self) -> None:
        """Publishes the node's status, and repeats what a planner needs."""
        super().report()
        if self._planner:
            self._planner.repeat()

    def status(self) -> Status:
        """Returns the gravest trouble, or else the last decision's reason, and the key figures."""
        last, policy, drift = self._last, self._selector.policy, self._selector.drift()
        radius = policy.settings.terrain_radius if isinstance(policy, Policy) else None
        values = {
            "policy": self._files.path,
            "policy_id": policy and policy.id,
            "gait": last and last.gait,
            "override": self._override.gait,
            "adaptation": self._selector.adaptation,
            "shift": last and last.shift,
            "refits": self._files.refits,
            "drift": drift and f"{drift:.3f}",
            "terrain_radius": radius and f"{radius:.3f}",
            "fall_chance_high": last and last.fall_chance_high,
            "over_fall_limit": str(bool(last and last.over_fall_limit)).lower(),
        }
        drifted = drift is not None and radius is not None and drift > radius
        usual = DiagnosticStatus.OK, last.reason if last else ""
        level, summary = next(self._troubles(drifted), usual)
        return level, summary, values

    def _troubles(self, drifted: bool) -> Iterator[tuple[bytes, str]]:
        """Yields the level and the summary of each trouble, the gravest first."""
        link, last, warn, now = self._link, self._last, DiagnosticStatus.WARN, time.monotonic()
        if link and not link.connected:
            yield DiagnosticStatus.ERROR, f"nothing listens on {link.name}"
        if now - self._refused_at < BAN:
            yield DiagnosticStatus.ERROR, self._refusal
        if self._files.refusal or not self._selector.policy:
            yield warn, self._files.refusal or "no policy"
        if last and last.over_fall_limit:
            yield warn, "no gait is under the fall limit on this ground"
        unscored = last and last.worst_case_cost is None
        if last and (
            not last.terrain
            or self._override.gait
            or (unscored and isinstance(self._selector.policy, Policy))
        ):
            yield warn, last.reason
        if self._selector.adaptation == STALE_FEEDBACK:
            yield warn, STALE_FEEDBACK
        if self.settings.look_ahead and self._selector.lacks_odometry(now):
            yield warn, f"`look_ahead` needs odometry, and {self.settings.topic('odom')} is silent"
        if drifted:
            yield warn, "terrain has drifted beyond the trained radius"

    def _connect(self) -> Link | None:
        settings = self.settings
        if settings.command_controller_manager:
            return ControllerManagerLink(self, settings, self._command)
        if settings.command_service:
            return ServiceLink(self, settings, self._command)
        return TopicLink(self, settings) if settings.command_topic else None

    def _listen(self, types: tuple[str, ...], topic: str, callback: Any) -> MatchingSubscription:
        return MatchingSubscription(self, types, topic, callback, latched=True)

    def _on_override(self, message: String, _: float) -> None:
        if not self._override.accept(message.data, self._operator.sent):
            return
        if self._override.gait == self._selector.override:
            return
        self._selector.override = gait = self._override.gait
        if self.active:
            self._publish(self._selector.fall_back("override released", time.monotonic()))
        self.get_logger().warning(f"Override: {gait!r}" if gait else "Override released")
        try:
            self._override.save()
        except OSError as error:
            self.get_logger().error(f"The override will not survive a restart: {describe(error)}")

    def _on_actual(self, reader: GaitReader, message: Any, _: float) -> None:
        if self._link:
            self._link.commander.hear_actual(reader.read(message) or "no gait")
            self._command()

    def _publish(self, decision: Decision) -> None:
        # Stamped first, so that no answer from the robot can seem to precede its cause.
        stamp, link = self.stamp(), self._link
        if self._gait:
            self._gait.publish(_gait_message(decision.gait))
        if link:
            link.commander.want(decision.gait, time.monotonic())
            link.send(time.monotonic())
        self._announce(decision, stamp)
        if decision.terrain is None and self._last and self._last.terrain:
            self.get_logger().info(
                f"Serving {decision.gait}: {decision.reason}", throttle_duration_sec=5.0
            )
        self._last = decision

    def _announce(self, decision: Decision, stamp: int) -> None:
        self._executed = self._link.commander.running if self._link else bool(self._gait)
        message = decision_message(decision, stamp, self._executed)
        self._decision.publish(message)
        self._feedback.note(message)
        if self._planner:
            self._planner.follow(decision, self._executed)

    def _command(self) -> None:
        """Moves a switch along, and says so when it has been made or refused."""
        if not (self._link and self._last) or self.stood_down:
            return
        commander, now = self._link.commander, time.monotonic()
        self._link.send(now)
        if not self.active:
            return
        if commander.gave_up(now):
            why = commander.refusal or "`gait_actual` disagrees"
            refusal = f"The robot did not switch to {commander.wanted}: {why}"
            if refusal != self._refusal or now - self._refused_at >= BAN:
                self._refusal, self._refused_at = refusal, now
                self.get_logger().error(refusal)
                self._publish(self._selector.refused(commander.wanted, now))
        if commander.running != self._executed:
            self._announce(self._last, self.stamp())

    def _say_mode(self) -> None:
        if self.settings.shadow:
            self.get_logger().warning("Shadow mode: publishing decisions, and commanding nothing")
        if gait := self._override.gait:
            self.get_logger().warning(f"Override {gait!r} stands: publish '' to release it")
        if rate := self._selector.explore_rate:
            pool = ", ".join(self.settings.explore_gaits) or "gaits with a low worst-case cost"
            care = "; trainer_node must run too, to stop gaits that come near a fall"
            care *= bool(self.settings.explore_refit_rows)
            self.get_logger().warning(f"Exploring {pool} in {rate:.0%} of segments{care}")
