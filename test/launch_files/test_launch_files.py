"""launch_testing starts each launch file as `ros2 launch` does, and ends it with Ctrl-C."""

import os
import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path

import pytest

# Not `launch`: from the repository's root, its folder of that name imports as an empty package.
pytest.importorskip("launch_ros", reason="launch_ros comes only with a ROS 2 installation")

import launch_testing
import launch_testing.actions
import launch_testing.asserts
from ament_index_python import get_package_share_path
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription, SetEnvironmentVariable

from dro_gait.nodes.isolation import isolate

HAS_GAZEBO = any(find_spec("gz") and find_spec(f"gz.sim{v}") for v in ("", 8, 9))
CONFIG = str(Path(__file__).parents[2] / "config" / "dro_gait.yaml")
CLOUD = str(Path(__file__).with_name("cloud.yaml"))
SHARED = {"namespace": "go2", "params_file": CONFIG, "use_sim_time": "true", "log_level": "info"}


@pytest.mark.launch_test
@launch_testing.parametrize(
    "name, arguments, expected",
    [
        ("selector", {}, "No policy yet at {home}/dro_gait/policy.npz"),
        ("logger", {}, "to {home}/dro_gait/dataset.db"),
        ("trainer", {}, "from {home}/dro_gait/dataset.db"),
        ("selector", SHARED | {"policy": "example"}, "Serving policy"),
        ("logger", SHARED, "to {home}/dro_gait/go2/dataset.db"),
        ("terrain", {"params_file": CLOUD}, "Reading the ground from /points"),
        *[("sim", {"grounds": "sand"}, "to {home}/simulation/dro_gait/sim/dataset.db")]
        * HAS_GAZEBO,
    ],
)
def generate_test_description(name, arguments, expected):
    isolate()
    home = tempfile.TemporaryDirectory()
    file = get_package_share_path("dro_gait") / "launch" / f"{name}.launch.py"
    actions = [
        SetEnvironmentVariable("ROS_HOME", home.name),
        IncludeLaunchDescription(os.fspath(file), launch_arguments=arguments.items()),
        launch_testing.actions.ReadyToTest(),
    ]
    return LaunchDescription(actions), {"home": home}


class TestRunning(unittest.TestCase):
    def test_the_node_says_what_it_works_on(self, proc_output, expected, home):
        proc_output.assertWaitFor(expected.format(home=home.name), timeout=30)


@launch_testing.post_shutdown_test()
class TestEnded(unittest.TestCase):
    def test_ctrl_c_was_clean(self, proc_info, proc_output):
        launch_testing.asserts.assertExitCodes(proc_info)
        assert not any(b"Traceback" in output.text for output in proc_output)
