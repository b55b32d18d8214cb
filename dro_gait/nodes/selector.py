"""selector_node: a gait and a decision for each terrain observation."""

import random
import time
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.duration import Duration
from std_msgs.msg import Empty, Float64, String

from dro_gait.config import spelled_as
from dro_gait.errors import DroGaitError, describe
from dro_gait.files import override_path, policy_path
from dro_gait.nodes.base import BaseNode
from dro_gait.nodes.command import Link
from dro_gait.nodes.interfaces import resolve
from dro_gait.nodes.messages import LATCHED, LOSSLESS, best_effort, decision_message
from dro_gait.nodes.motion_monitor import MotionMonitor
from dro_gait.nodes.subscription import MatchingSubscription
from dro_gait.serving.override import Override
from dro_gait.serving.selector import Decision, Selector
from dro_gait.serving.switching import BAN
from dro_gait.serving.watcher import PolicyWatcher
from dro_gait.terrain.labels import TerrainReader

_STRING = ("std_msgs/msg/String",)


class SelectorNode(BaseNode):
    NAME = "selector_node"
    EXCLUSIVE = True

    def __init__(self) -> None:
        super().__init__()
        settings, namespace = self.settings, self.get_namespace()
        self._selector = Selector(settings, random.Random())
        path = policy_path(settings.policy, namespace)
        self._watcher = PolicyWatcher(path, bool(settings.policy), self._selector)
        self._override = Override(override_path(namespace))
        self._selector.override = self._override.gait
        self._terrain = TerrainReader(settings)
        self._last: Decision | None = None
        self._executed = False
        self._refusal, self._refused_at = "", -BAN

        self._decision = self.create_publisher(DiagnosticArray, "decision", LOSSLESS)
        self._gait: Any = None
        self._link: Link | None = None
        if not settings.shadow:
            self._gait = self.create_publisher(String, "gait", LATCHED)
            self._heartbeat = self.create_publisher(Empty, "heartbeat", 1)
            self._link = Link(self, settings, self._command) if settings.command_type else None
        self._subscribe()
        self._say_policy()
        self._say_mode()

    def activate(self) -> None:
        self._publish(self._selector.fall_back("start-up", time.monotonic()))

    def deactivate(self) -> None:
        self._publish(self._selector.fall_back("shutdown", time.monotonic()))
        if self._gait:
            self._gait.wait_for_all_acked(Duration(seconds=1))
        if self._link and self._link.connected:
            time.sleep(0.2)  # For the last command to leave, as nothing waits for its answer.

    def tick(self, now: float) -> None:
        for inlet in self._inlets:
            inlet.match()
        if decision := self._selector.check_silence(now):
            self._publish(decision)
        if self._gait:
            self._heartbeat.publish(Empty())
        if self._link:
            self._link.check_connection()
            self._command()
        if self._watcher.poll():
            self._say_policy()

    def status(self) -> tuple[bytes, str, Mapping[str, object]]:
        last, policy, drift = self._last, self._selector.policy, self._selector.drift()
        radius = policy.settings.terrain_radius if policy else None
        values = {
            "policy": self._watcher.path,
            "policy_id": policy and policy.id,
            "gait": last and last.gait,
            "override": self._override.gait,
            "drift": drift and f"{drift:.3f}",
            "terrain_radius": radius and f"{radius:.3f}",
        }
        drifted = drift is not None and radius is not None and drift > radius
        usual = DiagnosticStatus.OK, last.reason if last else ""
        level, summary = next(self._troubles(drifted), usual)
        return level, summary, values

    def _troubles(self, drifted: bool) -> Iterator[tuple[bytes, str]]:
        """The gravest first."""
        link, last, warn = self._link, self._last, DiagnosticStatus.WARN
        if link and not link.connected:
            yield DiagnosticStatus.ERROR, f"nothing listens on {link.name}"
        if time.monotonic() - self._refused_at < BAN:
            yield DiagnosticStatus.ERROR, self._refusal
        if self._watcher.refusal or not self._selector.policy:
            yield warn, self._watcher.refusal or "no policy"
        if last and (not last.terrain or last.worst_case_cost is None or self._override.gait):
            yield warn, last.reason
        if drifted:
            yield warn, "terrain has drifted beyond the trained radius"

    def _subscribe(self) -> None:
        settings = self.settings
        self._inlets = [
            MatchingSubscription(self, _STRING, "gait_override", self._on_override, latched=True)
        ]
        if self._link:
            topic = settings.topic("gait_actual")
            self._inlets.append(
                MatchingSubscription(self, _STRING, topic, self._on_actual, latched=True)
            )
        # Before terrain, so that a report which arrives with an observation is handled first.
        self._motion = MotionMonitor(self, settings, self._selector)
        for name in settings.context:
            hear = partial(self._on_context, name)
            self.create_subscription(Float64, f"context/{name}", hear, best_effort(1))
        # An old image is not worth the time it takes to read.
        qos = best_effort(1 if settings.terrain_source == "image" else 100)
        topic = settings.topic(self._terrain.role)
        kind = resolve(self._terrain.type)
        self.create_subscription(kind, topic, self._on_terrain, qos)

    def _on_terrain(self, message: Any) -> None:
        if not self.active:
            return
        try:
            decision = self._selector.observe(self._terrain.read(message), time.monotonic())
        except DroGaitError as error:
            decision = self._selector.fall_back(f"invalid terrain: {error}", time.monotonic())
        self._publish(decision)

    def _on_context(self, name: str, message: Float64) -> None:
        self._selector.hear_context(name, message.data, time.monotonic())

    def _on_override(self, message: String, _: float) -> None:
        if not self._override.accept(message.data, self._inlets[0].sent):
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

    def _on_actual(self, message: String, _: float) -> None:
        if self._link:
            gait = spelled_as(message.data, self.settings.gaits)
            self._link.commander.hear_actual(gait or message.data)
            self._command()

    def _publish(self, decision: Decision) -> None:
        # Stamped first, so that no answer from the robot can seem to precede its cause.
        stamp, link = self.stamp(), self._link
        if self._gait:
            self._gait.publish(String(data=decision.gait))
        if link:
            link.commander.want(decision.gait, time.monotonic())
            link.send(time.monotonic())
        self._executed = link.commander.running if link else bool(self._gait)
        self._decision.publish(decision_message(decision, stamp, self._executed))
        if decision.terrain is None and self._last and self._last.terrain:
            self.get_logger().info(
                f"Serving {decision.gait}: {decision.reason}", throttle_duration_sec=5.0
            )
        self._last = decision

    def _command(self) -> None:
        """Moves a switch along, and says so when it has been made or refused."""
        if not (self._link and self._last and self.active):
            return
        commander, now = self._link.commander, time.monotonic()
        self._link.send(now)
        if commander.gave_up(now):
            why = commander.refusal or "`gait_actual` disagrees"
            refusal = f"The robot did not switch to {commander.wanted}: {why}"
            if refusal != self._refusal or now - self._refused_at >= BAN:
                self._refusal, self._refused_at = refusal, now
                self.get_logger().error(refusal)
                self._publish(self._selector.refused(commander.wanted, now))
        if commander.running != self._executed:
            self._executed, stamp = commander.running, self.stamp()
            self._decision.publish(decision_message(self._last, stamp, self._executed))

    def _say_policy(self) -> None:
        if self._watcher.refusal:
            self.get_logger().error(self._watcher.refusal)
        elif policy := self._selector.policy:
            self.get_logger().info(f"Serving policy {policy.id} from {self._watcher.path}")
        else:
            path, safe = self._watcher.path, self.settings.safe_gait
            self.get_logger().warning(f"No policy yet at {path}: serving the safe gait, {safe}")

    def _say_mode(self) -> None:
        if self.settings.shadow:
            self.get_logger().warning("Shadow mode: publishing decisions, and commanding nothing")
        if gait := self._override.gait:
            self.get_logger().warning(f"Override {gait!r} stands: publish '' to release it")
        if rate := self._selector.explorer.rate:
            pool = ", ".join(self.settings.explore_gaits) or "gaits with a low worst-case cost"
            self.get_logger().warning(f"Exploring {pool} in {rate:.0%} of segments")
