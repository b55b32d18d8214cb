"""Every command as a whole process, on small, large, wide and lopsided logs; and node start-up."""

import re
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.processes import in_child, measure
from benchmarks.world import random_world
from dro_gait.tools.sandbox import Sandbox

DRO_GAIT = [sys.executable, "-m", "dro_gait"]
LOGS = {
    "1,000 rows, 2 classes, 2 gaits": (1_000, 2, 2, {}),
    "100,000, 4, 3": (100_000, 4, 3, {}),
    "100,000, 4, 32": (100_000, 4, 32, {}),
    "100,000, 8, 5, lopsided, 5,000 runs": (
        *(100_000, 8, 5),
        {"bias": 20.0, "runs": 5000, "mix": (5.0, *[0.05] * 7)},
    ),
    "1,000,000, 4, 3": (1_000_000, 4, 3, {}),
    "1,000,000, 12, 32": (1_000_000, 12, 32, {}),
}


def write(world, rows, table):
    world.walk(404, rows).save(table)


def timings():
    for name, (rows, classes, gaits, changes) in LOGS.items():
        world = replace(random_world(classes, gaits, seed=404), **changes)
        with tempfile.TemporaryDirectory() as folder:
            table, policy, page = (Path(folder, f"walks.{kind}") for kind in ("csv", "npz", "html"))
            in_child(partial(write, world, rows, table))
            named = "--terrains", ",".join(world.terrains)
            commands = (
                ("train", table, "-o", policy, *named),
                ("evaluate", policy, table),
                ("report", policy, table, "-o", page),
                ("select", policy, table),
                ("inspect", table, *named),
                ("import", table, "-o", table.with_suffix(".db"), *named),
            )
            results = [measure([*DRO_GAIT, *command]) for command in commands]
            gap = re.search(r"optimum +(\S+)", results[0][2])[1]
            cells = (f"{seconds:.1f} s, {memory:,.0f} MB" for seconds, memory, _ in results)
            yield [name, *cells, gap, f"{page.stat().st_size / 1e6:.1f} MB"]


def start_ups():
    yield ["`dro-gait --help`", f"{measure([*DRO_GAIT, '--help'])[0]:.2f}"]
    for node in ("selector", "logger", "trainer"):
        with tempfile.TemporaryDirectory() as folder, Sandbox(Path(folder)) as sandbox:
            start = time.perf_counter()
            sandbox.start(node, {"policy": "example"} if node == "selector" else {})
            sandbox.wait(lambda: node in sandbox.diagnostics, node)  # noqa: B023
            yield [f"`{node}_node`, until it reports", f"{time.perf_counter() - start:.2f}"]


if __name__ == "__main__":
    commands = ["train", "evaluate", "report", "select", "inspect", "import"]
    print_table(["Log", *commands, "Gap", "Page"], timings())
    print_table(["Start-up", "Seconds"], start_ups())
