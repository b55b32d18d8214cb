"""A walk with no ROS: the robot's messages go straight to the logger's segment code."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from dro_gait.config import Settings
from dro_gait.recording.recorder import Recorder
from dro_gait.recording.segment import Segment
from dro_gait.sim.course import Course
from dro_gait.sim.physics import STEP
from dro_gait.sim.pilots import Pilot
from dro_gait.sim.robot import PERCEPTION, Robot


class _Blank(SimpleNamespace):
    """A message with whichever fields are asked for."""

    def __getattr__(self, name: str) -> "_Blank":
        setattr(self, name, field := _Blank())
        return field


class _Logger:
    """The logger's recorder, with its subscriptions replaced by a call."""

    def __init__(self, settings: Settings, gait: str) -> None:
        self.recorder = Recorder(settings)
        self._inputs = self.recorder.situation() | self.recorder.telemetry()
        self.hear_gait(gait, 0.0)

    def hear(self, topic: str, message: Any, time: float) -> None:
        self._inputs[topic].handle(message, time)

    def hear_gait(self, gait: str, time: float) -> None:
        self.hear("gait_actual", _Blank(data=gait), time)


class Episode:
    """One walk of a course under a pilot, whose clock reads `began` as the walk starts."""

    def __init__(
        self, course: Course, pilot: Pilot, settings: Settings, began: float = 0.0
    ) -> None:
        self.times: list[float] = []
        self.places: list[float] = []
        """How far along the course the robot was at each of `times`."""
        self.switches = 0
        self._course, self._pilot, self._settings, self._began = course, pilot, settings, began

    def segments(self, length: float | None = None, step: float = STEP) -> Iterator[Segment]:
        """Walks the course, and yields its pieces of `length` metres, by default a segment's.

        All bear the first gait's name, so that no switch ends a piece and hides what it cost. A
        pilot that adapts gets ordinary segments instead, each with the gait that really ran.
        """
        settings, pilot, gait = self._settings, self._pilot, self._choose(0.0, 0.0)
        score = _Logger(replace(settings, segment_length=length or settings.segment_length), gait)
        feedback = [_Logger(settings, gait)] if pilot.adapts else []
        with closing(Robot(self._course, gait, settings, step=step)) as robot:
            while not robot.finished:
                _advance(robot, [score, *feedback])
                self.times.append(robot.time)
                self.places.append(robot.x)
                yield from score.recorder.take(robot.time)
                for logger in feedback:
                    self._report(logger.recorder.take(robot.time))
                if (gait := self._choose(robot.x, robot.time)) != robot.gait:
                    self.switches += 1
                    robot.switch(gait)
                    for logger in feedback:
                        logger.hear_gait(gait, robot.time)
        for logger in feedback:
            self._report(logger.recorder.finish())
        yield from score.recorder.finish()

    def _choose(self, x: float, time: float) -> str:
        return self._pilot.choose(self._course.view(x).tolist(), self._began + time)

    def _report(self, segments: list[Segment]) -> None:
        for segment in segments:
            self._pilot.finish_segment(segment, self._began + self.times[-1])


def _advance(robot: Robot, loggers: list[_Logger]) -> None:
    for sample in robot.walk(PERCEPTION):
        for topic, message in robot.messages(sample, lambda _: _Blank()):
            for logger in loggers:
                logger.hear(topic, message, sample.time)
