"""Checks `train` and `evaluate` on CUDA against the CPU, and times both. It needs no ROS."""

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch

from benchmarks.markdown import print_table
from benchmarks.peers.rows import HEADER, RUNS, faster, with_range
from benchmarks.processes import measure
from benchmarks.world import random_world
from dro_gait import evaluate, train
from dro_gait.storage.log import Labels
from dro_gait.storage.tables.writing import as_parquet

TARGET = 10
LOGS = [(10**power, *shape) for shape in ((4, 3), (12, 32)) for power in (4, 6, 7)]
"""The rows, classes and gaits on which whole commands are timed."""
_PART = 250_000
"""Rows that are drawn at once, since drawing one takes several numbers for each gait."""


def log_of(rows: int, classes: int, gaits: int):
    """The arguments of `train`, and each row's run."""
    world, starts = random_world(classes, gaits, seed=303), range(0, rows, _PART)
    with ThreadPoolExecutor() as pool:
        parts = list(pool.map(lambda start: world.walk(start, min(_PART, rows - start)), starts))
    terrain, gait = (
        np.concatenate([getattr(p, name) for p in parts]) for name in ("terrain", "gait")
    )
    outcomes = {k: np.concatenate([p.outcomes[k] for p in parts]) for k in parts[0].outcomes}
    run = np.concatenate([part.run + n * world.runs for n, part in enumerate(parts)])
    return (terrain, gait, outcomes), run


def compare(device: str, rows: int, classes: int, gaits: int, runs: int):
    """Both calls return arrays on the host, so their times include waiting for the device."""
    data, run = log_of(rows, classes, gaits)
    trainings = [partial(train, *data, run=run, settings={"device": d}) for d in (device, "cpu")]
    there, here = (training() for training in trainings)
    np.testing.assert_allclose(there.worst_costs, here.worst_costs, rtol=1e-5)

    evaluations = [partial(evaluate, there, *data, run=run, device=d) for d in (device, "cpu")]
    scores, expected = (evaluation() for evaluation in evaluations)
    for name in ("nominal_cost", "worst_case_cost", "fall_chance_high"):
        np.testing.assert_allclose(getattr(scores, name), getattr(expected, name), rtol=1e-5)
    assert scores.deploy == expected.deploy
    assert scores.gap < 0.02, f"the policy from {device} is {scores.gap:.1%} over the optimum"

    repeats = "repeats" if trainings[0]().id == there.id else "does not repeat"
    print(f"On {device}, a seeded training {repeats} bit for bit", file=sys.stderr)
    for name, sides in (("train", trainings), ("evaluate", evaluations)):
        work = f"`{name}` on {device}, {rows:,} rows, {classes} classes, {gaits} gaits"
        yield faster(work, *sides, "our CPU path", TARGET, runs)


def whole_command(device: str, rows: int, classes: int, gaits: int, runs: int) -> list[str]:
    """Times `dro-gait train` as a process, which pays for starting CUDA. `auto` goes by this."""
    (terrain, gait, outcomes), run = log_of(rows, classes, gaits)
    names = random_world(classes, gaits, seed=0).terrains
    labels = {"gait": Labels.of(gait), "run": Labels.of(run)}
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "walks.parquet")
        table.write_bytes(as_parquet(dict(zip(names, terrain.T, strict=True)) | labels | outcomes))
        options = f"--terrains={','.join(names)}", f"-o={folder}/policy.npz"
        command = [sys.executable, "-m", "dro_gait", "train", str(table), *options, "--device"]
        times = [[measure([*command, d])[0] for d in (device, "cpu")] for _ in range(runs)]
    return [f"{rows:,}, {classes}, {gaits}", *map(with_range, zip(*times, strict=True))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["calls", "commands"])
    parser.add_argument("--runs", type=int, default=RUNS)
    options = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit(f"torch {torch.__version__} finds no CUDA device, so there is nothing to check")
    print(f"{torch.cuda.get_device_name()}, beside {torch.get_num_threads()} CPU threads\n")
    if options.only != "commands":
        print_table(HEADER, compare("cuda", *LOGS[-1], options.runs))
    if options.only != "calls":
        rows = (whole_command("cuda", *log, options.runs) for log in LOGS)
        print_table(["`dro-gait train`, seconds", "CUDA", "CPU"], rows)


if __name__ == "__main__":
    main()
