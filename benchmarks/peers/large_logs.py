"""`dro-gait train` as a whole process, on a million rows and on ten."""

import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.peers.rows import duration, row
from benchmarks.processes import in_child, measure
from benchmarks.world import random_world
from dro_gait import Settings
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


def train(file: Path, runs: int) -> tuple[float, float]:
    command = [sys.executable, "-m", "dro_gait", "train", file, "-o", file.with_suffix(".npz")]
    times, memory, _ = zip(*(measure(command) for _ in range(runs)), strict=True)
    return statistics.median(times), max(memory) * 2**20 / 1e9


def whole_process():
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder, "small"), Path(folder, "large")
        kinds = {".parquet": "Parquet", ".db": "SQLite"}
        in_child(partial(write, MILLION, *map(small.with_suffix, [".csv", *kinds])))
        in_child(partial(write, 10 * MILLION, *map(large.with_suffix, kinds)))
        time, memory = train(small.with_suffix(".csv"), 3)
        cells = f"{duration(time)}, {memory:.2f} GB", "", "", "5 s, 1 GB"
        yield row("`dro-gait train`, a CSV of 1,000,000 rows", *cells, time < 5 and memory < 1)
        for suffix, kind in kinds.items():
            base, _ = train(small.with_suffix(suffix), 3)
            time, memory = train(large.with_suffix(suffix), 1)
            ours, peer = f"{duration(time)}, {memory:.2f} GB", f"{duration(base)}, 1,000,000 rows"
            cells = ours, peer, f"{time / base:.1f} times the time", "10, 2 GB"
            yield row(
                f"The same, 10,000,000 rows of {kind}", *cells, time <= 10 * base and memory < 2
            )


ALL = (whole_process,)
