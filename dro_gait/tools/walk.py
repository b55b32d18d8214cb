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
from dro_gait.nodes.messages import LATCHED, LOSSLESS
from dro_gait.recording.messages import values_of
from dro_gait.sim.course import GROUNDS, SHIFTS, Course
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
        _SwitchWatcher(sandbox, course, on_switch)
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


class _SwitchWatcher:
    """Pairs each change of gait with the decision behind it, whichever message comes first."""

    def __init__(
        self, sandbox: Sandbox, course: Course, on_switch: Callable[[Switch], None]
    ) -> None:
        self._course, self._on_switch = course, on_switch
        self._odometry = sandbox.record(Odometry, "odom")
        self._decision: Mapping[str, str] = {}
        self._unexplained: Switch | None = None
        sandbox.node.create_subscription(DiagnosticArray, "decision", self._on_decision, LOSSLESS)
        sandbox.node.create_subscription(String, "gait_actual", self._on_gait, LATCHED)

    def _on_gait(self, message: String) -> None:
        if self._unexplained:
            self._on_switch(self._unexplained)
        x = max(0.0, self._odometry[-1].pose.pose.position.x) if self._odometry else 0.0
        terrain = dict(zip(GROUNDS, self._course.view(x), strict=True))
        self._unexplained = Switch(x, message.data, terrain, "", None)
        self._explain()

    def _on_decision(self, message: DiagnosticArray) -> None:
        self._decision = values_of(message)
        self._explain()

    def _explain(self) -> None:
        switch, decision = self._unexplained, self._decision
        if switch and switch.gait == decision.get("gait"):
            shift = float(decision["shift"]) if decision.get("shift") else None
            self._on_switch(switch._replace(reason=decision["reason"], shift=shift))
            self._unexplained = None
