"""Kills a process that does nothing but append rows, and looks for the rows that it had counted."""

import itertools
import os
import random
import shutil
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.markdown import print_table
from dro_gait import DroGaitError, Settings
from dro_gait.recording.segment import Segment
from dro_gait.storage import dataset
from dro_gait.storage.records import Records, Run

KILLS = 1000
SETTINGS = Settings()


def append_forever(path: Path, pipe: int) -> None:
    writer = dataset.Writer(path, SETTINGS)
    for row in itertools.count():
        segments = [Segment(row, 1, (1, 0, 0, 0), "trot", 1, {"energy": row, "tilt": 0.1})]
        writer.append(Records.of(segments, "run", Run("logger"), SETTINGS))
        os.write(pipe, b".")


def verdict(path: Path, counted: int) -> str:
    try:
        energy = dataset.read(path, SETTINGS).log.outcomes["energy"]
    except DroGaitError:
        return "unreadable"
    return "whole" if energy[:counted].tolist() == list(range(counted)) else "rows lost"


def kill_once(folder: Path, rng: random.Random) -> tuple[str, str, bool]:
    path, (output, pipe) = folder / "walks.db", os.pipe()
    if not (child := os.fork()):
        append_forever(path, pipe)
    os.close(pipe)
    with os.fdopen(output, "rb", buffering=0) as counts:
        counts.read(1)
        time.sleep(rng.uniform(0, 0.25))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        counted = 1 + len(counts.read())
    copy, in_write = Path(shutil.copy(path, folder / "copy.db")), Path(f"{path}-journal").exists()
    return verdict(path, counted), verdict(copy, counted), in_write


def main() -> None:
    rng, results = random.Random(0), []
    for _ in range(KILLS):
        with tempfile.TemporaryDirectory() as folder:
            results.append(kill_once(Path(folder), rng))
    in_place, copied, in_write = map(Counter, zip(*results, strict=True))
    row = [f"{n:,}" for n in (KILLS, in_write[True], in_place["whole"], copied["whole"])]
    print_table(["Kills", "During a write", "Whole in place", "Whole in a copy of the .db"], [row])


if __name__ == "__main__":
    main()
