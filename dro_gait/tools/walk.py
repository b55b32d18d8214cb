"""`sim walk`: the simulator, the selector and the logger as three processes, with no launch."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from std_msgs.msg import String

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.nodes.messages import LATCHED
from dro_gait.recording.messages import values_of
from dro_gait.sim.course import GROUNDS, SHIFTS
from dro_gait.sim.gazebo import bindings
from dro_gait.sim.pilots import load
from dro_gait.sim.robot import parameters_of
from dro_gait.sim.scene import Scene
from dro_gait.storage.log import Log
from dro_gait.storage.sources import read_all
from dro_gait.tools.sandbox import Sandbox

DATASET = "walk.db"


class Switch(NamedTuple):
    """A change of gait, with the place where it began and the share of each ground in view."""

    x: float
    gait: str
    terrain: Mapping[str, float]
    reason: str
    shift: float | None
    """The selector's estimate of the rise of tilt, in standard deviations, while it adapts."""


def walk(
    policy: Path,
    scene: Scene,
    given: Mapping[str, Any],
    folder: Path,
    on_switch: Callable[[Switch], None],
) -> Log:
    """Walks the scene under a user's parameters, and returns what was logged to `folder`."""
    robot = parameters_of(SHIFTS[scene.shift], given)
    settings, dataset, course = Settings.parse(robot), folder / DATASET, scene.course()
    load(policy, settings)
    bindings()
    parameters = robot | {"use_sim_time": True, "policy": str(policy), "dataset": str(dataset)}
    with Sandbox(folder) as sandbox:
        odometry = sandbox.record(Odometry, "odom")
        decisions = sandbox.record(DiagnosticArray, "decision")

        def on_gait(message: String) -> None:
            x = max(0.0, odometry[-1].pose.pose.position.x) if odometry else 0.0
            terrain = dict(zip(GROUNDS, course.view(x), strict=True))
            on_switch(Switch(x, message.data, terrain, *_why(message.data, decisions)))

        sandbox.node.create_subscription(String, "gait_actual", on_gait, LATCHED)
        nodes = {name: sandbox.start(name, parameters) for name in ("logger", "selector")}

        def has_ended() -> bool:
            for name, process in nodes.items():
                if process.poll():
                    raise DroGaitError(sandbox.output(name).strip().rpartition("\n")[2])
            return any(process.returncode == 0 for process in nodes.values())

        sandbox.wait(lambda: has_ended() or sandbox.diagnostics.keys() >= nodes.keys(), "nodes")
        world = robot | asdict(scene) | {"grounds": ",".join(scene.grounds)}
        nodes["simulator"] = sandbox.start("simulator", world)
        # Six times what the slowest gait needs, for falls and for a busy computer.
        sandbox.wait(has_ended, "end", 60 + 30 * course.length / min(scene.speed, 1))
    return read_all([dataset], settings).log


def _why(gait: str, decisions: list[DiagnosticArray]) -> tuple[str, float | None]:
    """Returns the reason and the estimated shift of the latest decision for `gait`."""
    for values in map(values_of, reversed(decisions)):
        if values["gait"] == gait:
            return values["reason"], float(values["shift"]) if values.get("shift") else None
    return "", None
