import numpy as np
import pytest
import torch

from dro_gait.robust.kl import soft_mean
from dro_gait.robust.search import least_duals
from truth import primal_kl


def test_a_batch_of_kl_duals_solves_each_primal():
    rng = np.random.default_rng(0)
    loss = rng.standard_normal((8, 6)) * np.logspace(-2, 2, 8)[:, None]
    mass = np.column_stack([rng.dirichlet(np.ones(5), 8), np.zeros(8)])
    losses, masses = torch.as_tensor(loss), torch.as_tensor(mass)
    values = least_duals(
        lambda price: 0.1 * price + soft_mean(losses, masses, price), torch.ones(8)
    )
    expected = [primal_kl(*row, 0.1) for row in zip(loss, mass, strict=True)]
    assert values.tolist() == pytest.approx(expected, rel=1e-4)
