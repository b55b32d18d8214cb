"""Episodes a minute of `dro-gait sim collect`, as a whole process. Run it in .sim."""

import os
import sys
import tempfile

from benchmarks.markdown import print_table
from benchmarks.processes import measure

EPISODES = 120


def rates():
    for jobs in sorted({1, os.cpu_count()}):
        with tempfile.TemporaryDirectory() as folder:
            options = f"--episodes={EPISODES * jobs}", f"--jobs={jobs}", f"-o={folder}/walks.db"
            command = [sys.executable, "-m", "dro_gait", "sim", "collect", "--seed=7", *options]
            seconds, memory, _ = measure(command)
        yield [str(jobs), f"{60 * EPISODES / seconds:.0f}", f"{memory:.0f}"]


if __name__ == "__main__":
    print_table(["Jobs", "Episodes a minute for each", "Peak MB"], rates())
