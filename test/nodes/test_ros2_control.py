"""The preset for ros2_control, against a server that follows the controller manager's rules."""

import os
import signal
from pathlib import Path

import pytest
from std_msgs.msg import Float32MultiArray

from dro_gait import DroGaitError, Settings
from dro_gait.config import read_parameters
from dro_gait.nodes.command import payloads
from dro_gait.nodes.interfaces import resolve

PRESET = read_parameters(Path(__file__).parents[2] / "config" / "robots" / "ros2_control.yaml")
CRAWL, TROT, BROADCASTER = "crawl_controller", "trot_controller", "joint_state_broadcaster"
SAND = Float32MultiArray(data=[1.0, 0.0, 0.0, 0.0])


class ControllerManager:
    """Switches as `ControllerManager::switch_controller` does in Humble and Jazzy."""

    def __init__(self, node, **states):
        self.states, self.failing, self.history = {BROADCASTER: "active", **states}, set(), []
        for kind, name, serve in (
            ("ListControllers", "list_controllers", self._list),
            ("SwitchController", "switch_controller", self._switch),
        ):
            kind = resolve(f"controller_manager_msgs/{kind}", "srv")
            node.create_service(kind, f"controller_manager/{name}", serve)

    @property
    def active(self):
        return {name for name, state in self.states.items() if state == "active"} - {BROADCASTER}

    def _list(self, _, response):
        state = resolve("controller_manager_msgs/ControllerState")
        response.controller = [state(name=k, state=v) for k, v in self.states.items()]
        return response

    def _switch(self, request, response):
        response.message = self._refusal(request)
        response.ok = not response.message
        self.history.append(self.active)
        return response

    def _refusal(self, request):
        wanted, unwanted = set(request.activate_controllers), set(request.deactivate_controllers)
        stop = {name for name in unwanted if self.states.get(name) == "active"}
        start = {name for name in wanted if self.states.get(name) == "inactive" or name in stop}
        if request.strictness == request.STRICT and (start, stop) != (wanted, unwanted):
            return "Aborting, no controller is switched"
        if start and self.active - stop:
            return "a command interface is already claimed"
        self.states |= dict.fromkeys(stop, "inactive")
        self.states |= dict.fromkeys(start - self.failing, "active")
        return "Could not activate controller" if start & self.failing else ""


@pytest.fixture
def start(sandbox, monkeypatch, tmp_path):
    # The stand-in has no __init__.py, so the real package wins wherever it is installed.
    folder = Path(__file__).with_name("stand_ins")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    (rules := tmp_path / "rules.csv").write_text(f"sand,gait\n>0.5,{TROT}\n,{CRAWL}\n")
    # A long timeout, so that no switch here can be put down to one.
    quick = {"policy": str(rules), "terrain_timeout": 60.0, "switch": {"dwell": 0.0}}
    return lambda: sandbox.start("selector", PRESET | quick)


def test_a_restart_while_trotting_gets_the_safe_gait_and_so_does_the_exit(sandbox, start):
    manager = ControllerManager(sandbox.node, **{CRAWL: "inactive", TROT: "active"})
    process = start()
    sandbox.wait(lambda: manager.active == {CRAWL}, "safe gait")
    terrain = sandbox.publisher(Float32MultiArray, "terrain")
    sandbox.wait(lambda: terrain.publish(SAND) or manager.active == {TROT}, "trot")
    process.send_signal(signal.SIGINT)
    sandbox.wait(lambda: process.poll() == 0, "exit")
    assert manager.history == [{CRAWL}, {TROT}, {CRAWL}]
    assert manager.states[BROADCASTER] == "active"


@pytest.mark.parametrize(
    ("state", "history", "cause"),
    [("inactive", [set(), {CRAWL}], "Could not activate"), ("unconfigured", [], "is unconfigured")],
)
def test_a_controller_that_cannot_start_leaves_the_robot_in_the_safe_gait(
    sandbox, start, state, history, cause
):
    manager = ControllerManager(sandbox.node, **{CRAWL: "active", TROT: state})
    manager.failing.add(TROT)
    start()
    terrain = sandbox.publisher(Float32MultiArray, "terrain")
    sandbox.wait(lambda: terrain.publish(SAND) or cause in sandbox.output("selector"), "refusal")
    sandbox.wait(lambda: manager.active == {CRAWL}, "safe gait")
    assert manager.history == history


def test_a_payload_that_names_the_previous_gait_is_refused_with_the_way_forward():
    fields = {gait: {"deactivate_controllers": ["{previous}"]} for gait in (CRAWL, TROT)}
    command = {"service": "switch", "type": "controller_manager_msgs/SwitchController"}
    robot = {"gaits": [CRAWL, TROT], "safe_gait": CRAWL, "command": command | {"payloads": fields}}
    settings = Settings.parse(robot)  # A stored policy may hold these, and must still load.
    with pytest.raises(DroGaitError, match=r"no longer filled in.*controller_manager"):
        payloads(settings)
