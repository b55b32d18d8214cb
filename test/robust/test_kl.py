import numpy as np
import pytest
import torch

from dro_gait.robust.kl import of_sum
from truth import primal_kl


def test_a_batch_of_independent_sums_solves_each_primal_on_the_product():
    rng, sizes = np.random.default_rng(0), np.logspace(-2, 2, 8)[:, None]
    terms = [(sizes * rng.standard_normal((8, n)), rng.dirichlet(np.ones(n), 8)) for n in (2, 5)]
    values = of_sum([tuple(map(torch.as_tensor, term)) for term in terms], 0.1)
    expected = [
        primal_kl(np.add.outer(a, b).ravel(), np.outer(p, q).ravel(), 0.1)
        for a, p, b, q in zip(*terms[0], *terms[1], strict=True)
    ]
    assert values.tolist() == pytest.approx(expected, rel=1e-4)
