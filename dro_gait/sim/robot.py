"""The simulated robot as the nodes meet it: a gait goes in, and messages come out."""

from array import array
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from dro_gait.config import Settings
from dro_gait.config.recording import RecordingSettings
from dro_gait.errors import DroGaitError
from dro_gait.sim import body, sdf
from dro_gait.sim.course import GROUNDS, Course, Shift
from dro_gait.sim.gaits import GAITS, SAFE_GAIT
from dro_gait.sim.physics import SAMPLING, STEP, Physics, Sample
from dro_gait.sim.supervisor import ResetSupervisor

PERCEPTION = 0.1
"""Seconds between two observations of the terrain."""
TYPES = {
    "odom": "nav_msgs/msg/Odometry",
    "imu": "sensor_msgs/msg/Imu",
    "joint_states": "sensor_msgs/msg/JointState",
    "terrain": "std_msgs/msg/Float32MultiArray",
    "cmd_vel": "geometry_msgs/msg/TwistStamped",
}
_BEHAVIOUR = (
    *("switch", "explore", "adapt", "forbid", "outcomes"),
    *("segment_length", "terrain_timeout", "transition_time", "stuck_time"),
)
_FIRST_STEPS, _FIRST_WAY = 3.0, 0.005
"""Within these seconds, even a robot that a stone holds up shifts by these metres."""


def parameters_of(shift: Shift, given: Mapping[str, Any] = {}) -> dict[str, Any]:
    """Returns the ROS parameters that describe the simulated robot under `shift`.

    Of `given`, which may describe and command a real robot, only the behaviour is kept.
    """
    Settings.parse(given)
    kept = {key: v for key, v in given.items() if key.partition(".")[0] in _BEHAVIOUR and v != []}
    return kept | {
        "robot": sdf.ROBOT,
        "terrains": list(GROUNDS),
        "gaits": list(GAITS),
        "safe_gait": SAFE_GAIT,
        "mass": body.MASS + shift.payload,
        "source": "telemetry",
        "energy.copper_loss": body.COPPER_LOSS,
        "energy.idle": body.IDLE_POWER,
    }


class Robot:
    """The quadruped on a course. `settings` say when it counts as down, and is stood up again."""

    def __init__(
        self,
        course: Course,
        gait: str,
        settings: RecordingSettings,
        *,
        step: float = STEP,
        scenery: str | None = None,
    ) -> None:
        self.course, self.time, self.x = course, 0.0, 0.0
        self._physics = Physics(course, gait, step=step, scenery=scenery)
        self._supervisor, self._moved = ResetSupervisor(self._physics, settings), False

    @property
    def gait(self) -> str:
        """The gait that was last asked for."""
        return self._physics.controller.gait

    @property
    def finished(self) -> bool:
        """Whether the robot has reached the end of its course."""
        return self.x >= self.course.length

    def switch(self, gait: str) -> None:
        """Starts to blend into `gait`."""
        self._physics.controller.switch(gait)

    def walk(self, seconds: float) -> list[Sample]:
        """Walks on for `seconds`, and returns what the sensors sampled."""
        samples = self._physics.advance(seconds)
        self._supervisor.watch(samples[-1])
        self.time, self.x = samples[-1].time, samples[-1].position[0]
        self._moved |= abs(self.x) > _FIRST_WAY
        if self.time > _FIRST_STEPS and not self._moved:
            raise DroGaitError("the robot never moved, so Gazebo's physics is broken: reinstall it")
        return samples

    def messages(self, sample: Sample, blank: Callable[[str], Any]) -> Iterator[tuple[str, Any]]:
        """Yields a sample's topics and messages. `blank` makes an empty message for a topic."""
        odom, imu, joints = map(blank, ("odom", "imu", "joint_states"))
        for message, frame in ((odom, "odom"), (imu, "trunk"), (joints, "")):
            stamp, message.header.frame_id = message.header.stamp, frame
            stamp.sec, stamp.nanosec = divmod(round(sample.time * 1e9), 10**9)
        pose, twist, odom.child_frame_id = odom.pose.pose, odom.twist.twist, "trunk"
        for turn in (pose.orientation, imu.orientation):
            turn.w, turn.x, turn.y, turn.z = sample.orientation
        for vector, parts in (
            (pose.position, sample.position),
            (twist.linear, sample.velocity),
            (twist.angular, sample.spin),
            (imu.angular_velocity, sample.spin),
        ):
            vector.x, vector.y, vector.z = parts
        imu.orientation_covariance = [0.0] * 9
        imu.linear_acceleration_covariance = [-1.0] + [0.0] * 8  # Not measured.
        joints.name, joints.position = body.JOINTS, array("d", sample.angles)
        joints.velocity, joints.effort = array("d", sample.speeds), array("d", sample.torques)
        yield from (("odom", odom), ("imu", imu), ("joint_states", joints))

        if round(sample.time / SAMPLING) % round(PERCEPTION / SAMPLING) == 0:
            terrain = blank("terrain")
            terrain.data = array("f", self.course.view(sample.position[0]))
            yield "terrain", terrain
            # Only a robot that is asked to walk can be seen to be stuck.
            command = blank("cmd_vel")
            command.header.stamp, command.header.frame_id = odom.header.stamp, "trunk"
            held, controller = self._supervisor.holding, self._physics.controller
            command.twist.linear.x = GAITS[self.gait].speed if held else controller.speed
            command.twist.linear.y = 0.0
            yield "cmd_vel", command

    def close(self) -> None:
        """Frees the robot's world."""
        self._physics.close()
