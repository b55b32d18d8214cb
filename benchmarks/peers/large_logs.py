"""`dro-gait train` as a whole process, on a million rows and on ten; and a trainer's refit."""

import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.peers.rows import RUNS, duration, row, seconds, with_range, within
from benchmarks.processes import in_child, measure
from benchmarks.world import random_world
from dro_gait import Settings
from dro_gait.jobs import refit_file
from dro_gait.storage.importing import store
from dro_gait.storage.log import Labels, checked_log
from dro_gait.storage.records import Records, Run

MILLION = 1_000_000


def write(rows: int, *files: Path) -> None:
    walks, settings = random_world(4, 3, seed=202).walk(0, rows), Settings()
    numbers = walks.outcomes | {"propensity": walks.propensity}
    log = checked_log(walks.terrain, Labels.of(walks.gait), Labels.of(walks.run), numbers, settings)
    records = Records(log, {}, dict.fromkeys(log.run.names, Run("table")))
    for file in files:
        walks.save(file) if file.suffix == ".csv" else store(file, records, [records], settings)


def train(file: Path, runs: int) -> tuple[tuple[float, ...], float]:
    """The seconds of each run, and the peak gigabytes of all."""
    command = [sys.executable, "-m", "dro_gait", "train", file, "-o", file.with_suffix(".npz")]
    times, memory, _ = zip(*(measure(command) for _ in range(runs)), strict=True)
    return times, max(memory) * 2**20 / 1e9


def whole_process():
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small"), Path(folder, "large")
        kinds = {".parquet": "Parquet", ".db": "SQLite"}
        in_child(partial(write, MILLION, *map(small.with_suffix, [".csv", *kinds])))
        in_child(partial(write, 10 * MILLION, *map(large.with_suffix, kinds)))
        times, memory = train(small.with_suffix(".csv"), RUNS)
        cells = f"{with_range(times)} s, {memory:.2f} GB", "", "", "4 s, 1 GB"
        met = statistics.median(times) < 4 and memory < 1
        yield row("`dro-gait train`, a CSV of 1,000,000 rows", *cells, met)
        for suffix, kind in kinds.items():
            base = statistics.median(train(small.with_suffix(suffix), 3)[0])
            (time,), memory = train(large.with_suffix(suffix), 1)
            ours, peer = f"{duration(time)}, {memory:.2f} GB", f"{duration(base)}, 1,000,000 rows"
            cells = ours, peer, f"{time / base:.1f} times the time", "10, 2 GB"
            yield row(
                f"The same, 10,000,000 rows of {kind}", *cells, time <= 10 * base and memory < 2
            )


def refit():
    """As the trainer's worker does it, which has imported torch already."""
    with tempfile.TemporaryDirectory() as folder:
        write(2000, dataset := Path(folder, "walks.db"))
        (work := partial(refit_file, dataset, Path(folder, "guide.npz"), Settings()))()
        yield within("Refitting while exploring, 2,000 rows", seconds(work, least=RUNS), 0.5)


ALL = (whole_process, refit)
