"""The reported worst case must hold between the support's points too."""

import numpy as np
import pytest

from dro_gait import Settings, worst_case
from dro_gait.data.log import Labels, checked_log
from dro_gait.learn.problem import Problem
from dro_gait.terrain.lattice import Lattice


def problem_of(terrain, costs, radius):
    """Each gait's cost is exactly `terrain @ costs`, and is logged on every row."""
    settings = Settings(tuple("abcdefghijkl"[: len(costs)]), terrain_radius=radius)
    gait = Labels.of(np.repeat(np.arange(costs.shape[1]), len(terrain)))
    logged = {"cost": (terrain @ costs).T.ravel()}
    log = checked_log(np.tile(terrain, (costs.shape[1], 1)), gait, None, logged, settings)
    return Problem(log, settings)


@pytest.mark.parametrize("radius", [0.005, 0.03, 0.1])
@pytest.mark.parametrize("classes", [2, 3, 4, 6, 12])
def test_a_linear_loss_rises_by_its_slope_times_the_radius(classes, radius):
    rng = np.random.default_rng(classes)
    terrain, costs = rng.dirichlet(np.full(classes, 30), 2000), rng.random((classes, 1))
    problem = problem_of(terrain, costs, radius)
    problem.table.worst[:] = problem.points @ costs
    margin = problem.bound(lambda rows: np.zeros(len(rows), int)) - (terrain @ costs).mean()
    reach = margin / np.linalg.norm(costs - costs.mean())
    assert radius <= reach <= radius + (0.03 if classes <= 4 else 0.06)


@pytest.mark.parametrize("radius", [0.02, 0.1])
@pytest.mark.parametrize("seed", range(3))
def test_the_bound_covers_a_much_finer_grid_across_a_switch(seed, radius):
    rng, fine = np.random.default_rng(seed), Lattice(3, 170).points
    rows = rng.choice(len(fine), 100, replace=False)
    costs, scores = rng.random((3, 3)) + np.arange(3) / 2, np.eye(3) + 0.3 * rng.random((3, 3))

    def choose(terrain):
        return (terrain @ scores).argmax(1)

    problem = problem_of(fine[rows], costs, radius)
    problem.table.worst[:] = problem.points @ costs
    loss = (fine @ costs)[np.arange(len(fine)), choose(fine)]
    finer = worst_case(loss, fine, np.bincount(rows, minlength=len(fine)) / 100, radius**2).value
    assert finer <= problem.bound(choose) <= finer * 1.08
