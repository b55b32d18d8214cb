"""The logger, the selector and the doctor, on a robot that publishes only its sensors."""

import signal
import subprocess
import sys

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from benchmarks.player import player
from benchmarks.walker import Phase, Sent, make, merged, record, walk
from dro_gait import Settings
from dro_gait.nodes.messages import LATCHED, LOSSLESS, best_effort
from dro_gait.storage import dataset
from dro_gait.storage.sources import read_records

FAST = Phase(1.5, speed=2.0)


@pytest.mark.parametrize("qos", [LOSSLESS, best_effort(500)])
@pytest.mark.slow
def test_the_live_logger_and_its_bag_give_the_same_rows_once(sandbox, run, tmp_path, qos):
    phases = [Phase(2.05, speed=2.0), Phase(1.5, "pace", 2.0, 90), Phase(0.5, "pace", tilt=1.2)]
    messages, path = list(walk(phases, rate=200)), tmp_path / "live.db"
    announcements = sandbox.record(String, "run", LATCHED)
    process = sandbox.start("logger", {"dataset": str(path), "mass": 20})
    play = player(sandbox, messages, qos)
    sandbox.wait(lambda: announcements, "announcement")
    sandbox.pause(0.5)
    play()
    sandbox.wait(lambda: dataset.read(path, Settings()).log.outcomes["fell"].any(), "fall")
    process.send_signal(signal.SIGINT)
    assert process.wait(10) == 0

    told = Sent(messages[0].arrival, "run", make("std_msgs/msg/String", data=announcements[0].data))
    bag = record(tmp_path / "bag", merged([told], messages))
    live, replayed = (read_records([source], Settings()).log for source in (path, bag))
    assert live.outcomes["energy"][0] == pytest.approx(FAST.energy * 12 / 20)
    assert (live.run.names, live.gait.codes.tolist()) == (
        replayed.run.names,
        replayed.gait.codes.tolist(),
    )
    for name in ("energy", "tilt", "fell"):
        np.testing.assert_allclose(live.outcomes[name], replayed.outcomes[name], rtol=1e-6)
    assert "Added 0 rows" in run("import", bag, "-o", path)[1]


@pytest.mark.slow
def test_a_segment_open_at_a_kill_is_shown_and_not_trained_on(sandbox, tmp_path):
    settings = {"dataset": str(path := tmp_path / "live.db")}
    process = sandbox.start("logger", settings)
    player(sandbox, list(walk([Phase(1.5, tilt=0.25)])))()
    sandbox.wait(lambda: dataset.read(path, Settings()).interruptions, "checkpoint")
    process.kill()
    process.wait()
    sandbox.start("logger", settings)
    sandbox.wait(
        lambda: "segment of trot with a peak tilt of 0.25" in sandbox.output("logger"), "word"
    )
    assert dataset.count_rows(path) == 0


def test_a_cost_that_telemetry_cannot_give_stops_the_logger_at_the_first_row(sandbox, tmp_path):
    settings = {"dataset": str(tmp_path / "live.db"), "outcomes": {"slip": {"weight": 1.0}}}
    process = sandbox.start("logger", settings)
    player(sandbox, list(walk([FAST])))()
    assert process.wait(10) == 1
    assert "the cost needs `slip`" in sandbox.output("logger").splitlines()[-1]


def doctor(sandbox, messages, meanwhile=lambda sent: None, seconds=1):
    play = player(sandbox, messages, best_effort(10), readers=0)
    command = [sys.executable, "-m", "dro_gait", "doctor", "--seconds", str(seconds)]
    with subprocess.Popen(
        [*command, "--namespace", sandbox.namespace], stdout=subprocess.PIPE, text=True
    ) as process:
        play(lambda sent: meanwhile(sent) or process.poll() is not None)
        return process.wait(), process.stdout.read()


@pytest.mark.slow
def test_the_doctor_passes_a_sound_robot_with_a_fast_clock_which_the_selector_survives(sandbox):
    sandbox.start("selector", {"policy": "example", "use_sim_time": True})
    decisions = sandbox.record(DiagnosticArray, "decision")
    gaits, clock = (
        sandbox.record(String, "gait"),
        sandbox.publisher(Clock, "/clock", best_effort(1)),
    )

    def tick(sent):
        for _ in range(6):  # About 1 kHz.
            clock.publish(Clock(clock=Time(seconds=sent.arrival).to_msg()))

    messages = [sent for sent in walk([Phase(20)], start=0.0) if sent.topic != "gait"]
    status, findings = doctor(sandbox, messages, tick)
    assert (status, findings.count("ok "), "PROBLEM" in findings) == (0, 4, False), findings
    sandbox.wait(lambda: any(gait.data != "crawl" for gait in gaits), "answer")
    sandbox.wait(lambda: any(0 < d.header.stamp.sec < 20 for d in decisions), "sim time")


@pytest.mark.slow
def test_the_doctor_names_each_fault_and_its_fix(sandbox):
    messages = []
    for sent in walk([Phase(20, terrain=(1, 0, 0))], rate=10):
        if sent.topic == "joint_states":
            (
                sent.message.effort,
                sent.message.header.stamp.sec,
                sent.message.header.stamp.nanosec,
            ) = np.zeros(0), 0, 0
        if sent.topic == "imu":
            sent.message.orientation_covariance[0] = -1
        messages.append(sent._replace(topic=sent.topic.replace("odom", "legs/odometry")))
    sandbox.record(String, "gait")
    sandbox.publisher(String, "cmd_vel", readers=0)
    status, findings = doctor(sandbox, messages)
    assert status == 1
    for words in (
        "wrong length",
        "it comes at",
        "no effort",
        "stamps are zero",
        "no orientation",
        "s off",
        f"set `topics.odom` to {sandbox.namespace}/legs/odometry",
        "robot cannot hear robot",
        "has the type std_msgs/msg/String",
    ):
        assert words in findings
    assert findings.count("PROBLEM") == findings.count("Fix: ")


def test_the_logger_does_not_start_on_energy_that_was_measured_another_way(sandbox, run, tmp_path):
    run("import", record(tmp_path / "bag", walk([FAST])), "-o", path := tmp_path / "walks.db")
    assert sandbox.start("logger", {"dataset": str(path), "energy": {"idle": 20}}).wait(30) == 1
    assert "would mix energy from 'joints' with" in sandbox.output("logger")


@pytest.mark.slow
def test_the_doctor_and_the_logger_find_the_same_faults_between_streams(sandbox, tmp_path):
    messages = list(walk([Phase(30, speed=1.0)]))
    for _, topic, message in messages:
        if topic == "imu":
            message.orientation = messages[3].message.orientation
        if topic == "odom":
            message.pose.pose.position.x = message.pose.pose.position.y = 0.0
    sandbox.start("logger", {"dataset": str(tmp_path / "walks.db")})
    status, findings = doctor(sandbox, messages, seconds=2)
    frozen, twist = "has an orientation whose roll and pitch never change", "from the twist"
    verdicts = [
        line.split()[0] for line in findings.splitlines() if frozen in line or twist in line
    ]
    assert (status, verdicts) == (1, ["ok", "PROBLEM"]), findings
    sandbox.wait(lambda: frozen in sandbox.output("logger"), "warning")
    assert twist in sandbox.output("logger")


@pytest.mark.slow
def test_one_topic_serves_as_odometry_and_as_tilt_as_on_spot(sandbox, tmp_path):
    messages = list(walk([FAST, Phase(0.6, tilt=1.2)]))
    for imu, odom in zip(
        *([s for s in messages if s.topic == t] for t in ("imu", "odom")), strict=True
    ):
        odom.message.pose.pose.orientation = imu.message.orientation
    tilt = {"type": "nav_msgs/Odometry", "field": "pose.pose.orientation"}
    path = tmp_path / "walks.db"
    sandbox.start("logger", {"dataset": str(path), "topics": {"imu": "odom"}, "tilt": tilt})
    player(sandbox, [sent for sent in messages if sent.topic != "imu"])()
    sandbox.wait(lambda: dataset.count_rows(path) == 2, "rows")
    records = dataset.read(path, Settings())
    assert records.log.outcomes["tilt"] == pytest.approx([0.1, 1.2], rel=0.02)
    assert [run.tilt_reference for run in records.runs.values()] == ["slope"]
    assert "WARN" not in sandbox.output("logger")
