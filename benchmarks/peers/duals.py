"""The duals, beside dense torch, KeOps and a linear program."""

import contextlib
import math
import sys
import time
from functools import partial

import numpy as np
import torch
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from benchmarks.peers.dense import dense_dual
from benchmarks.peers.rows import faster, seconds
from dro_gait import worst_case
from dro_gait.robust.cloud import Cloud, squared_distance
from dro_gait.robust.geometry import NARROW, atoms
from dro_gait.robust.grid import Grid
from dro_gait.robust.wasserstein import smoothed_dual
from dro_gait.terrain.lattice import Lattice

EPSILON, MULTIPLIER = 0.01, 4.0


def problem(points):
    """A bumpy loss between 0 and 1, and some mass on every point."""
    generator = np.random.default_rng(len(points))
    slope, ripple = generator.standard_normal((2, points.shape[1]))
    loss = points @ slope + 0.3 * np.sin(6 * points @ ripple)
    nominal = generator.dirichlet(np.ones(len(points)))
    return torch.as_tensor((loss - loss.min()) / np.ptp(loss)), torch.as_tensor(nominal)


def value_and_gradient(dual, loss, eta):
    inputs = loss.detach().requires_grad_(), loss.new_tensor(MULTIPLIER).requires_grad_()
    value = dual(inputs[0], EPSILON, inputs[1], loss.new_tensor(eta))
    return value.detach(), *torch.autograd.grad(value, inputs)


def agree(ours, theirs) -> bool:
    """In the value, in the gradient as a distribution, and in the multiplier's gradient."""
    errors = ((a.double() - b).abs().sum() for a, b in zip(ours, theirs, strict=True))
    return all(error < limit for error, limit in zip(errors, (1e-5, 5e-3, 1e-4), strict=True))


def best_dense(points, loss, nominal, eta, expected) -> float:
    """At the best tile size, with no denormals, and in single precision if that is exact enough."""
    size, everyone = len(points), torch.arange(len(points))
    torch.set_flush_denormal(True)
    for precision in (torch.float32, torch.float64):
        make = partial(dense_dual, points.to(precision), keep=size < 5000)

        def run(tile, sources=everyone, make=make):
            return partial(value_and_gradient, make(sources, nominal[sources], tile), loss, eta)

        tiles = [max(1, 2**pairs // size) for pairs in (17, 18, 19, 20, 22)]
        best = run(min(tiles, key=lambda tile: seconds(run(tile, everyone[:1800]), 0.1, 2)))
        if agree(expected, best()):
            taken = seconds(best, least=1)
            torch.set_flush_denormal(False)
            return taken
    raise AssertionError("the dense formula disagrees")


def on_lattices():
    for divisions, target in ((20, 20), (50, 200)):
        lattice = Lattice(4, divisions)
        loss, nominal = problem(lattice.points)
        grid = Grid(torch.as_tensor(lattice.cells), 1 / divisions, *atoms(nominal, loss.device))
        for eta, wanted in ((100, target), (10_000, 5)):
            dual = partial(smoothed_dual, grid, narrow=eta <= NARROW)
            ours = partial(value_and_gradient, dual, loss, eta)
            peer = best_dense(torch.as_tensor(lattice.points), loss, nominal, eta, ours())
            work = f"Smoothed dual, 4 classes, {len(loss):,} points, η = {eta:,}"
            yield faster(work, seconds(ours), peer, "dense torch", wanted)


def keops_dual(points, nominal):
    with contextlib.redirect_stdout(sys.stderr):
        import pykeops
        from pykeops.torch import LazyTensor
    pykeops.set_verbose(False)
    cost = LazyTensor(points[:, None]).sqdist(LazyTensor(points[None]))

    def dual(loss, epsilon, multiplier, eta):
        price = LazyTensor((eta * multiplier).view(1, 1, 1))
        soft = (LazyTensor((eta * loss)[None, :, None]) - price * cost).logsumexp(1)[:, 0]
        return epsilon * multiplier + nominal @ (soft - math.log(len(loss))) / eta

    return dual


def on_scattered_points():
    points = torch.as_tensor(np.random.default_rng(0).dirichlet(np.ones(8), 20_000))
    loss, nominal = (part.float() for part in problem(points.numpy()))
    cloud = Cloud(squared_distance(points.float(), points.float()), *atoms(nominal, loss.device))
    ours = partial(value_and_gradient, partial(smoothed_dual, cloud), loss, 100)
    keops = partial(value_and_gradient, keops_dual(points.float(), nominal), loss, 100)
    expected = ours()
    assert agree(expected, keops())
    peers = {
        "dense torch": best_dense(points, loss, nominal, 100, expected),
        "KeOps": seconds(keops, least=1),
    }
    print(peers, file=sys.stderr)
    name = min(peers, key=peers.get)
    work = "Smoothed dual, 8 classes, 20,000 scattered points"
    yield faster(work, seconds(ours), peers[name], name, 2)


def exact():
    points, generator = Lattice(4, 20).points, np.random.default_rng(0)
    loss, nominal = problem(points)[0].numpy(), np.zeros(len(points))
    nominal[generator.choice(len(points), 500, replace=False)] = 1 / 500
    ours = partial(worst_case, loss, points, nominal, EPSILON)
    program = {
        "c": -np.tile(loss, 500),
        "A_ub": sparse.csr_array(cdist(points[nominal > 0], points, "sqeuclidean").reshape(1, -1)),
        "b_ub": [EPSILON],
        "A_eq": sparse.kron(sparse.eye(500), np.ones((1, len(points))), "csr"),
        "b_eq": nominal[nominal > 0],
    }

    value, peer = ours().value, math.inf
    for method in ("highs-ds", "highs-ipm"):
        # With presolve, without which either method takes many times as long.
        start, options = time.perf_counter(), {"time_limit": min(peer, 120)}
        if (result := linprog(**program, method=method, options=options)).success:
            peer = min(peer, time.perf_counter() - start)
            assert abs(result.fun + value) < 1e-6
    yield faster("Exact worst case, 500 samples, 1,771 points", seconds(ours), peer, "HiGHS", 200)


ALL = (on_lattices, on_scattered_points, exact)
