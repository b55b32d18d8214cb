"""The selector over DDS beside a bare node, and decisions in process."""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Float32MultiArray, String

from benchmarks.peers.rows import duration, row, seconds, within
from benchmarks.processes import measure, megabytes
from dro_gait import Policy, Settings
from dro_gait.files import EXAMPLE_POLICY
from dro_gait.nodes.messages import LOSSLESS, status_message
from dro_gait.nodes.rclpy_compat import Unwatched, queued
from dro_gait.serving.selector import Selector
from dro_gait.tools.sandbox import Sandbox

OBSERVATIONS = 3000
OUTCOMES = {"energy": 7.0, "tilt": 0.1}
"""A usual segment of the bundled log."""


def wandering(count: int) -> np.ndarray:
    """Terrain that drifts as it does under a walking robot, with a camera's noise."""
    generator = np.random.default_rng(0)
    stops = generator.dirichlet(np.full(4, 0.4), count // 200 + 2)
    path = np.column_stack(
        [np.interp(np.arange(count) / 200, range(len(stops)), s) for s in stops.T]
    )
    return abs(path + generator.normal(0, 0.01, path.shape))


class Caller:
    """Times answers by DDS's stamp of their arrival, so that it takes no core meanwhile."""

    def __init__(self, sandbox: Sandbox, prefix: str) -> None:
        self.delays: list[float] = []
        self._answers, self._decisions = (
            sandbox.node.create_subscription(
                kind, prefix + topic, lambda _: None, LOSSLESS, callback_group=Unwatched()
            )
            for kind, topic in ((String, "gait"), (DiagnosticArray, "decision"))
        )
        self._asker = sandbox.publisher(Float32MultiArray, prefix + "terrain")

    def ask(self, terrain: list[float]) -> None:
        message, due = Float32MultiArray(data=terrain), time.monotonic() + 0.005
        list(queued(self._answers))
        sent = time.time_ns()
        self._asker.publish(message)
        time.sleep(0.004)
        while not (answers := list(queued(self._answers))):
            time.sleep(0.001)
        self.delays.append((answers[0][1]["received_timestamp"] - sent) / 1e9)
        list(queued(self._decisions))
        time.sleep(max(0, due - time.monotonic()))


def over_dds():
    yield from beside_a_bare_node(adapting=False)
    yield from beside_a_bare_node(adapting=True)


def beside_a_bare_node(*, adapting: bool):
    """The two nodes are asked in turn, each at 100 Hz, so that both meet the same machine."""
    with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder)) as sandbox:
        ours = sandbox.start("selector", {"policy": "example"})
        script, namespace = Path(__file__).with_name("bare_node.py"), f"{sandbox.namespace}/bare"
        bare = subprocess.Popen([sys.executable, script, "--ros-args", "-r", f"__ns:={namespace}"])
        try:
            callers = Caller(sandbox, ""), Caller(sandbox, "bare/")
            reports = sandbox.publisher(DiagnosticArray, "outcome")
            sandbox.pause(2)
            for step, terrain in enumerate(wandering(OBSERVATIONS).tolist()):
                if adapting and step % 30 == 29:
                    reports.publish(status_message("outcome", time.time_ns(), OUTCOMES))
                for caller in callers:
                    caller.ask(terrain)
            sandbox.pause(1.2)
            assert adapting == (sandbox.diagnostics["selector"]["adaptation"] == "adapting")
            memory = megabytes(ours.pid), megabytes(bare.pid)
        finally:
            bare.kill()
    for name, quantile in (("median", 0.5), ("p99", 0.99)):
        own, peer = (np.quantile(caller.delays[100:], quantile) for caller in callers)
        cells = duration(own), f"{duration(peer)}, bare rclpy", f"{own / peer:.2f} of it"
        work = f"Terrain in to gait out over DDS, {'adapting, ' * adapting}{name}"
        yield row(work, *cells, "1.3", own <= 1.3 * peer)
    own, peer = memory
    cells = f"{own:.0f} MB", f"{peer:.0f} MB, bare rclpy", f"{own / peer:.2f} of it"
    yield row("The selector's memory" + ", adapting" * adapting, *cells, "1.3", own <= 1.3 * peer)


def while_adapting(policy: Policy, terrains: list[list[float]]) -> float:
    """The mean time of a decision, with a finished segment after every 30, as at 10 Hz."""
    selector, spent = Selector(Settings(), random.Random(0)), 0.0
    selector.adopt(policy)
    for first in range(0, len(terrains), 30):
        start = time.process_time()
        for step, terrain in enumerate(terrains[first : first + 30], first):
            decision = selector.observe(terrain, step / 10)
        spent += time.process_time() - start
        selector.finish_segment(decision.terrain, decision.gait, OUTCOMES, step / 10)
    assert selector.adaptation == "adapting"
    return spent / len(terrains)


def in_process():
    policy, terrains = Policy.load(EXAMPLE_POLICY), wandering(20_000).tolist()
    selector = Selector(Settings(), random.Random(0))
    selector.adopt(policy)
    each = seconds(lambda: [policy.select(terrain) for terrain in terrains]) / len(terrains)
    yield within("One decision, `Policy.select`", each, 20e-6)
    each = seconds(lambda: [selector.observe(t, n / 100) for n, t in enumerate(terrains)])
    yield within("One decision, with the selector's rules", each / len(terrains), 20e-6)
    yield within("One decision, while adapting", while_adapting(policy, terrains), 50e-6)

    with tempfile.TemporaryDirectory() as folder:
        table, header = Path(folder, "terrains.csv"), ",".join(policy.terrains)
        np.savetxt(table, wandering(1_000_000), "%.4f", ",", header=header, comments="")
        command = [sys.executable, "-m", "dro_gait", "select", "example", table]
        yield within("`dro-gait select` on 1,000,000 rows", seconds(lambda: measure(command)), 3)


ALL = (over_dds, in_process)
