"""Tells the selector how the robot fares, measured by the same code as the logger's rows."""

import contextlib
import time
from collections import deque
from functools import partial
from typing import Any

from dro_gait.nodes.base import BaseNode
from dro_gait.nodes.subscription import MatchingSubscription
from dro_gait.recording.failures import ReportedFailures
from dro_gait.recording.messages import read_outcome
from dro_gait.recording.problems import DroppedError
from dro_gait.recording.recorder import Recorder
from dro_gait.recording.topics import Input, by_topic, chained
from dro_gait.serving.selector import Selector

_MATCH = 0.5
"""How often publishers are looked for (s), which is about as long as discovery takes."""
_BACKLOG = 500
"""The decisions that may wait for the recorder: a segment's, at the fastest rate measured."""


class Feedback:
    """Runs a `Recorder` for the selector, on only the topics that the settings need.

    Every topic is read in batches at the node's tick, so none of them wakes the executor.
    """

    def __init__(self, node: BaseNode, selector: Selector) -> None:
        self._node, self._settings, self._selector = node, node.settings, selector
        self._recorder = recorder = Recorder(node.settings)
        self._on_decision = recorder.situation()["decision"].handle
        self._reports = self._subscribe(
            {
                role: Input(types, chained([handle, partial(self._on_report, role)]))
                for role, (types, handle) in recorder.reports().items()
            }
        )
        self._streams: dict[str, MatchingSubscription] = {}
        self._roles: list[str] = []
        self._decisions: deque[tuple[Any, float]] = deque(maxlen=_BACKLOG)
        self._reporting = False
        self._match_at = self._distance = 0.0
        self._odometry_heard, self._reported_fall = 0, False
        self._failures = ReportedFailures(node.settings)
        self._state = ""
        self._explained: set[str] = set()
        self._follow_needs()

    def note(self, decision: Any) -> None:
        """Keeps a published `decision` message for the next tick."""
        if self._selector.adapts:
            self._decisions.append((decision, time.time()))

    def read_reports(self) -> None:
        """Reads `outcome` and `cost`, each of which ends a segment and so a draw."""
        for subscription in self._reports.values():
            subscription.drain()

    def tick(self, now: float) -> None:
        """Reads all that has arrived, and hands the selector the motion and finished segments."""
        recorder, selector = self._recorder, self._selector
        if now >= self._match_at:
            self._match_at = now + _MATCH
            published = [role for role, each in self._reports.items() if each.match()]
            recorder.expect(published)
            self._reporting = bool(published)
            self._follow_needs()
            for subscription in self._streams.values():
                subscription.match()
        for subscription in self._streams.values():
            subscription.drain()
        # With no feedback to join them to, the recorder would keep decisions for hours.
        while self._decisions and (self._reporting or not selector.lacks_odometry(now)):
            self._on_decision(*self._decisions.popleft())
        self.read_reports()
        for segment in recorder.take(now):
            selector.finish_segment(segment.terrain, segment.gait, segment.outcomes, now)
        selector.hear_fall(recorder.fallen or self._reported_fall)
        if "odom" in self._streams and self._streams["odom"].heard != self._odometry_heard:
            selector.hear_motion(recorder.distance - self._distance, recorder.speed, now)
            self._distance, self._odometry_heard = recorder.distance, self._streams["odom"].heard
        self._explain()

    def _explain(self) -> None:
        """Says when adaptation starts or stops, and why segments are being lost to it."""
        state, log = self._selector.adaptation, self._node.get_logger()
        if state != self._state and self._selector.policy:
            self._state = state
            log.info(f"Adaptation: {state}")
        for reason in self._recorder.dropped.keys() - self._explained:
            self._explained.add(reason)
            if self._selector.adapts and state != "adapting":
                log.warning(f"Not adapting to a segment ({reason})")

    def _follow_needs(self) -> None:
        """Subscribes anew whenever a new policy or source of outcomes changes what is needed."""
        recorder, selector = self._recorder, self._selector
        telemetry = list(recorder.telemetry())
        if not (selector.adapts and recorder.source == "telemetry"):
            telemetry = ["odom"] * selector.needs_odometry + ["imu"] * bool(selector.explore_rate)
        if (roles := telemetry + ["gait_actual"] * selector.adapts) != self._roles:
            for subscription in self._streams.values():
                subscription.close()
            inputs = recorder.inputs()
            self._roles, self._streams = roles, self._subscribe({r: inputs[r] for r in roles})

    def _subscribe(self, inputs: dict[str, Input]) -> dict[str, MatchingSubscription]:
        node, topic = self._node, self._settings.topic
        return {
            role: MatchingSubscription(
                node, types, topic(role), handle, latched=role == "gait_actual", batched=True
            )
            for role, (types, handle) in by_topic(inputs, self._settings).items()
        }

    def _on_report(self, role: str, message: Any, _: float) -> None:
        with contextlib.suppress(DroppedError):
            if role == "cost":
                outcomes = {"cost": message.data}
            else:
                outcomes = dict(read_outcome(message, 0.0, self._settings).outcomes)
            self._reported_fall = self._failures.shown_by(outcomes)
            self._selector.hear_fall(self._recorder.fallen or self._reported_fall)
            self._selector.end_segment()
