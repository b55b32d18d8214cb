"""Every command as a whole process, on small, large, wide and lopsided logs; and node start-up."""

import statistics
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.peers.rows import RUNS, with_range
from benchmarks.processes import in_child, measure
from benchmarks.world import random_world
from dro_gait.tools.sandbox import Sandbox

DRO_GAIT = [sys.executable, "-m", "dro_gait"]
LOGS = {
    "1,000 rows, 2 classes, 2 gaits": (1_000, 2, 2, {}),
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


def summary(results) -> str:
    times, memory, _ = zip(*results, strict=True)
    return f"{statistics.median(times):.1f} s, {max(memory):,.0f} MB"


def timings(ratios: list[list[str]]):
    """Yields each log's times, and appends to `ratios` its times over that of `train`."""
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
            )
            once = ("inspect", table), ("import", table, "-o", table.with_suffix(".db"))
            rounds = [[measure([*DRO_GAIT, *command]) for command in commands] for _ in range(RUNS)]
            others = [[measure([*DRO_GAIT, *command, *named])] for command in once]
            shares = [[result[0] / each[0][0] for result in each[1:]] for each in rounds]
            ratios.append([name, *(with_range(column, 2) for column in zip(*shares, strict=True))])
            cells = map(summary, [*zip(*rounds, strict=True), *others])
            yield [name, *cells, f"{page.stat().st_size / 1e6:.1f} MB"]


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
    print_table(["Log", *commands, "Page"], timings(ratios := []))
    print_table(["Times as long as `train`", *commands[1:4]], ratios)
    print_table(["Start-up", "Seconds"], start_ups())
