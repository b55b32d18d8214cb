"""Training, beside Vowpal Wabbit and the papers' stochastic gradient."""

import itertools
import math
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
import vowpalwabbit

from benchmarks.peers.rows import faster, seconds
from benchmarks.world import PENALTY, TILT_LIMIT, random_world
from dro_gait import Settings, evaluate, train
from dro_gait.storage.log import Labels, checked_log
from dro_gait.training.descent import descend, schedule_for
from dro_gait.training.network import Network
from dro_gait.training.problem import Problem
from dro_gait.training.training import terrain_ball

WORLD = random_world(4, 3, seed=202)
CLOSE = 0.01
_PATIENCE = 5.0


def problem_of(walks) -> Problem:
    labels = Labels.of(walks.gait), Labels.of(walks.run)
    return Problem(checked_log(walks.terrain, *labels, walks.outcomes, Settings()), Settings())


def against_vowpal_wabbit():
    walks = WORLD.walk(0, 1_000_000)
    data = walks.terrain, walks.gait, walks.outcomes
    ours = partial(train, *data, run=walks.run)
    action = np.searchsorted(WORLD.gaits, walks.gait) + 1
    cost = walks.outcomes["energy"] + PENALTY * (walks.outcomes["tilt"] >= TILT_LIMIT)
    with tempfile.TemporaryDirectory() as folder:
        file, rows = Path(folder, "walks.vw"), [action, cost, walks.propensity, *walks.terrain.T]
        np.savetxt(file, np.column_stack(rows), "%d:%.4f:%.4f | a:%.4f b:%.4f c:%.4f d:%.4f")

        def peer():
            return vowpalwabbit.Workspace(f"--cb 3 --cb_force_legacy -d {file} --quiet")

        learned, fresh = peer(), WORLD.walk(1, 2000).terrain
        theirs = [learned.predict("| a:{} b:{} c:{} d:{}".format(*row)) - 1 for row in fresh]
        peer_time = seconds(lambda: peer().finish())
    chosen = np.searchsorted(WORLD.gaits, (policy := ours()).select(fresh))
    costs = [WORLD.cost(fresh)[np.arange(len(fresh)), each].mean() for each in (chosen, theirs)]
    assert costs[0] < 1.1 * costs[1]
    assert evaluate(policy, *data).gap < CLOSE
    yield faster("`train` on 1,000,000 rows", seconds(ours), peer_time, "Vowpal Wabbit", 2)


def bsgd(problem: Problem, seed: int, batch: int, targets: int, rate: float, eta: float) -> float:
    """Seconds until the gap is CLOSE. Checking the gap is not counted."""
    generator = torch.Generator().manual_seed(seed)
    network = Network(4, len(problem.gaits), "network", generator, problem.device)
    points, costs = (problem.tensor(part).float() for part in (problem.points, problem.worst.T))
    banned = torch.zeros_like(costs).masked_fill(~problem.tensor(problem.model.allowed.T), -1e4)
    logged, multiplier = problem.tensor(problem.inputs).float(), torch.ones(()).requires_grad_()
    parameters, spent = [*network.layers, multiplier], 0.0
    while spent < _PATIENCE:
        start = time.perf_counter()
        for _ in range(5):
            rows = logged[torch.randint(len(logged), (batch,), generator=generator)]
            some = torch.randint(len(points), (targets,), generator=generator)
            policy = (network(points[some]) + banned[:, some]).softmax(0)
            scores = (policy * costs[:, some]).sum(0) - multiplier * torch.cdist(
                rows, points[some]
            ) ** 2
            dual = problem.budget() * multiplier + (eta * scores).logsumexp(1).mean() / eta
            gradients = torch.autograd.grad(dual, parameters)
            with torch.no_grad():
                for parameter, gradient in zip(parameters, gradients, strict=True):
                    parameter -= rate * gradient
                multiplier.clamp_(min=0)
        spent += time.perf_counter() - start
        if gap(problem, (network(points) + banned).argmax(0).numpy()) < CLOSE:
            return spent
    return math.inf


def gap(problem: Problem, choice) -> float:
    return problem.value(choice) / problem.optimum - 1


def against_bsgd():
    """From the same table of costs. BSGD gets the best of twelve settings, in hindsight."""
    problem = problem_of(random_world(4, 5, seed=202).walk(0, 20_000))
    whole = schedule_for(problem.settings, *problem.worst.shape)
    tables = list(map(problem.tensor, (problem.points, problem.worst, problem.model.allowed)))
    ball = terrain_ball(problem, torch.Generator())

    def ours(seed: int) -> float:
        for steps in (1, 2, 4, 8, 16, whole.steps):

            def learn(steps=steps) -> Network:
                generator = torch.Generator().manual_seed(seed)
                network = Network(4, len(problem.gaits), "network", generator, problem.device)
                descend(network, *tables, *ball, whole._replace(steps=steps))
                return network

            scores = learn()(tables[0].float()).masked_fill(~tables[2].T, -math.inf)
            if gap(problem, scores.argmax(0).numpy()) < CLOSE:
                return seconds(learn, 0.2)
        return math.inf

    grid = itertools.product((64,), (128, 512), (0.03, 0.1, 0.3), (10, 100))
    best = min(grid, key=lambda settings: bsgd(problem, 0, *settings))
    peer = float(np.median([bsgd(problem, seed, *best) for seed in range(5)]))
    own = float(np.median([ours(seed) for seed in range(5)]))
    yield faster("Training to within 1% of the optimum", own, peer, "BSGD", 20)


ALL = (against_vowpal_wabbit, against_bsgd)
