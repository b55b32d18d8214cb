import math
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.walker import JOINTS, START, Phase, Sent, make, merged, stamped, walk
from dro_gait import Settings
from dro_gait.recording.recorder import Recorder

SAND, MUD = (1, 0, 0, 0), (0, 0, 1, 0)
TROT, CRAWL = Phase(16.1), Phase(16.1, "crawl", speed=0.3, power=90, tilt=0.05, terrain=MUD)
STAND = Phase(10, speed=0, power=0)


def effects(findings):
    return dict(Counter(problem.effect for problem in findings.losses.elements()))


def cut(messages, every=50, **settings):
    recorder = Recorder(Settings.parse(settings))
    inputs, rows = recorder.inputs(), []
    for count, (arrival, topic, message) in enumerate(messages):
        if topic in inputs:
            inputs[topic].handle(message, arrival)
        if count % every == 0:
            rows += recorder.take(arrival)
    return rows + recorder.finish(), effects(recorder.findings)


def column(rows, name):
    return [row.outcomes.get(name) for row in rows]


def changed(messages, topic, change):
    """`change` edits a message in place, or returns False to lose it."""
    return [
        s for s in messages if s.topic != topic or change(s.message, s.arrival - START) is not False
    ]


def texts(topic, *timed):
    return [Sent(START + t, topic, make("std_msgs/msg/String", data=text)) for t, text in timed]


@pytest.mark.parametrize("rate", [20, 50, 500])
def test_a_steady_walk_gives_its_cost_of_transport_and_tilt(rate):
    rows, dropped = cut(walk([TROT], rate))
    assert (len(rows), dropped) == (5, {})
    assert column(rows, "energy") == pytest.approx([TROT.energy] * 5)
    assert column(rows, "tilt") == pytest.approx([0.1] * 5, rel=0.01)
    assert {(r.gait, r.terrain, r.propensity) for r in rows} == {("trot", SAND, None)}
    assert np.mean([row.duration for row in rows]) == pytest.approx(3.2, abs=0.05)


def test_copper_loss_idle_draw_and_mass_are_settings():
    rows, _ = cut(walk([TROT]), mass=24, energy={"copper_loss": 0.1, "idle": 30})
    assert rows[0].outcomes["energy"] == pytest.approx(
        TROT.energy * (60 + 0.1 * 12 * 25 + 30) / 60 / 2
    )


def test_a_transition_is_left_out_of_the_energy():
    rows, _ = cut(walk([Phase(8), replace(CRAWL, seconds=0.4, power=900), CRAWL]))
    for phase in (TROT, CRAWL):
        ran = [row for row in rows if row.gait == phase.gait]
        assert column(ran, "energy") == pytest.approx([phase.energy] * len(ran))
        assert {row.terrain for row in ran} == {phase.terrain}


def test_the_gait_that_really_ran_is_logged():
    rows, _ = cut(merged(texts("gait_actual", (0, "pace"), (8, "crawl")), walk([TROT])))
    assert [row.gait for row in rows] == ["pace"] * 3 + ["crawl"] * 3


@pytest.mark.parametrize("marking_time", [0, 60])
def test_standing_costs_nothing_and_marking_time_from_rest_is_not_stuck(marking_time):
    rest = [STAND, replace(STAND, power=marking_time)]
    rows, _ = cut(walk([*rest, TROT, *rest, TROT]), energy={"idle": 60}, stuck_without_cmd_vel=True)
    assert column(rows, "energy") == pytest.approx([2 * TROT.energy] * len(rows), rel=0.07)
    assert len(rows) == 10
    assert not any(column(rows, "stuck"))


def test_effort_without_progress_is_stuck_once_unless_the_robot_was_told_to_stop():
    messages = list(walk([Phase(4), Phase(10, speed=0, terrain=MUD), Phase(4)]))
    assert not any(column(cut(messages)[0], "stuck"))
    rows, _ = cut(messages, stuck_without_cmd_vel=True)
    (stuck,) = [row for row in rows if row.outcomes["stuck"]]
    assert stuck.terrain[2] > 0.5
    for commanded, count in ((0.0, 0), (0.5, 1)):
        twists = [
            Sent(START + t / 5, "cmd_vel", make("geometry_msgs/msg/Twist", linear__x=commanded))
            for t in range(90)
        ]
        assert sum(column(cut(merged(twists, messages))[0], "stuck")) == count


def test_a_fall_counts_once_against_the_gait_at_its_onset_and_pauses_the_log():
    tumble = [Phase(0.3, tilt=0.4), Phase(0.2, "crawl", tilt=0.5, terrain=(0, 0, 0, 0))]
    lying = [Phase(1, "crawl", speed=0.2, tilt=tilt) for tilt in (1.5, 0.55, 2.5, 1.0)]
    rows, _ = cut(walk([Phase(5), *tumble, *lying, replace(STAND, gait="crawl"), CRAWL]))
    (fall,) = [row for row in rows if row.outcomes["fell"]]
    assert (fall.gait, fall.terrain) == ("trot", SAND)
    assert fall.outcomes["tilt"] >= 0.6
    assert min(row.stamp for row in rows if row.gait == "crawl") > START + 19


@pytest.mark.parametrize("lost", [None, "odom", "joint_states", "terrain"])
def test_a_fall_in_a_transition_is_written_at_once_whatever_else_is_lost(lost):
    messages = walk([Phase(4, "crawl"), Phase(0.3), Phase(0.9, tilt=1.0)])
    recorder = Recorder(Settings())
    inputs, rows = recorder.situation() | recorder.telemetry(), []
    for arrival, topic, message in changed(messages, lost, lambda _, time: time < 3.9):
        inputs[topic].handle(message, arrival)
        rows += recorder.take(arrival)
    assert (rows[-1].gait, rows[-1].outcomes["fell"]) == ("trot", 1)


def test_terrain_seen_ahead_is_matched_by_distance_and_not_by_time():
    # The camera sees mud from 3.2 m on, and the feet reach it at 4.8 m, after a long rest.
    mud = Phase(9.7, terrain=MUD)
    rows, dropped = cut(walk([Phase(6.4), replace(STAND, terrain=MUD), mud]), look_ahead=1.6)
    assert [round(row.terrain[2]) for row in rows] == [0, 0, 1, 1]
    assert dropped["no terrain"] == 1


@pytest.mark.parametrize("effort", [np.zeros(0), np.zeros(12), np.full(12, np.nan)])
def test_missing_effort_is_never_zero_energy(effort):
    messages = changed(walk([TROT]), "joint_states", lambda m, _: setattr(m, "effort", effort))
    rows, dropped = cut(messages)
    assert (rows, dropped["no energy"]) == ([], 5)


def test_joints_from_two_publishers_add_up_unless_some_are_picked():
    arm = {"name": ["arm"], "velocity": np.ones(1), "effort": np.full(1, 60.0)}
    waving = [
        Sent(time, "joint_states", stamped("sensor_msgs/msg/JointState", time, **arm))
        for time in START + np.arange(0, 16.1, 0.1)
    ]
    for joints, factor in (([], 2), (JOINTS, 1), (JOINTS[:6], 0.5)):
        rows, _ = cut(merged(waving, walk([TROT])), **{"energy.joints": joints})
        assert column(rows, "energy") == pytest.approx([factor * TROT.energy] * 5)


@pytest.mark.parametrize(
    ("topic", "current", "settings", "factor"),
    [
        ("battery_state", -5, {"source": "battery"}, 2),
        ("battery_state", 5, {"source": "battery", "scale": -1}, 2),
        ("battery_state", 5, {"source": "battery"}, None),
        ("battery_state", math.nan, {"source": "battery"}, None),
        ("power", 5000, {"source": "fields", "fields": ["voltage", "current"], "scale": 1e-3}, 2),
    ],
)
def test_energy_from_a_slow_battery_or_from_any_fields(topic, current, settings, factor):
    kind = "sensor_msgs/msg/BatteryState"
    readings = [
        Sent(t, topic, stamped(kind, t, voltage=24, current=current)) for t in START + np.arange(17)
    ]
    rows, dropped = cut(merged(readings, walk([TROT])), energy=settings | {"type": kind})
    assert column(rows, "energy") == pytest.approx([factor * TROT.energy] * 5 if factor else [])
    assert bool(dropped) == (not factor)


@pytest.mark.parametrize(
    ("topic", "reason"),
    [("imu", "no tilt"), ("joint_states", "no energy"), ("odom", "gap in odometry")],
)
def test_a_gap_is_counted_and_spoils_no_other_row(topic, reason):
    rows, dropped = cut(changed(walk([TROT]), topic, lambda _, time: not 7 < time < 8.5))
    assert dropped[reason] == 1
    assert len(rows) >= 4
    assert column(rows, "energy") == pytest.approx([TROT.energy] * len(rows))


def test_a_jump_of_odometry_is_no_distance():
    def relocalise(message, time):
        message.pose.pose.position.x += 30 * (time > 8)

    rows, dropped = cut(changed(walk([TROT]), "odom", relocalise))
    assert dropped["odometry jumped"] == 1
    assert column(rows, "energy") == pytest.approx([TROT.energy] * len(rows))


def test_an_imu_with_no_orientation_or_upside_down_logs_no_falls():
    absent = changed(walk([TROT]), "imu", lambda m, _: m.orientation_covariance.fill(-1))
    assert cut(absent) == ([], {"no tilt": 5})
    inverted = list(walk([replace(TROT, tilt=math.pi)]))
    assert cut(inverted) == ([], {"never upright": 5})
    assert max(column(cut(inverted, imu_up=[0, 0, -1])[0], "tilt")) < 0.04


@pytest.mark.parametrize("topics", [["imu"], ["odom"], ["imu", "odom", "joint_states"]])
@pytest.mark.parametrize("seconds", [None, -START + 50, 3600])
def test_zero_stamps_and_other_clocks_change_no_outcome(topics, seconds):
    def restamp(message, _):
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = (stamp.sec + int(seconds), stamp.nanosec) if seconds else (0, 0)

    messages = walk([TROT, CRAWL])
    for topic in topics:
        messages = changed(messages, topic, restamp)
    rows, _ = cut(messages)
    assert [row.gait for row in rows] == ["trot"] * 5 + ["crawl"] * 3
    assert column(rows, "energy") == pytest.approx([TROT.energy] * 5 + [CRAWL.energy] * 3, rel=0.01)


@pytest.mark.parametrize("pace", [0.2, 10])
def test_a_simulator_may_run_at_any_pace_and_pause(pace):
    def arrival(time):
        return START + time / pace + 60 * (time > 20)

    messages = [s._replace(arrival=arrival(s.arrival)) for s in walk([TROT, CRAWL], start=0.0)]
    # The gait is latched, so each is sent once.
    gaits = [
        Sent(arrival(t), *sent[1:])
        for t, sent in zip((0, 16.1), texts("gait", (0, "trot"), (0, "crawl")), strict=True)
    ]
    rows, _ = cut(merged(gaits, [sent for sent in messages if sent.topic != "gait"]))
    assert column(rows, "energy") == pytest.approx([TROT.energy] * 5 + [CRAWL.energy] * 3, rel=0.01)


def test_a_bag_that_loops_gives_each_pass_apart():
    again = [s._replace(arrival=s.arrival + 16.1) for s in walk([CRAWL])]
    rows, dropped = cut([*walk([TROT]), *again])
    assert column(rows, "energy") == pytest.approx([TROT.energy] * 5 + [CRAWL.energy] * 3)
    assert dropped["clock jumped back"] == 1


@pytest.mark.parametrize("seed", range(4))
def test_delays_and_batches_change_no_row(seed):
    rng = random.Random(seed)
    phases = [
        Phase(rng.uniform(2, 6), rng.choice("ab"), rng.uniform(0.2, 1), rng.uniform(40, 90), tilt)
        for tilt in (0.1, 0.2, 0.1, 0.9, 0.1, 0.2, 0.1)
    ]
    messages = list(walk(phases))
    delay = {"imu": rng.uniform(0, 0.4), "joint_states": rng.uniform(0, 0.4)}
    late = sorted(
        (s._replace(arrival=s.arrival + delay.get(s.topic, 0)) for s in messages),
        key=lambda s: s[0],
    )
    expected, _ = cut(messages, every=10**9)
    assert len(expected) > 3
    assert cut(late, every=rng.choice([1, 7, 300]))[0] == expected
