import numpy as np
import pytest
import torch

from dro_gait.robust.cliffs import cliff_margin
from truth import primal_wasserstein, squared_distance


@pytest.mark.parametrize("slope", [0, 0.3, 2])
@pytest.mark.parametrize("seed", range(5))
def test_margin_solves_the_primal_on_a_fine_grid(seed, slope):
    rng = np.random.default_rng(seed)
    mass, distance, height = rng.dirichlet(np.ones(5)), rng.uniform(0.2, 8, 5), 6.0
    # One axis runs up the slope, and the other toward a cliff at 0.
    sources = np.column_stack([np.zeros(5), -distance])
    targets = np.array([(x, y) for x in np.arange(0, 1.5, 0.005) for y in (*-distance, 0)])
    loss = slope * targets[:, 0] + height * (targets[:, 1] == 0)
    expected = primal_wasserstein(loss, squared_distance(sources, targets), mass, 1)
    margin = cliff_margin(*map(torch.as_tensor, (mass, distance, np.full(5, height))), slope)
    assert margin.item() == pytest.approx(expected, abs=1e-4)


def test_atoms_on_the_edge_fall_for_free_and_unreachable_ones_never():
    mass, height = torch.tensor([0.25, 0.75]).double(), torch.full((2,), 20.0).double()
    margin = cliff_margin(mass, torch.tensor([0, torch.inf]).double(), height, 0.1)
    assert margin.item() == pytest.approx(0.25 * 20 + 0.1, abs=1e-5)
