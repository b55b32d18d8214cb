"""The reported worst case must hold between the support's points too."""

import numpy as np
import pytest
import torch

from dro_gait import worst_case
from dro_gait.evaluation.choosers import always
from dro_gait.evaluation.worst_cases import WorstCases
from dro_gait.terrain.lattice import Lattice
from logs import problem_of


def linear_problem(terrain, costs, radius):
    """Each gait's cost is exactly `terrain @ costs`, and is logged on every row."""
    gait = np.repeat(np.arange(costs.shape[1]), len(terrain))
    logged = {"cost": (terrain @ costs).T.ravel()}
    problem = problem_of(np.tile(terrain, (costs.shape[1], 1)), gait, logged, terrain_radius=radius)
    problem._worst["wasserstein", 1.0] = torch.as_tensor(problem.points @ costs).T
    return WorstCases(problem)


@pytest.mark.parametrize("radius", [0.005, 0.03, 0.1])
@pytest.mark.parametrize("classes", [2, 3, 4, 6, 12])
def test_a_linear_loss_rises_by_its_slope_times_the_radius(classes, radius):
    rng = np.random.default_rng(classes)
    terrain, costs = rng.dirichlet(np.full(classes, 30), 2000), rng.random((classes, 1))
    problem = linear_problem(terrain, costs, radius)
    margin = problem.bounds([always(0)])[0] - (terrain @ costs).mean()
    reach = margin / np.linalg.norm(costs - costs.mean())
    assert radius <= reach <= radius + (0.035 if classes <= 4 else 0.06)


@pytest.mark.parametrize("radius", [0.02, 0.1])
@pytest.mark.parametrize("seed", range(3))
def test_the_bound_covers_a_much_finer_grid_across_a_switch(seed, radius):
    rng, fine = np.random.default_rng(seed), Lattice(3, 170).points
    rows = rng.choice(len(fine), 100, replace=False)
    costs, scores = rng.random((3, 3)) + np.arange(3) / 2, np.eye(3) + 0.3 * rng.random((3, 3))

    def choose(terrain):
        return (terrain @ scores).argmax(1)

    problem = linear_problem(fine[rows], costs, radius)
    loss = (fine @ costs)[np.arange(len(fine)), choose(fine)]
    finer = worst_case(loss, fine, np.bincount(rows, minlength=len(fine)) / 100, radius**2).value
    assert finer <= problem.bounds([choose])[0] <= finer * 1.08
