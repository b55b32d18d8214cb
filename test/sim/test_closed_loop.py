"""The simulator, the selector and the logger as three processes."""

import subprocess
import sys

import pytest
from rclpy.serialization import serialize_message
from rosbags import rosbag2

from benchmarks.walker import STORE
from dro_gait import Settings
from dro_gait.nodes.interfaces import resolve
from dro_gait.nodes.messages import LOSSLESS
from dro_gait.sim.course import Shift
from dro_gait.sim.robot import TYPES, parameters_of
from dro_gait.storage.sources import read_records
from dro_gait.tools.sandbox import Sandbox

pytestmark = pytest.mark.usefixtures("gazebo")
RECORDED = TYPES | {
    "gait_actual": "std_msgs/msg/String",
    "decision": "diagnostic_msgs/msg/DiagnosticArray",
}


def dro_gait(*arguments):
    command = [sys.executable, "-m", "dro_gait", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def walk_from_sand_into_mud(policy, folder):
    """Where the gait changed, and the logged rows."""
    account = dro_gait("sim", "walk", policy, "--grounds", "sand,mud", "--speed", 2, "-o", folder)
    lines = (line.split() for line in account.partition("\n\n")[0].splitlines())
    log = read_records([folder / "walk.db"], Settings()).log
    assert not any("Traceback" in file.read_text() for file in folder.glob("*.log"))
    return [(float(x), gait) for x, _, gait, *_ in lines], log


def test_the_robot_changes_gait_as_the_ground_changes_and_is_logged(rule, tmp_path):
    rule().save(tmp_path / "rule.npz")
    switches, log = walk_from_sand_into_mud(tmp_path / "rule.npz", tmp_path)
    assert [gait for _, gait in switches] == ["crawl", "trot", "crawl"]
    assert switches[-1][0] == pytest.approx(3.2, abs=0.25)
    gaits = [log.gait.names[code] for code in log.gait.codes]
    assert (gaits[0], gaits[-1]) == ("trot", "crawl")
    assert 4 <= len(log) <= 5
    assert log.terrain[[0, -1], [0, 2]] == pytest.approx(1)
    assert log.outcomes["energy"][[0, -1]] == pytest.approx([2.3, 9.3], rel=0.15)
    assert not log.outcomes["fell"].any()


def test_a_recorded_bag_trains_a_policy_that_walks(tmp_path):
    explore = {"explore.gaits": ["crawl", "trot"], "explore.rate": 1.0, "switch.dwell": 0.0}
    explore |= {"use_sim_time": True, "segment_length": 0.8}
    # Thirty rows say little about falls, so these are cheap and unlimited, and energy decides.
    more = {"use_sim_time": True, "outcomes.tilt.penalty": 20.0, "max_fall_rate": 1.0}
    writer = rosbag2.Writer(tmp_path / "bag", version=9, storage_plugin=rosbag2.StoragePlugin.MCAP)
    with writer, Sandbox(tmp_path) as sandbox:
        for topic, kind in RECORDED.items():
            connection = writer.add_connection(f"/{topic}", kind, typestore=STORE)

            def write(message, info, connection=connection):
                writer.write(connection, info["received_timestamp"], serialize_message(message))

            sandbox.node.create_subscription(resolve(kind), topic, write, LOSSLESS)
        sandbox.start("selector", parameters_of(Shift(), explore) | more)
        sandbox.wait(lambda: "selector" in sandbox.diagnostics, "selector")
        grounds = "sand,sand,sand,sand,mud,mud,mud,mud"
        simulator = sandbox.start("simulator", {"grounds": grounds, "speed": 5})
        sandbox.wait(lambda: simulator.poll() is not None, "end of the walk", 240)
    assert simulator.returncode == 0

    config = tmp_path / "selector.yaml"
    dro_gait("train", tmp_path / "bag", "-o", tmp_path / "policy.npz", "--config", config)
    switches, log = walk_from_sand_into_mud(tmp_path / "policy.npz", tmp_path / "walk")
    # The exploring was random, so where the gait changes near the border varies.
    assert (switches[1][1], switches[-1][1]) == ("trot", "crawl")
    assert not log.outcomes["fell"].any()
