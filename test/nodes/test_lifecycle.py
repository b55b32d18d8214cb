import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import DescribeParameters
from std_msgs.msg import String

from dro_gait.config import read_parameters
from dro_gait.nodes.messages import LATCHED

NODES = ["selector", "logger", "trainer"]


@pytest.mark.parametrize("name", NODES)
def test_ctrl_c_ends_a_node_cleanly_however_often_it_is_pressed(sandbox, name):
    shipped = read_parameters(Path(__file__).parents[2] / "config" / "dro_gait.yaml")
    process = sandbox.start(name, shipped)
    sandbox.wait(lambda: name in sandbox.diagnostics, name)
    while process.poll() is None:
        process.send_signal(signal.SIGINT)
        time.sleep(0.01)
    assert process.returncode == 0


@pytest.mark.parametrize("name", NODES)
def test_a_bad_setting_gives_one_line(sandbox, name):
    assert sandbox.start(name, {"mass": "heavy"}).wait(30) == 1
    assert sandbox.output(name) == f"{name}_node: `mass` must be a number, not 'heavy'\n"


def test_whole_numbers_and_empty_lists_are_accepted_and_described(sandbox):
    sandbox.start("selector", {"mass": 20, "gaits": [], "explore": {"gaits": []}})
    service = "selector_node/describe_parameters"
    (mass,) = sandbox.call(service, DescribeParameters, names=["mass"]).descriptors
    assert "(kg)" in mass.description


def test_without_autostart_it_waits_for_a_lifecycle_manager(sandbox):
    gaits = sandbox.record(String, "gait", LATCHED)
    sandbox.start("selector", {"autostart": False})
    for step in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
        assert not gaits
        transition = Transition(id=step)
        assert sandbox.call(
            "selector_node/change_state", ChangeState, transition=transition
        ).success
    sandbox.wait(lambda: gaits, "gait")
    assert gaits[0].data == "crawl"


@pytest.mark.slow
def test_a_second_selector_stands_down_but_a_restart_after_a_kill_does_not(sandbox):
    first = sandbox.start("selector")
    sandbox.wait(lambda: "selector" in sandbox.diagnostics, "selector")
    assert sandbox.start("selector").wait(30) == 1
    assert "another selector_node is running" in sandbox.output("selector").splitlines()[-1]
    assert first.poll() is None
    first.kill()
    first.wait()
    sandbox.pause(0.1)
    again = sandbox.start("selector", {"policy": "example"})
    sandbox.wait(lambda: sandbox.diagnostics.get("selector", {}).get("policy_id"), "restart")
    assert again.poll() is None


def test_a_selector_gives_way_to_an_earlier_one_on_another_machine_without_a_last_command(sandbox):
    gaits, rival = sandbox.record(String, "gait", LATCHED), "_selector_node_claim"
    process = sandbox.start("selector", {"terrain_timeout": 60.0})
    sandbox.wait(lambda: gaits, "gait")
    claims = sandbox.publisher(String, rival)
    earliest = String(data="0")
    sandbox.wait(lambda: claims.publish(earliest) or process.poll() is not None, "exit")
    sandbox.pause(0.1)
    assert (process.returncode, len(gaits)) == (1, 1)
    assert "stands down" in sandbox.output("selector")


def test_a_failed_activation_gives_one_line(sandbox):
    script = """if True:
        import sys
        from dro_gait.nodes import main, trainer
        def activate(self): raise RuntimeError("no such\\ntopic")
        trainer.TrainerNode.activate = activate
        sys.exit(main.trainer())"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=30)
    assert done.returncode == 1
    assert done.stderr == b"trainer_node: could not activate: no such topic\n"
