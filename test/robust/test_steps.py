import numpy as np
import pytest
import torch

from dro_gait.robust.steps import StepPenalty, step_margin
from dro_gait.robust.unbalanced import of_slope_and_steps
from truth import primal_unbalanced, primal_wasserstein, squared_distance


def tensor(values):
    return torch.tensor(values, dtype=torch.float64)


@pytest.mark.parametrize("slope", [0, 0.3, 2])
@pytest.mark.parametrize("seed", range(5))
def test_margin_solves_the_primal_on_a_fine_grid(seed, slope):
    rng = np.random.default_rng(seed)
    mass, distance, height = rng.dirichlet(np.ones(5)), rng.uniform(0.2, 8, 5), 6.0
    # One axis runs up the slope, and the other toward a step at 0.
    sources = np.column_stack([np.zeros(5), -distance])
    targets = np.array([(x, y) for x in np.arange(0, 1.5, 0.005) for y in (*-distance, 0)])
    loss = slope * targets[:, 0] + height * (targets[:, 1] == 0)
    expected = primal_wasserstein(loss, squared_distance(sources, targets), mass, 1)
    margin = step_margin([StepPenalty(tensor(mass), tensor(distance), height)], tensor(slope))
    assert margin.item() == pytest.approx(expected, abs=1e-4)


def test_atoms_on_the_edge_fall_for_free_and_unreachable_ones_never():
    margin = step_margin([StepPenalty(tensor([0.25, 0.75]), tensor([0, np.inf]), 20)], tensor(0.1))
    assert margin.item() == pytest.approx(0.25 * 20 + 0.1, abs=1e-5)


@pytest.mark.parametrize("beta", [1, 10])
@pytest.mark.parametrize("seed", range(3))
def test_the_unbalanced_ball_solves_the_primal_on_the_product_of_its_parts(seed, beta):
    rng, slope, height = np.random.default_rng(seed), 0.8, 6.0
    values, value_mass = rng.standard_normal(2), rng.dirichlet([3, 3])
    # The last atom is out of reach, so the solver is not told of it.
    distance, mass = np.r_[rng.uniform(0.5, 4, 2), 50], rng.dirichlet([3, 3, 3])
    sources = np.array([(v / slope, -d) for v in values for d in distance])
    across = np.add.outer(values / slope, np.arange(0, 1.2, 0.04)).ravel()
    targets = np.array([(x, y) for x in across for y in (*-distance, 0)])
    expected = primal_unbalanced(
        slope * targets[:, 0] + height * (targets[:, 1] == 0),
        squared_distance(sources, targets),
        np.outer(value_mass, mass).ravel(),
        1,
        beta,
    )
    step = StepPenalty(tensor(mass[:2]), tensor(distance[:2]), height)
    found = of_slope_and_steps([(tensor(values), tensor(value_mass))], tensor(slope), [step], beta)
    assert found.item() == pytest.approx(expected, abs=2e-3)
