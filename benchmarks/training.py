"""Times `dro-gait train` as a whole process, from a CSV file to the printed account."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.markdown import print_table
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


def measure(command: list[str]) -> tuple[float, float, str]:
    """Seconds, peak megabytes and output."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024, output


def timings():
    with tempfile.TemporaryDirectory() as folder:
        for rows, classes, gaits in SIZES:
            world = random_world(classes, gaits, seed=101)
            table = Path(folder, "walks.csv")
            # In a child, since a process inherits its parent's peak memory.
            if not (writer := os.fork()):
                world.walk(101, rows).save(table)
                os._exit(0)
            os.waitpid(writer, 0)
            options = ["-o", f"{folder}/policy.npz", "--terrains", ",".join(world.terrains)]
            command = [sys.executable, "-m", "dro_gait", "train", str(table), *options]
            seconds, memory, outputs = zip(*(measure(command) for _ in range(3)), strict=True)
            gap = re.search(r"optimum +(\S+)", outputs[0])[1]
            cost = f"{statistics.median(seconds):.1f}", f"{max(memory):,.0f}"
            yield [f"{rows:,}", str(classes), str(gaits), *cost, gap]


if __name__ == "__main__":
    print_table(["Rows", "Classes", "Gaits", "Seconds", "Peak MB", "Gap to optimum"], timings())
