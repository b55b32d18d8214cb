import numpy as np
import pytest

from dro_gait import DroGaitError, Policy, evaluate, train
from dro_gait.training.learning import exploration_guide
from logs import problem_of, two_gaits

ROUGH = np.linspace(0, 1, 101)
GROUND = np.c_[1 - ROUGH, ROUGH]


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "rules.csv").write_text("class_2,gait\n>0.333,crawl\n,trot\n")
    return tmp_path / "rules.csv"


def test_ten_rows_without_a_fall_prove_nothing():
    terrain, gait, outcomes = two_gaits()
    gait[:10], terrain[:10], outcomes["energy"][:10] = "bound", GROUND[::11], 0.1
    policy = train(terrain, gait, outcomes, settings={"fall_cost": 1})
    assert set(policy.select(GROUND)) == {"trot"}
    assert policy.fall_chances_high[:, policy.gaits.index("bound")].min() > 0.05


def test_where_every_gait_is_over_the_limit_the_one_that_falls_least_is_served():
    terrain, gait, outcomes = two_gaits(rows=4000)
    gait = np.where(gait == "crawl", "pace", gait)
    outcomes["fell"] = np.random.default_rng(0).random(4000) < np.where(gait == "trot", 0.15, 0.03)
    policy = train(terrain, gait, outcomes, settings={"outcomes.tilt.penalty": 0})
    assert set(policy.select(GROUND)) == {"pace"}


def test_no_gait_is_served_far_past_the_ground_that_it_has_met():
    rng = np.random.default_rng(0)
    terrain = rng.dirichlet(np.full(4, 0.5), 3000)
    trot = (terrain[:, 2:].sum(1) < 0.25) & (rng.random(3000) < 0.7)
    outcomes = {"energy": rng.normal(3 - 2 * trot, 0.05), "tilt": rng.normal(0.1, 0.01, 3000)}
    served = train(terrain, np.where(trot, "trot", "crawl"), outcomes).select(terrain)
    assert 0.25 < terrain[served == "trot", 2:].sum(1).max() < 0.4


def test_a_policy_keeps_to_its_baseline_exactly_until_the_data_shows_a_gain(rules, tmp_path):
    terrain, gait, outcomes = two_gaits()
    ruled = np.where(ROUGH > 0.333, "crawl", "trot")
    few = terrain[:20], gait[:20], {name: values[:20] for name, values in outcomes.items()}
    assert (train(*few, settings={"baseline": rules}).select(GROUND) == ruled).all()

    outcomes["energy"] += (gait == "trot") * (terrain[:, 1] > 0.7)
    train(terrain, gait, outcomes, settings={"baseline": rules}).save(tmp_path / "p.npz")
    rules.unlink()
    policy = Policy.load(tmp_path / "p.npz")
    assert policy.select(GROUND[[20, 50, 90]]).tolist() == ["trot", "trot", "crawl"]
    assert evaluate(policy, terrain, gait, outcomes).rules.energy == pytest.approx(4 / 3, rel=0.02)


def test_a_baseline_s_gait_stands_though_the_log_never_ran_it(rules):
    terrain, _, outcomes = two_gaits()
    data = terrain, np.full(2000, "crawl"), outcomes
    policy = train(*data, settings={"baseline": rules, "gaits": ["crawl", "trot"]})
    assert policy.select(GROUND[[10, 90]]).tolist() == ["trot", "crawl"]
    assert not evaluate(policy, *data, run=np.arange(2000) % 5).deploy


@pytest.mark.parametrize("from_rules", [False, True])
def test_forbid_binds_to_the_digit(rules, from_rules):
    settings = {"terrains": ["class_1", "class_2"], "forbid": ["Trot if class_2 > 21.3%"]}
    policy = train(*two_gaits(), settings=settings | {"baseline": rules if from_rules else ""})
    rough = np.r_[0.1, 0.2131, ROUGH[22:]]
    assert policy.select(np.c_[1 - rough, rough]).tolist() == ["trot"] + ["crawl"] * 80


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ("trott if a > 0.3", "not one of crawl, trot"),
        ("trot if c > 0.3", "condition on 'c'"),
        ("trot if a > 30", "add a % sign"),
        ("trot if a > 0.3 or b > 0.3", "a list like"),
        ("crawl if a > 0.3", "safe gait"),
    ],
)
def test_an_unclear_ban_is_refused(entry, complaint):
    with pytest.raises(DroGaitError, match=complaint):
        problem_of(*two_gaits(rows=50), forbid=[entry])


def test_exploration_stops_drawing_a_gait_where_it_comes_near_a_fall():
    terrain, gait, outcomes = two_gaits(lambda rough: 0.15 + 0.43 * rough, rows=100)
    guide = exploration_guide(problem_of(terrain, gait, outcomes))
    assert outcomes["tilt"].max() < 0.6
    assert guide.allowed[guide.space.locate(np.eye(2))].tolist() == [[True, True], [True, False]]


def test_a_listed_safe_gait_is_served_on_unmet_ground_though_it_never_ran():
    terrain, _, outcomes = two_gaits()
    terrain = 0.3 * terrain + [0.7, 0]
    policy = train(terrain, np.full(2000, "trot"), outcomes, settings={"gaits": ["crawl", "trot"]})
    assert policy.select([[0.9, 0.1], [0.1, 0.9]]).tolist() == ["trot", "crawl"]
