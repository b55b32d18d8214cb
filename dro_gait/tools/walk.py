"""`sim walk`: the simulator, the selector and the logger as three processes, with no launch."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nav_msgs.msg import Odometry
from std_msgs.msg import String

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.nodes.messages import LATCHED
from dro_gait.serving.policy import Policy
from dro_gait.serving.runner import check_fit
from dro_gait.sim.course import GROUNDS, SHIFTS
from dro_gait.sim.gazebo import bindings
from dro_gait.sim.robot import parameters_of
from dro_gait.sim.scene import Scene
from dro_gait.storage.sources import read_records
from dro_gait.text import table
from dro_gait.tools.sandbox import Sandbox


def walk(
    policy: Path, scene: Scene, given: Mapping[str, Any], folder: Path, say: Callable[[str], None]
) -> None:
    """`given` is a user's parameter file."""
    parameters = parameters_of(SHIFTS[scene.shift], given)
    settings, dataset, course = Settings.parse(parameters), folder / "walk.db", scene.course()
    check_fit(Policy.load(policy), settings)
    bindings()
    parameters |= {"use_sim_time": True, "policy": str(policy), "dataset": str(dataset)}
    with Sandbox(folder) as sandbox:
        odometry = sandbox.record(Odometry, "odom")

        def on_gait(message: String) -> None:
            x = max(0.0, odometry[-1].pose.pose.position.x) if odometry else 0.0
            view = zip(GROUNDS, course.view(x), strict=True)
            ground = ", ".join(f"{share:.0%} {name}" for name, share in view if share >= 0.005)
            say(f"{x:5.1f} m  {message.data:<10}  {ground}")

        sandbox.node.create_subscription(String, "gait_actual", on_gait, LATCHED)
        logger, selector = (sandbox.start(name, parameters) for name in ("logger", "selector"))
        sandbox.wait(lambda: sandbox.diagnostics.keys() >= {"logger", "selector"}, "nodes")
        simulator = sandbox.start("simulator", asdict(scene) | {"grounds": ",".join(scene.grounds)})
        processes = {"simulator": simulator, "logger": logger, "selector": selector}
        patience = 60 + 30 * course.length / min(scene.speed, 1)
        sandbox.wait(lambda: any(p.poll() is not None for p in processes.values()), "end", patience)
        for name, process in processes.items():
            if process.returncode:
                raise DroGaitError(sandbox.output(name).strip().rpartition("\n")[2])
    log = read_records([dataset], settings).log
    header = ["Gait", *GROUNDS, "Energy", "Tilt", "Fell", "Stuck"]
    rows = [
        [
            log.gait.names[log.gait.codes[row]],
            *(f"{share:.0%}" for share in log.terrain[row]),
            *(f"{log.outcomes[name][row]:.2f}" for name in ("energy", "tilt")),
            *("yes" if log.outcomes[name][row] else "" for name in ("fell", "stuck")),
        ]
        for row in range(len(log))
    ]
    say("\n".join(["", *table([header, *rows]), "", f"{len(log)} rows in {dataset}"]))
