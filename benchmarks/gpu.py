"""Checks `train` and `evaluate` on CUDA against the CPU, and times both. It needs no ROS."""

import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import torch

from benchmarks.markdown import print_table
from benchmarks.peers.rows import HEADER, RUNS, faster
from benchmarks.world import random_world
from dro_gait import evaluate, train

TARGET = 10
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


def main(device="cuda", rows=10_000_000, classes=12, gaits=32, runs=RUNS) -> None:
    print_table(HEADER, compare(device, rows, classes, gaits, runs))


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit(f"torch {torch.__version__} finds no CUDA device, so there is nothing to check")
    print(torch.cuda.get_device_name(), "\n")
    main()
