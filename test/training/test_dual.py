"""Where a policy is too simple to match the table, the ball around terrain changes its choices."""

import numpy as np
import pytest

from dro_gait import evaluate, train


@pytest.mark.parametrize("seed", range(2))
def test_a_linear_policy_trained_on_the_dual_has_a_lower_worst_case_than_one_on_the_mean(seed):
    # Trot saves a little on the common smooth ground, and much is lost by it on a band that the log
    # seldom crosses but a shift would reach. No one line gives that band alone to crawl.
    rng = np.random.default_rng(seed)
    rough = np.where(rng.random(6000) < 0.1, rng.random(6000), rng.choice([0.02, 0.98], 6000))
    trot = rng.random(6000) < 0.5
    cost = np.where(trot, 1.6 + 3 * np.sin(np.pi * rough) ** 2, 2.0) + rng.normal(0, 0.02, 6000)
    data = np.c_[1 - rough, rough], np.where(trot, "trot", "crawl"), cost
    settings = {"model": "linear", "terrain_radius": 0.4, "outcome_radius.cost": 0}
    robust, mean = (train(*data, settings=settings | {"method": m}) for m in ("wasserstein", "erm"))
    ours, theirs = (evaluate(policy, *data) for policy in (robust, mean))
    assert ours.worst_case_cost < 0.95 * theirs.worst_case_cost
    assert ours.nominal_cost > theirs.nominal_cost
    # With no radius the dual is the mean, so it is the dual that made the difference.
    unguarded = train(*data, settings=settings | {"terrain_radius": 0})
    assert evaluate(unguarded, *data).nominal_cost == pytest.approx(theirs.nominal_cost, rel=0.02)
