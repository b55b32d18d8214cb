import numpy as np
import pytest

from dro_gait import DroGaitError, train
from dro_gait.storage.log import Site
from dro_gait.training.distances import across_split, between_samples
from dro_gait.training.problem import table
from logs import problem_of, two_gaits

RUN = np.arange(4000) % 2


@pytest.mark.parametrize("shape", [(), (4,), (12,)])
@pytest.mark.parametrize("shift", [0, 1])
def test_a_distance_is_the_shift_and_not_the_sampling_noise(shape, shift):
    rng = np.random.default_rng(0)
    points = rng.standard_normal((4000, *shape))
    points[RUN == 1] += shift / np.sqrt(np.prod(shape))
    assert between_samples(points[RUN == 0], points[RUN == 1], rng) == pytest.approx(
        shift, abs=0.15 if shift else 0.4
    )


def test_a_change_of_spread_alone_is_a_distance():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((4000, 2)) * (1 + RUN[:, None])
    assert between_samples(points[RUN == 0], points[RUN == 1], rng) == pytest.approx(
        2**0.5, rel=0.15
    )


def test_the_split_of_two_points_is_their_distance_and_shrinks_with_more():
    rng = np.random.default_rng(0)
    assert across_split(np.array([[0.0, 0], [3, 4]]), rng) == pytest.approx(5)
    assert across_split(rng.random((2000, 2)), rng) < across_split(rng.random((100, 2)), rng) / 2


def test_runs_that_differ_set_the_radii():
    terrain, gait, outcomes = two_gaits(rows=4000)
    run = np.arange(4000) // 100
    lean = np.resize([-1, 1], 40)[run]
    moved = problem_of(0.8 * terrain + 0.2 * np.eye(2)[run % 2], gait, outcomes, run).radii
    assert moved["terrain"].value == pytest.approx(0.1 * 2**0.5, rel=0.1)
    outcomes["tilt"] += 0.025 * lean
    radii = problem_of(terrain, gait, outcomes, run).radii
    assert radii["tilt"].value == pytest.approx(0.025, rel=0.1)
    assert radii["energy"].value < 0.2 * 0.05


def test_runs_that_only_crossed_other_terrain_leave_outcome_radii_alone():
    terrain, gait, outcomes = two_gaits(lambda rough: 0.1 + 0.4 * rough)
    outcomes["energy"] += 3 * terrain[:, 1]
    sorted_, mixed = (
        problem_of(terrain, gait, outcomes, run).radii for run in (terrain[:, 1] > 0.5, RUN[:2000])
    )
    assert sorted_["terrain"].value > 4 * mixed["terrain"].value
    for name in ("energy", "tilt"):
        assert sorted_[name].value == pytest.approx(mixed[name].value, rel=0.05)


def test_runs_that_are_alike_shrink_the_radii_toward_nothing_and_what_is_set_stands():
    noise = 0.02 / 3**0.5
    for runs in (1, 3, 15):
        run = np.arange(6000) % runs
        radii = problem_of(*two_gaits(rows=6000), run, **{"outcome_radius.energy": 0}).radii
        assert radii["tilt"].value == pytest.approx(noise / 2 / (runs + 1) ** 0.5, rel=0.15)
    assert (radii["energy"].value, radii["energy"].origin) == (0, "as set")


def test_a_site_sets_the_radii_by_its_distance():
    terrain, gait, outcomes = two_gaits(seed=1, rows=500)
    walks = problem_of(terrain, gait, outcomes | {"energy": outcomes["energy"] + 0.3}).log
    radii = problem_of(*two_gaits(), site=Site(walks.terrain, walks)).radii
    assert (radii["energy"].value, radii["energy"].origin) == (
        pytest.approx(0.3, rel=0.1),
        "to the site",
    )
    # From a uniform mix to pure ground: the root mean square of √2 times a uniform number.
    policy = train(*two_gaits(), site=[[0, 100]] * 50)
    assert policy.settings.terrain_radius == pytest.approx((2 / 3) ** 0.5, rel=0.05)
    with pytest.raises(DroGaitError, match="site row 0: bad terrain"):
        train(*two_gaits(), site=[[0, 0]])


def test_radii_grow_where_a_gait_has_little_data():
    terrain, _, outcomes = two_gaits()
    outcomes["energy"] = np.random.default_rng(0).normal(1, 0.1, len(terrain))
    rare = (terrain[:, 1] < 0.5) & (np.arange(len(terrain)) % 4 == 0)
    problem = problem_of(terrain, np.where(rare, "rare", "common"), outcomes)
    near, far = table(problem.outlook.forecast.uncertainty_penalty)[
        problem.support.space.locate(np.eye(2))
    ]
    assert far[1] > 2 * near[1]
    assert far[1] > 2 * far[0]
