import numpy as np
import pytest
import torch
from scipy import stats

from dro_gait.outcomes.regression import regress
from dro_gait.training.problem import folds_of
from logs import problem_of, two_gaits

ENDS = np.array([[0.9, 0.1], [0.1, 0.9]])


def test_weight_space_regression_is_the_gaussian_process_of_its_kernel():
    rng = np.random.default_rng(0)
    features, targets = rng.normal(size=(9, 4)), rng.normal(size=9)
    precision, prior = rng.uniform(1, 5, 9), rng.uniform(0.5, 2, 4)
    arrays = features, targets[None, None], precision[None, None], prior[None]
    posterior = regress(*map(torch.as_tensor, arrays))[0]
    kernel = features * prior**2 @ features.T
    gain = kernel @ np.linalg.inv(kernel + np.diag(1 / precision))
    assert posterior.at(torch.as_tensor(features))[0].numpy() == pytest.approx(gain @ targets)
    variance = posterior.variance(torch.as_tensor(features))[0].numpy()
    assert variance == pytest.approx(np.diag(kernel - gain @ kernel))


@pytest.mark.parametrize(
    "tilt",
    [
        lambda rough: stats.norm(0.3 + 0.2 * rough, 0.04),
        lambda rough: stats.loglaplace(4, scale=0.1 + 0.1 * rough),
    ],
    ids=["additive and light", "by a factor and heavy"],
)
def test_the_chance_of_a_fall_is_found_whatever_the_tail(tilt):
    terrain, _, outcomes = two_gaits(rows=4000)
    outcomes["tilt"] = tilt(terrain[:, 1]).rvs(random_state=0).clip(max=3)
    falls = problem_of(terrain, np.full(4000, "trot"), outcomes).outlook_at(ENDS, 0).forecast.falls
    truth = tilt(ENDS[:, 1]).sf(0.6)
    assert falls.chance[0, 1].item() == pytest.approx(truth[1], rel=0.5)
    assert (truth < falls.high[0].numpy()).all()
    assert falls.chance[0, 0] < 0.3 * falls.chance[0, 1]


def test_near_falls_tell_two_gaits_apart_before_either_has_fallen():
    terrain, gait, outcomes = two_gaits(rows=200)
    noise = np.random.default_rng(0).laplace(0, 0.25, 200)
    outcomes["tilt"] = (np.where(gait == "trot", 0.2, 0.08) * np.exp(noise)).clip(max=0.59)
    crawl, trot = problem_of(terrain, gait, outcomes).outlook.forecast.falls.foretold.mean(1)
    assert trot > 5 * crawl


def test_getting_stuck_counts_though_tilt_gives_no_warning():
    terrain, _, outcomes = two_gaits(rows=4000)
    outcomes["stuck"] = np.random.default_rng(0).random(4000) < 0.2 * terrain[:, 1]
    falls = problem_of(terrain, np.full(4000, "trot"), outcomes).outlook_at(ENDS, 0).forecast.falls
    assert falls.chance[0].numpy() == pytest.approx([0.02, 0.18], rel=0.25)


def test_a_fold_s_fit_knows_nothing_of_the_rows_that_it_left_out():
    (terrain, gait, outcomes), run = two_gaits(), np.arange(2000) // 400
    outcomes["energy"] += run == 0
    problem = problem_of(terrain, gait, outcomes, run, hold_out=True)
    crawl = problem.outlook_at(ENDS, slice(None)).forecast.walking[:, 0].mean(1).tolist()
    fold = folds_of(problem.log)[problem.log.run.names.index("0")]
    assert crawl.pop(1 + fold) == pytest.approx(1.5, abs=0.02)
    assert crawl == pytest.approx([1.7, *[1.75] * 4], abs=0.04)
