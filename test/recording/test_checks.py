"""Streams that contradict each other or physics, from a body whose true motion is scripted."""

import math
import random
from types import SimpleNamespace as Message

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dro_gait import DroGaitError, Settings
from dro_gait.recording.recorder import Recorder

RATE, SECONDS, START = 50, 16.1, 1e9
TIMES = np.arange(round(SECONDS * RATE)) / RATE
LEGS = [f"leg_{number}" for number in range(12)]
ENERGY = 60 / (12 * 9.80665 * 0.5)
KNOWN = [0.0] * 9


def ramp(start, end, height):
    return height * np.clip((TIMES - start) / (end - start), 0, 1)


def vector(x=0.0, y=0.0, z=0.0):
    return Message(x=x, y=y, z=z)


def header(time, frame=""):
    seconds, fraction = divmod(START + time, 1)
    return Message(stamp=Message(sec=seconds, nanosec=fraction * 1e9), frame_id=frame)


def joints(time, names=LEGS, effort=5.0, velocity=1.0, position=0.0):
    arrays = (np.full(len(names), v) if np.isscalar(v) else np.array(v, float)
              for v in (effort, velocity, position))  # fmt: skip
    fields = dict(zip(("effort", "velocity", "position"), arrays, strict=True))
    return Message(header=header(time), name=names, **fields)


class Body:
    """It walks and sways at 0.5 m/s on 60 W. `pitch` is the ground's, and `leans` its own."""

    def __init__(self, roll=0.0, pitch=0.0, yaw=0.0, speed=0.5, leans=0.0, planar=False):
        roll, pitch, yaw, self.speed, leans = np.broadcast_arrays(
            roll, pitch, yaw, speed, leans, TIMES
        )[:5]
        # The ground is pitched, and the robot yaws upon it.
        ground = Rotation.from_euler("YZ", np.column_stack([pitch, yaw]))
        own = np.column_stack([leans, roll + 0.05 * np.sin(9 * TIMES)])
        self.turn = ground * Rotation.from_euler("YX", own)
        self.position = np.cumsum(ground.apply([1, 0, 0]) * self.speed[:, None] / RATE, 0)
        self.position[:, 2] *= not planar
        self.quaternion = self.turn.as_quat().tolist()
        self.gravity = self.turn.inv().apply([0, 0, 9.81]).tolist()
        self.planar = planar

    def orientation(self, tick, level=False):
        x, y, z, w = (0, 0, 0, 1) if level else self.quaternion[tick]
        return Message(x=x, y=y, z=z, w=w)

    def imu(self, tick, orientation=None, gravity=None):
        return Message(
            header=header(tick / RATE),
            orientation=orientation or self.orientation(tick),
            orientation_covariance=KNOWN,
            linear_acceleration=vector(*(self.gravity[tick] if gravity is None else gravity)),
            linear_acceleration_covariance=KNOWN,
        )

    def odom(self, tick, offset=0.0, scale=1.0, twist=True, frame="odom"):
        position = vector(*(self.position[tick] * scale + offset).tolist())
        pose = Message(position=position, orientation=self.orientation(tick, self.planar))
        motion = Message(linear=vector(float(self.speed[tick]) * twist), angular=vector())
        return Message(
            header=header(tick / RATE, frame),
            child_frame_id="body",
            pose=Message(pose=pose),
            twist=Message(twist=motion),
        )

    def log(self, settings=None, **changes):
        """A change maps a topic to a function from the tick to a message or a list, or to None."""
        streams = {
            "terrain": lambda _: Message(data=np.array([1.0, 0, 0, 0])),
            "gait": lambda _: Message(data="trot"),
            "odom": self.odom,
            "imu": self.imu,
            "joint_states": lambda tick: joints(tick / RATE),
        } | changes
        recorder = Recorder(Settings.parse(settings or {}))
        inputs, self.rows = recorder.inputs(), []
        for tick, time in enumerate(TIMES):
            for topic, stream in streams.items():
                sent = stream(tick) if stream else []
                for message in sent if isinstance(sent, list) else [sent]:
                    inputs[topic].handle(message, START + time)
            if tick % 25 == 0:
                self.rows += recorder.take(time)
        self.rows += recorder.finish()
        self.dropped = "\n".join(recorder.dropped)
        self.notes = "\n".join(map(str, recorder.findings.notes))
        return self

    def __getitem__(self, name):
        return [row.outcomes.get(name) for row in self.rows]

    @property
    def falls(self):
        return [row.stamp + row.duration - START for row in self.rows if row.outcomes["fell"]]

    def is_whole(self, energy=ENERGY):
        assert self["energy"] == pytest.approx([energy] * 5, rel=0.01), self.dropped
        return not self.dropped and not self.falls


def test_a_level_walk_has_its_sway_as_tilt_and_the_distance_of_its_duration():
    walk = Body().log()
    assert (walk.is_whole(), walk.notes) == (True, "")
    assert walk["tilt"] == pytest.approx([0.05] * 5, abs=1e-3)
    assert walk["distance"] == pytest.approx([0.5 * row.duration for row in walk.rows], abs=0.02)


HILLS = {
    "climb": {"pitch": ramp(4, 6, -0.6)},
    "descent": {"pitch": ramp(4, 6, 0.7)},
    "stairs and a landing": {"pitch": ramp(3, 3.8, -0.62) + ramp(9, 9.8, 0.62)},
    "over a ridge": {"pitch": ramp(2, 4, -0.6) + ramp(8, 11, 1.2)},
    "turning round": {"pitch": ramp(1, 3, -0.6), "yaw": ramp(6, 12, math.pi)},
    "across": {"roll": ramp(4, 6, 0.6)},
    "flat odometry": {"pitch": ramp(4, 6, -0.6), "planar": True},
}


@pytest.mark.parametrize("hill", HILLS)
def test_hills_and_stairs_are_not_falls(hill):
    walk = Body(**HILLS[hill]).log()
    assert (walk.falls, walk.dropped, len(walk.rows) >= 4) == ([], "", True)
    assert walk["tilt"][-1] < (0.4 if hill in ("across", "flat odometry") else 0.15)


def test_a_turn_on_the_spot_on_a_hill_is_no_fall():
    speed = 0.5 * ((TIMES < 6) | (TIMES > 10))
    assert Body(pitch=ramp(1, 3, -0.6), yaw=ramp(6, 10, math.pi), speed=speed).log().falls == []


@pytest.mark.parametrize("imu", [{}, {"imu": None}])
def test_a_roll_over_on_a_hill_is_a_fall(imu):
    body = Body(pitch=ramp(2, 4, -0.6), roll=ramp(10, 10.5, 1.57), speed=0.5 * (TIMES < 10.4))
    assert body.log(**imu).falls == pytest.approx([10.2], abs=0.15)


@pytest.mark.parametrize("speed", [0.3, 0.5, 1.0])
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("foot", [3.0, 3.07])
def test_the_foot_of_a_flight_of_stairs_is_no_fall(speed, planar, foot):
    pitch = ramp(foot, foot + 0.4 / speed, -0.6)
    assert max(Body(pitch=pitch, speed=speed, planar=planar).log()["tilt"]) < 0.58


def test_a_stumble_after_a_short_lean_on_level_ground_keeps_its_whole_tilt():
    body = Body(leans=ramp(5, 5.1, 0.3) + ramp(5.7, 5.9, 0.33) - ramp(6, 6.2, 0.63))
    body.position[:, 2] = 0.01 * np.sin(12 * TIMES)
    assert body.log().falls == pytest.approx([5.9], abs=0.1)


@pytest.mark.parametrize("axis", ["roll", "leans"])
@pytest.mark.parametrize(("speed", "angle"), [(0.0, 0.6), (0.5, 0.9)])
def test_a_slow_topple_is_not_taken_for_a_slope(axis, speed, angle):
    body = Body(**{axis: ramp(4, 14, 1.0)}, speed=np.where(TIMES < 4, 0.5, speed)).log()
    assert body.falls == pytest.approx([4 + 10 * angle], abs=0.6)


def test_a_recording_that_began_later_gives_the_same_tilts_on_a_hill():
    body = Body(pitch=ramp(1, 3, -0.5))
    whole = body.log()["tilt"]
    late = body.log(odom=lambda tick: body.odom(tick) if tick > 7 else [])["tilt"]
    assert len(set(whole[1:]) & set(late)) >= 3


@pytest.mark.parametrize(
    ("roll", "falls"),
    [
        (ramp(5, 9, 4 * math.pi), 1),
        (ramp(5, 5.2, 1.5) - ramp(6, 6.2, 1.5) + ramp(7.2, 7.4, 1.5), 1),
        (ramp(5, 5.2, 1.5) - ramp(6, 6.2, 1.5) + ramp(11, 11.2, 1.5), 2),
    ],
    ids=["rolling", "bouncing", "twice"],
)
def test_one_tumble_is_one_fall(roll, falls):
    assert len(Body(roll=roll).log().falls) == falls


def test_a_frozen_orientation_is_refused_by_name():
    body = Body(roll=ramp(10, 10.5, 1.57), planar=True)
    for frozen in (body.orientation(0, level=True), body.orientation(3)):
        body.log(imu=lambda tick, frozen=frozen: body.imu(tick, frozen))
        assert body.rows == []
        assert "`imu` has an orientation whose roll and pitch never change" in body.dropped


@pytest.mark.parametrize("witness", ["accelerometer", "odometry"])
def test_a_fall_is_logged_though_the_orientation_freezes_just_before(witness):
    felt = witness == "accelerometer"
    body = Body(roll=ramp(10, 10.5, 1.57), speed=0.5 * (TIMES < 10), planar=felt)
    last = round(9.8 * RATE)
    body.log(imu=lambda t: body.imu(t, body.orientation(min(t, last)), None if felt else (0, 0, 0)))
    assert body.falls == pytest.approx([10.6], abs=0.5)


@pytest.mark.parametrize("factor", [-1, 1 / 9.81, 0])
def test_other_conventions_and_footfalls_in_the_accelerometer_change_nothing(factor):
    body, noise = Body(), np.random.default_rng(0).normal(0, 4, (len(TIMES), 3))
    felt = (np.array(body.gravity) + noise) * factor
    assert body.log(imu=lambda tick: body.imu(tick, gravity=felt[tick])).is_whole()
    assert body.notes == ""


def test_odometry_stands_in_for_an_imu_that_is_absent_or_stops_unless_it_is_flat():
    body = Body()
    for imu in (None, lambda tick: body.imu(tick) if tick < 300 else []):
        assert body.log(imu=imu).is_whole()
        assert body["tilt"] == pytest.approx([0.05] * 5, abs=1e-3)
        assert "tilt from `odom`" in body.notes
    flat = Body(planar=True).log(imu=None)
    assert (flat.rows, "`topics.imu`" in flat.dropped) == ([], True)


@pytest.mark.parametrize(
    ("mounting", "up"),
    [((math.pi, 0), [0, 0, -1]), ((math.pi / 2, 0), [0, 1, 0]), ((0, 2.2), None)],
)
def test_a_misplaced_imu_is_told_the_imu_up_that_mends_it(mounting, up):
    body, turned = Body(), Body(roll=mounting[0], leans=mounting[1])
    body.log(imu=turned.imu)
    advice = body.dropped.partition("set `imu_up` to ")[2].partition("]")[0]
    told = [float(part) for part in advice.strip("[").split(",")]
    assert (body.rows, told) == ([], up or [-0.8, 0, -0.6])
    assert body.log({"imu_up": told}, imu=turned.imu).is_whole()


PUBLISHERS = {
    "twice": lambda t: [joints(t), joints(t, [*LEGS, "lidar"], [5] * 12 + [0], [1] * 12 + [0])],
    "overlapping": lambda t: [joints(t, LEGS[:8]), joints(t, LEGS[:3:-1])],
    "zeros beside": lambda t: [joints(t), joints(t, effort=0.0, velocity=0.0)],
    "empty beside": lambda t: [joints(t, effort=[], velocity=[]), joints(t)],
    "echoed slowly": lambda t: [
        joints(t),
        *[joints(t, LEGS[::-1], 5 + 4 * math.sin(7 * t))] * (round(t * RATE) % 5 == 0),
    ],
    "unnamed": lambda t: joints(t, [], [5] * 12, [1] * 12),
    "a stray NaN": lambda t: joints(t, effort=[math.nan if t == 5 else 5] + [5] * 11),
    "heard once": lambda t: [joints(t), *[joints(t, ["grip"], 0.1)] * (t == 1)],
}
LEFT_OUT = {
    "lidar": lambda t: joints(t, [*LEGS, "lidar"], [5] * 12 + [math.nan]),
    "head_pan": lambda t: [joints(t), joints(t, ["head_pan"], [], [])],
}


@pytest.mark.parametrize("name", PUBLISHERS | LEFT_OUT)
def test_each_joint_with_an_effort_counts_once_and_the_rest_are_named(name):
    walk = Body().log(joint_states=lambda tick: (PUBLISHERS | LEFT_OUT)[name](tick / RATE))
    assert walk.is_whole()
    assert name in PUBLISHERS or f"for {name};" in walk.notes


@pytest.mark.parametrize(
    ("settings", "stream", "named"),
    [
        ({}, lambda t: joints(t, effort=[5] * 9 + [math.nan] * 3), "leg_9, leg_10, leg_11"),
        ({}, lambda t: [joints(t, LEGS[1:]), *[joints(t, LEGS[:1])] * (t < 2)], "for leg_0"),
        ({"energy.joints": ["leg_1", "lge_2"]}, joints, "lge_2"),
        ({"energy.joints": ["hip"]}, joints, "hip"),
        ({"energy.idle": 20}, lambda t: joints(t, velocity=0.0), "no motion"),
        ({}, lambda t: joints(t, velocity=[], position=[]), "no velocity"),
    ],
)
def test_energy_that_lacks_part_of_the_legs_is_never_logged(settings, stream, named):
    walk = Body().log(settings, joint_states=lambda tick: stream(tick / RATE))
    assert (walk.rows, named in walk.dropped) == ([], True)


@pytest.mark.parametrize("velocity", [[], 0.0, math.nan])
def test_velocity_comes_from_positions_if_they_are_frequent_enough(velocity):
    def swinging(tick):
        return joints(tick / RATE, velocity=velocity, position=0.4 * math.sin(math.tau * tick / 20))

    # Each joint travels four amplitudes in a cycle, at 2.5 Hz.
    assert Body().log(joint_states=swinging).is_whole(ENERGY * 4 * 0.4 * 2.5)
    slow = Body().log(joint_states=lambda tick: [] if tick % 7 else swinging(tick))
    assert (slow.rows, "15 Hz" in slow.dropped) == ([], True)


@pytest.mark.parametrize("twist", [True, False])
@pytest.mark.parametrize("jump", [(0, 1, 0), (0.25, 0, 0), (0, 0, -0.4)])
def test_a_jump_of_the_pose_is_no_distance(twist, jump):
    body = Body()
    body.log(odom=lambda tick: body.odom(tick, np.multiply(jump, 250 < tick < 500), twist=twist))
    assert body["energy"] == pytest.approx([ENERGY] * len(body.rows))
    assert (len(body.rows) >= 4, "odometry jumped" in body.dropped) == (True, True)


@pytest.mark.parametrize("apart", [0.1, 0.3, 20])
def test_two_sources_of_odometry_give_right_rows_or_none(apart):
    body, choose = Body(), random.Random(0).choice
    body.log(odom=lambda tick: body.odom(tick, np.array([0, choose([0, apart]), 0])))
    assert body["energy"] == pytest.approx([ENERGY] * len(body.rows), rel=0.1)
    assert "one publisher" in body.dropped
    body.log(odom=lambda tick: [body.odom(tick), body.odom(tick, apart, frame="map")])
    assert (body.is_whole(), "map and body" in body.notes) == (True, True)


def test_a_pose_that_is_updated_slowly_is_no_jump_and_one_at_the_wrong_scale_is_refused():
    body = Body()

    def held(tick):
        message = body.odom(tick)
        message.pose = body.odom(tick // 15 * 15).pose
        return message

    assert body.log(odom=held)["energy"] == pytest.approx([ENERGY] * 5, rel=0.03)
    body.log(odom=lambda tick: body.odom(tick, scale=2))
    assert (body.rows, "odometry disagrees" in body.dropped) == ([], True)


def test_distance_comes_from_the_twist_if_the_pose_is_unset_and_no_motion_at_all_is_named():
    body = Body()
    assert body.log(odom=lambda tick: body.odom(tick, scale=0)).is_whole()
    assert "distance from the twist" in body.notes
    assert "shows no motion" in body.log(odom=lambda t: body.odom(t, scale=0, twist=False)).notes
    assert "`odom` is silent" in body.log(odom=None).notes


@pytest.mark.parametrize("order", ["wxyz", "xyzw", "rpy"])
def test_tilt_joints_and_gait_come_from_fields_of_any_message(order):
    body = Body(roll=ramp(14, 14.3, 1.5), yaw=2.0)
    x, y, z, w = np.transpose(body.quaternion)
    numbers = {"wxyz": (w, x, y, z), "xyzw": (x, y, z, w), "rpy": body.turn.as_euler("xyz").T}
    numbers = np.transpose(numbers[order])
    motors = [Message(torque=5.0, speed=1.0)] * 12

    def state(tick):
        return Message(body=[Message(turn=numbers[tick])], motors=motors, mode=2 + (tick > 400))

    kind = {"type": "maker/State"}
    settings = {
        "tilt": kind | {"field": "body[0].turn", "order": order},
        "joints": kind | {"effort": "motors.torque", "velocity": "motors.speed"},
        "gait_actual": kind | {"field": "mode", "values": {"pace": [1, 2], "bound": 3}},
    }
    body.log(settings, imu=state, joint_states=state, gait_actual=state)
    assert body["energy"] == pytest.approx([ENERGY] * 5)
    assert [row.gait for row in body.rows] == ["pace"] * 3 + ["bound"] * 2
    assert body.falls == pytest.approx([14.15], abs=0.1)
    with pytest.raises(DroGaitError, match=r"`imu` has no usable field `body\.turn\.w`: set `tilt"):
        body.log({"tilt": kind | {"field": "body.turn.w"}}, imu=state)


def status(time, **values):
    pairs = [Message(key=key, value=str(value)) for key, value in values.items()]
    return Message(header=header(time), status=[Message(values=pairs)])


def test_a_decisions_shift_is_stored_and_a_signed_tilt_is_a_fall():
    def decide(tick):
        shift = "" if tick < 100 else 0.25
        return status(tick / RATE, gait="trot", terrain="1,0,0,0", shift=shift)

    def report(tick):
        tilt = -0.9 if tick > 500 else -0.1
        return [status(tick / RATE, energy=1, tilt=tilt)] * (tick in (199, 399, 599, 799))

    assert Body().log(decision=decide)["shift"] == [None] + [0.25] * 4
    reported = Body().log({"source": "outcome"}, decision=decide, outcome=report)
    assert reported["shift"] == [None] + [0.25] * 3
    assert reported["tilt"] == [0.1, 0.1, 0.9, 0.9]


def test_a_robot_with_one_class_needs_no_terrain_topic():
    settings = {"terrains": [], "context": ["slope"]}
    streams = {"terrain": None, "context/slope": lambda _: Message(data=0.2)}
    walk = Body().log(settings, **streams)
    assert (walk.is_whole(), {row.terrain for row in walk.rows}) == (True, {(1.0,)})
    assert walk["slope"] == pytest.approx([0.2] * 5)
    streams["cost"] = lambda tick: [Message(data=1.0)] * (tick in (700, 800))
    assert walk.log(settings | {"source": "cost"}, **streams)["cost"] == [1.0, 1.0]
    streams["context/slope"] = lambda tick: [Message(data=0.2)] * (tick < 100)
    assert "no terrain: `context/slope`" in walk.log(settings, **streams | {"cost": None}).dropped


def test_a_drivers_mark_for_no_reading_is_no_context():
    def slope(tick):
        return Message(data=3.4e38 if 200 <= tick < 220 else 0.2)

    walk = Body().log({"context": ["slope"]}, **{"context/slope": slope})
    assert walk["slope"] == pytest.approx([0.2] * 5)


def test_the_shape_of_the_ground_ahead_waits_for_the_feet_and_other_context_does_not():
    def after(seconds):
        return lambda tick: Message(data=float(tick > seconds * RATE))

    settings = {"context": ["slope", "payload"], "look_ahead": 1.6}
    walk = Body().log(settings, **{"context/slope": after(6.4), "context/payload": after(6.4)})
    assert walk["slope"] == pytest.approx([0, 0, 1, 1], abs=0.05)
    assert walk["payload"] == pytest.approx([0, 1, 1, 1], abs=0.05)
