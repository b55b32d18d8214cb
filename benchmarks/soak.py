"""A million observations through the real selector, as its policy is replaced and damaged."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import Float32MultiArray

from benchmarks.markdown import print_table
from benchmarks.processes import megabytes
from dro_gait import Policy
from dro_gait.files import EXAMPLE_POLICY
from dro_gait.nodes.messages import LOSSLESS
from dro_gait.tools.sandbox import Sandbox

OBSERVATIONS, BURST, RELOAD_EVERY, REPORTS = 1_000_000, 50, 2500, 4


def soak(sandbox: Sandbox):
    example, path = Policy.load(EXAMPLE_POLICY), sandbox.folder / "policy.npz"
    example.save(path)
    # With a long timeout, every decision after the first answers an observation.
    process = sandbox.start("selector", {"policy": str(path), "terrain_timeout": 1e6})
    answers = []
    sandbox.node.create_subscription(
        DiagnosticArray, "decision", lambda _: answers.append(1), LOSSLESS, raw=True
    )
    terrain, rng = sandbox.publisher(Float32MultiArray, "terrain"), np.random.default_rng(0)
    sandbox.pause(2)
    for sent in range(BURST, OBSERVATIONS + 1, BURST):
        answers.clear()
        for fractions in rng.dirichlet(np.full(4, 0.5), BURST).tolist():
            terrain.publish(Float32MultiArray(data=fractions))
        sandbox.wait(lambda: len(answers) >= BURST, f"answer after {sent:,} observations")
        if sent % (4 * RELOAD_EVERY) == 0:
            path.write_bytes(path.read_bytes()[:1000])
        elif sent % RELOAD_EVERY == 0:
            replace(example, worst_costs=example.worst_costs + rng.random()).save(path)
        if sent == 10_000 or sent % (OBSERVATIONS // REPORTS) == 0:
            said = sandbox.output("selector")
            counts = sent, said.count("Serving policy") - 1, said.count("Keeping policy")
            yield [*(f"{count:,}" for count in counts), f"{megabytes(process.pid):.1f}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder)) as sandbox:
        print_table(
            ["Observations, all answered", "Reloads", "Bad files refused", "MB"], soak(sandbox)
        )


if __name__ == "__main__":
    main()
