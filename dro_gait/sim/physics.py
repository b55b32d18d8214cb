"""One Gazebo world, stepped from this process, with the robot's controller in the loop."""

import signal
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from dro_gait.errors import DroGaitError
from dro_gait.sim import body, sdf
from dro_gait.sim.course import Course
from dro_gait.sim.gaits import STANDING, Controller
from dro_gait.sim.gazebo import bindings

STEP = 0.004
"""Seconds in one step of the physics: energy is within about 10% of what steps of 1 ms give."""
SAMPLING = 0.02
"""Seconds between two samples of the sensors."""
_DROP = 0.07
"""A robot that is put back is let go this far above the floor, clear of any stone."""

Vector = tuple[float, float, float]


class Sample(NamedTuple):
    """The robot's true state at one instant, with its joints in the order of `body.JOINTS`."""

    time: float
    position: Vector
    orientation: tuple[float, float, float, float]
    """The quaternion, as w, x, y, z."""
    velocity: Vector
    """The linear velocity, in the trunk's frame."""
    spin: Vector
    """The angular velocity, in the trunk's frame."""
    angles: list[float]
    speeds: list[float]
    torques: list[float]


class Physics:
    """A Gazebo world that holds a course and the robot.

    Speeds are differences of positions, since asking Gazebo for them slows each step by a third.
    """

    def __init__(
        self, course: Course, gait: str, *, step: float = STEP, scenery: str | None = None
    ) -> None:
        self.controller = Controller(gait, step, course.start.phase)
        self._course, self._step, self._gz = course, step, bindings()
        self._steps, self._samples = 0, list[Sample]()
        self._sampled = round(SAMPLING / step)
        self._put_at: float | None = None
        self._joints: list[Any] = []
        self._before: tuple[Any, list[float], list[Any]] | None = None
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "world.sdf")
            file.write_text(sdf.world(course, step, scenery))
            self._fixture = self._gz.sim.TestFixture(str(file))
            self._fixture.on_pre_update(self._update)
            self._fixture.finalize()
            self._fixture.server().run(True, 1, False)
        # Gazebo has taken these over, and would answer Ctrl-C by standing still.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.getsignal(number))

    def advance(self, seconds: float) -> list[Sample]:
        """Steps the world on by `seconds`, and returns the samples taken meanwhile."""
        self._samples = []
        self._fixture.server().run(True, round(seconds / self._step), False)
        if not self._samples:
            raise DroGaitError(
                "Gazebo's physics did not load: see its messages, and rebuild .sim with `make sim`"
            )
        return self._samples

    def put_back(self, x: float) -> None:
        """Stands the robot up at `x`, as someone who walks beside it would."""
        self._put_at = x

    def close(self) -> None:
        """Frees the world."""
        del self._fixture

    def _update(self, info: Any, ecm: Any) -> None:
        if info.paused:  # From the window.
            return
        if not self._joints:
            self._find_parts(ecm)
        elif self._put_at is not None:
            self._stand_up(ecm, self._put_at)
        elif self._before or self._joints[0].position(ecm):
            self._drive(ecm)
        self._steps += 1

    def _find_parts(self, ecm: Any) -> None:
        sim = self._gz.sim
        self._robot = sim.Model(sim.World(sim.world_entity(ecm)).model_by_name(ecm, sdf.ROBOT))
        joint, link = self._robot.joint_by_name, self._robot.link_by_name
        self._joints = [sim.Joint(joint(ecm, f"{name}_joint")) for name in body.JOINTS]
        self._feet = [sim.Link(link(ecm, f"{leg.name}_calf")) for leg in body.LEGS]
        self._trunk = sim.Link(link(ecm, "trunk"))
        for each in self._joints:
            each.enable_position_check(ecm, True)

    def _stand_up(self, ecm: Any, x: float) -> None:
        height = sdf.START_HEIGHT + _DROP
        self._robot.set_world_pose_cmd(ecm, self._gz.math.Pose3d(x, 0, height, 0, 0, 0))
        for joint in self._joints:
            joint.reset_position(ecm, [0.0])
            joint.reset_velocity(ecm, [0.0])
        self.controller = Controller(self.controller.gait, self._step)
        self._put_at = self._before = None

    def _drive(self, ecm: Any) -> None:
        joints, rate, pose = self._joints, 1 / self._step, self._trunk.world_pose(ecm)
        angles = [j.position(ecm)[0] + rest for j, rest in zip(joints, STANDING, strict=True)]
        feet = [foot.world_pose(ecm).pos() for foot in self._feet]
        last_pose, last_angles, last_feet = self._before or (pose, angles, feet)
        self._before = pose, angles, feet

        speeds = [(now - last) * rate for now, last in zip(angles, last_angles, strict=True)]
        torques = self.controller.torques(angles, speeds, pose.y(), _parts(pose.rot().euler()))
        for joint, torque in zip(joints, torques, strict=True):
            joint.set_force(ecm, [torque])
        for link, foot, last in zip(self._feet, feet, last_feet, strict=True):
            ground = self._course.ground_at(foot.x())
            if ground.drag and foot.z() - body.FOOT_RADIUS < ground.depth:
                drag = (last - foot) * (rate * ground.drag)
                drag.z(0)
                link.add_world_wrench(ecm, drag, self._gz.math.Vector3d.ZERO)

        if self._steps % self._sampled == 0:
            turn, moved = pose.rot(), last_pose.inverse() * pose
            self._samples.append(
                Sample(
                    self._steps * self._step,
                    _parts(pose),
                    (turn.w(), *_parts(turn)),
                    _parts(moved.pos() * rate),
                    _parts(moved.rot().euler() * rate),
                    *(angles, speeds, torques),
                )
            )


def _parts(vector: Any) -> Vector:
    return vector.x(), vector.y(), vector.z()
