"""A walk with no ROS: the robot's messages go straight to the logger's segment code."""

from collections.abc import Callable, Iterator
from contextlib import closing
from types import SimpleNamespace

from dro_gait.config import Settings
from dro_gait.recording.recorder import Recorder
from dro_gait.recording.segment import Segment
from dro_gait.sim.course import Course
from dro_gait.sim.physics import STEP
from dro_gait.sim.robot import PERCEPTION, Robot

Pilot = Callable[[float, float], str]
"""From the robot's place along the course, and the time, to the gait."""


class _Blank(SimpleNamespace):
    """A message with whichever fields are asked for."""

    def __getattr__(self, name: str) -> "_Blank":
        setattr(self, name, field := _Blank())
        return field


class Episode:
    def __init__(self, course: Course, pilot: Pilot, settings: Settings) -> None:
        self.times: list[float] = []
        self.places: list[float] = []
        self.switches = 0
        self._course, self._pilot, self._settings = course, pilot, settings

    def segments(self, step: float = STEP) -> Iterator[Segment]:
        """All are logged under the first gait: no switch ends one, so none hides what it cost."""
        recorder, pilot = Recorder(self._settings), self._pilot
        inputs = recorder.situation() | recorder.telemetry()
        with closing(Robot(self._course, pilot(0.0, 0.0), step=step)) as robot:
            inputs["gait_actual"].handle(_Blank(data=robot.gait), 0.0)
            while not robot.finished:
                for sample in robot.walk(PERCEPTION):
                    for topic, message in robot.messages(sample, lambda _: _Blank()):
                        inputs[topic].handle(message, sample.time)
                self.times.append(robot.time)
                self.places.append(robot.x)
                yield from recorder.take(robot.time)
                gait = pilot(robot.x, robot.time)
                self.switches += gait != robot.gait
                robot.switch(gait)
        yield from recorder.finish()
