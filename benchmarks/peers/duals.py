"""The smoothed dual as `train` solves it, beside dense torch and KeOps."""

import contextlib
import math
import sys
from functools import partial

import torch

from benchmarks.peers.dense import dense_dual
from benchmarks.peers.rows import faster, seconds
from benchmarks.world import random_world
from dro_gait import Settings
from dro_gait.robust.geometry import atoms
from dro_gait.storage.log import Labels, checked_log
from dro_gait.training.descent import descend, schedule_for
from dro_gait.training.learning import terrain_dual
from dro_gait.training.network import Network
from dro_gait.training.problem import formulate

GAITS = 4


def problem_of(classes: int, rows: int):
    world = random_world(classes, GAITS, seed=202)
    walks, settings = world.walk(0, rows), Settings(terrains=world.terrains, device="cpu")
    labels = Labels.of(walks.gait), Labels.of(walks.run)
    return formulate(checked_log(walks.terrain, *labels, walks.outcomes, settings), settings)


def steps_of_training(problem, dual, budget):
    """The loss, λ and η that a default training hands to its dual: first, midway and last."""
    steps, points = [], torch.as_tensor(problem.points)

    def recorded(*step):
        steps.append([part.detach() for part in step])
        return dual(*step)

    network = Network(points.shape[1], GAITS, "network", torch.Generator(), problem.device)
    schedule = schedule_for(problem.settings, len(points), GAITS)
    tables = problem.worst_costs(), problem.outlook.allowed
    descend(network, points, *tables, recorded, budget, schedule)
    return steps[0], steps[len(steps) // 2], steps[-1]


def values_and_gradients(dual, steps):
    results = []
    for loss, multiplier, eta in steps:
        inputs = loss.detach().requires_grad_(), multiplier.detach().requires_grad_()
        value = dual(*inputs, eta)
        results.append((value.detach(), *torch.autograd.grad(value, inputs)))
    return results


def agree(ours, theirs) -> bool:
    """In the value, in the gradient as a distribution, and in the multiplier's gradient."""
    return all(
        (own.double() - other).abs().sum() < limit
        for step in zip(ours, theirs, strict=True)
        for own, other, limit in zip(*step, (1e-4, 5e-3, 1e-4), strict=True)
    )


def keops_dual(points, sources, mass, epsilon):
    with contextlib.redirect_stdout(sys.stderr):
        import pykeops
        from pykeops.torch import LazyTensor
    pykeops.set_verbose(False)
    cost = LazyTensor(points[sources, None]).sqdist(LazyTensor(points[None]))

    def dual(*step):
        loss, multiplier, eta = (part.to(points) for part in step)
        price = LazyTensor((eta * multiplier).view(1, 1, 1))
        soft = (LazyTensor((eta * loss)[None, :, None]) - price * cost).logsumexp(1)[:, 0]
        return epsilon * multiplier + mass @ (soft - math.log(len(loss))) / eta

    return dual


def smoothed():
    """The peer is the fastest of KeOps and five tile sizes, all in single precision."""
    for classes, rows, target in ((4, 1000, 50), (4, 100_000, 50), (6, 10_000, 5), (12, 10_000, 5)):
        problem = problem_of(classes, rows)
        dual, budget = terrain_dual(problem, torch.Generator())
        run = partial(values_and_gradients, steps=steps_of_training(problem, dual, budget))
        points = torch.as_tensor(problem.points).float()
        held = atoms(torch.as_tensor(problem.support.weights).float(), problem.device)
        tiles = (2**pairs // len(points) for pairs in (17, 18, 19, 20, 22))
        peers = [("dense torch", dense_dual(points, *held, budget, tile)) for tile in tiles]
        peers.append(("KeOps", keops_dual(points, *held, budget)))
        assert all(agree(run(dual), run(peer)) for _, peer in peers)
        name, peer = min(peers, key=lambda peer: seconds(partial(run, peer[1]), 0.2, 1))
        work = f"Smoothed dual, {classes} classes, {len(held[0]):,} by {len(points):,} points"
        yield faster(f"{work}, three steps", partial(run, dual), partial(run, peer), name, target)


ALL = (smoothed,)
