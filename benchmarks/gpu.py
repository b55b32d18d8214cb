"""Checks CUDA's results against the CPU's, and prints the GPU rows. It needs no ROS."""

import sys
import time
from functools import partial

import numpy as np
import torch

from benchmarks.markdown import print_table
from benchmarks.peers.dense import dense_dual
from benchmarks.peers.rows import HEADER, duration, faster, seconds
from benchmarks.world import random_world
from dro_gait import DroGaitError, Settings, evaluate, train
from dro_gait.robust.cloud import Cloud, squared_distance
from dro_gait.robust.wasserstein import smoothed_dual
from dro_gait.training.descent import Schedule, descend
from dro_gait.training.device import choose_device
from dro_gait.training.network import Network

BUDGET, CLASSES, GAITS = 0.01, 8, 4


def whole_trainings(device: str, rows: int):
    for classes in (4, CLASSES):
        world = random_world(classes, GAITS, seed=303)
        walks = world.walk(0, rows)
        data = walks.terrain, walks.gait, walks.outcomes
        jobs = [
            partial(train, *data, settings=Settings(world.terrains, device=d))
            for d in ("cpu", device)
        ]
        here, there = (job() for job in jobs)
        np.testing.assert_allclose(there.worst_costs, here.worst_costs, rtol=1e-6)
        assert evaluate(there, *data).gap < 0.01
        yield [f"{classes} classes, {rows:,} rows", *(duration(seconds(job, 0, 1)) for job in jobs)]


def step_of_descent(device: str, size: int, dense_tile: int = 0) -> tuple[float, float]:
    """Its seconds, and the regret after one. A tenth of the points hold mass."""
    terrain = np.random.default_rng(0).dirichlet(np.ones(CLASSES), size)
    costs = torch.as_tensor(random_world(CLASSES, GAITS, seed=303).cost(terrain), device=device)
    points = torch.as_tensor(terrain, dtype=torch.float32, device=device)
    sources = torch.arange(size // 10, device=device)
    mass = points.new_full((len(sources),), 1 / len(sources))
    solve = partial(smoothed_dual, Cloud(squared_distance(points, points), sources, mass))
    solve = dense_dual(points, sources, mass, dense_tile) if dense_tile else solve

    def dual(loss, multiplier, eta):
        return solve(loss.float(), BUDGET, multiplier.float(), eta.float())

    def run(steps: int) -> float:
        network = Network(
            CLASSES, GAITS, "network", torch.Generator().manual_seed(0), points.device
        )
        # Reading the curve waits for the device.
        return float(
            descend(network, points, costs, costs > 0, dual, BUDGET, Schedule(steps, 0.04))[-1]
        )

    regret, start, steps = run(3), time.perf_counter(), 3 if device == "cpu" else 20
    run(steps)
    return (time.perf_counter() - start) / steps, regret


def main(device: str = "cuda", size: int = 200_000, rows: int = 100_000) -> None:
    print_table(["`train`", "CPU", device.upper()], whole_trainings(device, rows))
    (ours, regret), (cpu, on_cpu) = (step_of_descent(each, size) for each in (device, "cpu"))
    dense, by_dense = min(step_of_descent(device, size, max(1, 2**n // size)) for n in (24, 26, 28))
    np.testing.assert_allclose([on_cpu, by_dense], regret, rtol=1e-2)
    work = f"A step of training, {CLASSES} classes, {size:,} points"
    table = (
        faster(work, ours, dense, "dense torch", 10),
        faster(work, ours, cpu, "our CPU path", 20),
    )
    print_table(HEADER, table)


if __name__ == "__main__":
    try:
        print(torch.cuda.get_device_name(choose_device("cuda", 0)), "\n")
    except DroGaitError:
        sys.exit(f"torch {torch.__version__} finds no CUDA device, so there is nothing to check")
    main()
