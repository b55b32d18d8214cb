"""The whole loop on the bundled Gazebo walks, over real ROS topics."""

import signal
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Float32MultiArray

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.files import EXAMPLE_LOG
from dro_gait.nodes.messages import decision_message, status_message
from dro_gait.progress import silent
from dro_gait.recording.messages import values_of
from dro_gait.serving.policy import Policy
from dro_gait.serving.selector import Decision
from dro_gait.storage.dataset import Writer, count_rows
from dro_gait.storage.log import Log
from dro_gait.storage.sources import read_records
from dro_gait.tools.sandbox import Sandbox

UNCONSTRAINED = {"switch": {"dwell": 0.0, "hysteresis": 0.0}}
"""Makes a selector answer each terrain on its own, as it should not on a walking robot."""
_WALK_SECONDS = 4
"""The length of each of the bundled walks."""
_TERRAINS = {
    "sand": (1, 0, 0, 0),
    "sand and gravel": (0.7, 0.3, 0, 0),
    "gravel": (0, 1, 0, 0),
    "mud": (0, 0, 1, 0),
    "rock": (0, 0, 0, 1),
    "a bit of all": (0.25, 0.25, 0.25, 0.25),
    "a blind camera": (0, 0, 0, 0),
}


def run_demo(folder: Path, say: Callable[[str], None]) -> None:
    """Logs, trains, serves and reports in `folder`, and tells `say` of each step."""
    settings, dataset = Settings(), folder / "walks.db"
    walks = read_records([EXAMPLE_LOG], settings)
    # Each start of the logger is one run, and a verdict compares several. So the rest are imported.
    *earlier, latest = walks.log.run.groups().values()
    with closing(Writer(dataset, settings)) as writer:
        writer.append(walks.take(np.concatenate(earlier)))
    with Sandbox(folder) as sandbox:
        logger = sandbox.start("logger", {"dataset": str(dataset)})
        sandbox.start("trainer", {"dataset": str(dataset)})
        say(f"1. Importing {len(earlier)} Gazebo runs, and replaying one more into logger_node")
        replay(sandbox, walks.log.take(latest))
        say(f"   {count_rows(dataset):,} rows in {dataset}")
        logger.send_signal(signal.SIGINT)

        say("\n2. Training through trainer_node\n")
        sandbox.start("selector", UNCONSTRAINED)
        for service in ("train", "promote"):
            response = sandbox.call(f"trainer_node/{service}")
            if not response.success:
                raise DroGaitError(response.message)
            say(response.message + "\n")

        say("3. Asking selector_node\n")
        ask = asker(sandbox)
        sandbox.wait(lambda: sandbox.diagnostics.get("selector", {}).get("policy_id"), "policy")
        say(f"{'Terrain':<18}{'Gait':<12}{'Worst-case cost':<18}Reason")
        for name, terrain in _TERRAINS.items():
            answer = ask(terrain)
            worst = f"{float(answer['worst_case_cost']):.2f}" if answer["worst_case_cost"] else ""
            say(f"{name:<18}{answer['gait']:<12}{worst:<18}{answer['reason']}")
        policy = Policy.load(sandbox.diagnostics["selector"]["policy"])

    from dro_gait.report.page import write_report  # Late, as torch would hold up the first step.

    say("\n4. Should it be deployed?\n")
    records = read_records([dataset], policy.settings)
    say(write_report(folder / "report.html", policy, records, policy.settings, silent))


def replay(sandbox: Sandbox, log: Log) -> None:
    """Publishes a decision and an outcome for each row, and waits until all are logged."""
    decisions = sandbox.publisher(DiagnosticArray, "decision")
    outcomes = sandbox.publisher(DiagnosticArray, "outcome")
    sandbox.wait(lambda: "logger" in sandbox.diagnostics, "logger")
    first = int(time.time()) - len(log) * _WALK_SECONDS
    for row, terrain in enumerate(log.terrain.tolist()):
        start = first + row * _WALK_SECONDS
        gait = log.gait.names[log.gait.codes[row]]
        decision = Decision(tuple(terrain), gait, log.propensity[row], "replay", None, "", row)
        decisions.publish(decision_message(decision, start * 10**9))
        values = {"gait": gait, "start": start} | {k: v[row] for k, v in log.outcomes.items()}
        outcomes.publish(status_message("outcome", (start + _WALK_SECONDS) * 10**9, values))
    sandbox.wait_for_status("logger", "rows", str(len(log)))


def asker(sandbox: Sandbox) -> Callable[[Sequence[float]], dict[str, str]]:
    """Returns a function that shows the selector a terrain and returns its decision."""
    decisions = sandbox.record(DiagnosticArray, "decision")
    publisher = sandbox.publisher(Float32MultiArray, "terrain")
    sandbox.wait(lambda: "selector" in sandbox.diagnostics, "selector")

    def answers() -> list[dict[str, str]]:
        values = map(values_of, decisions)
        return [v for v in values if v["terrain"] or v["reason"].startswith("invalid")]

    def ask(terrain: Sequence[float]) -> dict[str, str]:
        decisions.clear()
        message = Float32MultiArray(data=list(map(float, terrain)))
        # The selector reads best effort, and so loses what comes before it has found the publisher.
        sandbox.wait(answers, "decision", retry=lambda: publisher.publish(message))
        return answers()[0]

    return ask
