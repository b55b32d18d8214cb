"""Times `dro-gait train` as a whole process, from a CSV file to the printed account."""

import re
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.processes import in_child, measure
from benchmarks.world import random_world

SIZES = [
    (1_000, 4, 3),
    (100_000, 4, 3),
    (100_000, 4, 32),
    (100_000, 12, 3),
    (100_000, 12, 32),
    (1_000_000, 4, 3),
    (1_000_000, 12, 32),
]


def write(world, rows, table):
    world.walk(101, rows).save(table)


def timings():
    with tempfile.TemporaryDirectory() as folder:
        for rows, classes, gaits in SIZES:
            world = random_world(classes, gaits, seed=101)
            table = Path(folder, "walks.csv")
            in_child(partial(write, world, rows, table))
            options = ["-o", f"{folder}/policy.npz", "--terrains", ",".join(world.terrains)]
            command = [sys.executable, "-m", "dro_gait", "train", str(table), *options]
            seconds, memory, outputs = zip(*(measure(command) for _ in range(3)), strict=True)
            gap = re.search(r"optimum +(\S+)", outputs[0])[1]
            cost = f"{statistics.median(seconds):.1f}", f"{max(memory):,.0f}"
            yield [f"{rows:,}", str(classes), str(gaits), *cost, gap]


if __name__ == "__main__":
    print_table(["Rows", "Classes", "Gaits", "Seconds", "Peak MB", "Gap to optimum"], timings())
