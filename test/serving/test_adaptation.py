"""Adaptation against a robot whose truth is plain, a Kalman filter, and the learner's rule."""

import itertools
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy import stats

from benchmarks import worlds
from benchmarks.adaptation import trial
from dro_gait import AdaptivePolicy, DroGaitError, Policy, train
from dro_gait.serving.adaptation.filter import Prior, ShiftFilter
from dro_gait.serving.adaptation.policy import _allowed
from dro_gait.training.constraints import allowed_gaits

STORED = Path(__file__).parents[1] / "stored"
SAND, MIXED, ROCK = [1.0, 0.0], [0.5, 0.5], [0.0, 1.0]
ENERGY, TILT, NOISE = {"crawl": 1.8, "trot": 1.0}, {"crawl": 0.15, "trot": 0.4}, 0.04


def segment(rng, gait, more=0.0, dearer=1.0):
    """Trot is the cheaper gait, and five deviations short of a fall at 0.6 rad."""
    energy = dearer * ENERGY[gait] * rng.normal(1, 0.05)
    return {"energy": energy, "tilt": rng.normal(TILT[gait] + more, NOISE), "fell": 0, "stuck": 0}


def trained(keys=("energy", "tilt"), keep=lambda gait, rock: True, context=None, **settings):
    rng = np.random.default_rng(0)
    rows = zip(rng.choice(list(ENERGY), 2000), rng.dirichlet([1, 1], 2000), strict=True)
    gaits, terrain = zip(*((g, x) for g, x in rows if keep(g, x[1])), strict=True)
    walks = [segment(rng, gait) for gait in gaits]
    walks = [walk | {"cost": walk["energy"]} for walk in walks]
    outcomes = {key: [walk[key] for walk in walks] for key in keys}
    settings = {"terrains": ["sand", "rock"], "outcome_radius.tilt": 0.005, **settings}
    return train(terrain, gaits, outcomes, settings=settings, context=context)


@pytest.fixture(scope="module")
def policy():
    return trained()


def walk(adaptive, segments, world=lambda gait, rock: {}, seed=1):
    """Serves random ground, and returns the gaits. `world` gives the arguments of `segment`."""
    rng, gaits = np.random.default_rng(seed), []
    for terrain in rng.dirichlet([0.5, 0.5], segments):
        gaits.append(gait := adaptive.select(terrain))
        adaptive.update(terrain, gait, segment(rng, gait, **world(gait, terrain[1])))
    return gaits


def test_the_filter_is_a_kalman_filter_over_all_gaits_and_classes():
    rng, gaits, classes = np.random.default_rng(0), 3, 4
    variances, chances = rng.random((2, 1, 5)) + 0.1, np.array([0.7, 0.3])
    prior = Prior(chances, np.zeros(2), np.array([[0.0], [1.0]]), variances, persistence=1.0)
    tracked = ShiftFilter(prior, gaits, classes)
    ran, terrain = rng.integers(2, size=12), rng.dirichlet([1] * classes, 12)
    seen = rng.normal(0.5, 1, 12)
    for gait, x, y in zip(ran, terrain, seen, strict=True):

        def evidence(mean, variance, y=y):
            gain = variance / (variance + 1)
            likelihood = stats.norm.pdf(y, mean, np.sqrt(variance + 1))[:, 0]
            return likelihood, mean + gain * (y - mean), gain

        tracked.update(x, gait, evidence)

    design = np.array([np.kron(np.eye(gaits)[g], x) for g, x in zip(ran, terrain, strict=True)])
    blocks = itertools.product(*([np.ones((n, n)), np.eye(n)] for n in (gaits, classes)))
    alone = np.diag(np.eye(gaits)[ran[0]]), (1 + np.eye(classes)) / 2
    blocks, means, squares = np.array([np.kron(*pair) for pair in (*blocks, alone)]), [], []
    for kind in range(2):
        before = np.tensordot(variances[kind, 0], blocks, 1)
        predictive = design @ before @ design.T + np.eye(12)
        gain = before @ design.T @ np.linalg.inv(predictive)
        means.append(kind + gain @ (seen - kind))
        squares.append(before - gain @ design @ before + np.outer(means[-1], means[-1]))
        chances[kind] *= stats.multivariate_normal.pdf(seen, np.full(12, kind), predictive)
    mean = chances @ means / chances.sum()
    covariance = np.tensordot(chances, squares, 1) / chances.sum() - np.outer(mean, mean)
    found_mean, found_covariance = tracked.moments()
    assert found_mean.ravel() == pytest.approx(mean)
    expected = np.einsum("gigj->gij", covariance.reshape(gaits, classes, gaits, classes))
    assert found_covariance[0] == pytest.approx(expected)


@pytest.mark.parametrize("safe", [None, 0])
def test_gaits_are_allowed_by_the_learners_rule(safe):
    rng = np.random.default_rng(0)
    chance = 0.03 * rng.random((4, 500)) ** 2
    high, tried = chance + 0.02 * rng.random((4, 500)), rng.random((4, 500)) < 0.6
    tried[1] = True
    falls = SimpleNamespace(chance=torch.tensor(chance), high=torch.tensor(high))
    is_safe = torch.tensor([[gait == safe] for gait in range(4)])
    expected = allowed_gaits(torch.tensor(tried), torch.ones(4, 500) > 0, is_safe, falls, 0.01)
    for point in range(500):
        usable = np.flatnonzero(tried[:, point]).tolist()
        allowed, _ = _allowed(usable, safe, chance[:, point], high[:, point], 0.01)
        assert set(allowed) == set(np.flatnonzero(expected[:, point]))


@pytest.mark.parametrize(
    ("chances", "expected"),
    [([0.004, 0.009], [0, 1]), ([0.004, 0.012], [0]), ([0.016, 0.015], [1])],
)
def test_a_gait_expected_over_the_limit_runs_only_if_none_falls_less(chances, expected):
    assert _allowed([0, 1], None, chances, [0.02, 0.025], 0.01) == (expected, True)


def test_with_no_updates_it_answers_as_the_policy_does(example):
    terrain = np.vstack([np.random.default_rng(0).dirichlet([0.3] * 4, 500), [np.nan] * 4])
    adaptive = AdaptivePolicy(example)
    assert (adaptive.select(terrain) == example.select(terrain)).all()
    assert adaptive.select(terrain[0]) == example.select(terrain[0])


def test_a_policy_of_format_1_serves_its_fixed_margin():
    old = Policy.load(STORED / "policy_v1_lattice.npz")
    adaptive, terrain = AdaptivePolicy(old), np.eye(len(old.terrains))
    assert not adaptive.update(terrain[0], old.gaits[0], {"fell": 1})
    assert not adaptive.adapts
    assert (adaptive.select(terrain) == old.select(terrain)).all()


def test_a_familiar_day_changes_nothing(policy):
    adaptive = AdaptivePolicy(policy)
    assert walk(adaptive, 200).count("trot") >= 197
    assert abs(adaptive.shift) < 0.3


@pytest.mark.parametrize("deviations", [-2, 1, 3])
def test_the_shift_is_estimated_in_deviations(policy, deviations):
    adaptive = AdaptivePolicy(policy)
    walk(adaptive, 100, lambda *_: {"more": deviations * NOISE})
    assert adaptive.shift == pytest.approx(deviations, abs=0.4)


def test_it_grows_careful_at_once_and_relaxes_when_the_shift_ends(policy):
    adaptive = AdaptivePolicy(policy)
    walk(adaptive, 100)
    assert walk(adaptive, 100, lambda *_: {"more": 4 * NOISE}, seed=2).count("trot") <= 3
    assert set(walk(adaptive, 50, seed=3)[15:]) == {"trot"}


def test_one_calm_segment_does_not_undo_two_near_falls(policy):
    adaptive = AdaptivePolicy(policy)
    walk(adaptive, 50)
    for tilt in (0.55, 0.55, 0.15):
        adaptive.update(MIXED, "crawl", {"tilt": tilt, "energy": ENERGY["crawl"]})
    assert adaptive.assess(np.array(MIXED)).fall_chances_high["crawl"] > 0.1


def test_what_one_gait_shows_carries_over(policy):
    adaptive, rng = AdaptivePolicy(policy), np.random.default_rng(0)
    for _ in range(5):
        adaptive.update(MIXED, "crawl", segment(rng, "crawl", more=4 * NOISE))
    assert (policy.select(MIXED), adaptive.select(MIXED)) == ("trot", "crawl")


def test_a_shift_on_one_class_leaves_the_other_alone(policy):
    adaptive = AdaptivePolicy(policy)
    walk(adaptive, 100, lambda _, rock: {"more": 5 * NOISE * rock})
    assert adaptive.select([SAND, ROCK]).tolist() == ["trot", "crawl"]
    assert adaptive.assess(np.array(ROCK)).shift > 3 + adaptive.assess(np.array(SAND)).shift


def test_a_gait_that_was_given_up_is_tried_again_only_within_the_fall_limit(policy):
    adaptive, rng, gaits = AdaptivePolicy(policy), np.random.default_rng(0), []
    for _ in range(2):
        adaptive.update(MIXED, "trot", {"tilt": 0.7})
    for _ in range(1500):
        found = adaptive.assess(np.array(MIXED))
        assert found.gait == "crawl" or found.fall_chances_high["trot"] <= 0.01
        adaptive.update(MIXED, found.gait, segment(rng, found.gait))
        gaits.append(found.gait)
    assert "trot" not in gaits[:100]
    assert gaits[-100:].count("trot") > 90


@pytest.mark.parametrize(
    "outcomes",
    [
        {"fell": 1},
        {"stuck": True, "tilt": 0.4},
        {"Energy": 2.5},
        {"energy": 6},
        {"tilt": -0.58},
        {"cost": 500},
    ],
)
def test_each_kind_of_evidence_counts_alone(policy, outcomes):
    adaptive = AdaptivePolicy(policy)
    for _ in range(3):
        assert adaptive.update(MIXED, "trot", outcomes)
    assert adaptive.select(MIXED) == "crawl"


@pytest.mark.parametrize(
    ("keys", "bad"),
    [(["cost"], {"cost": 20}), (["energy"], {"fell": 1}), (["energy", "fell"], {"fell": 1})],
)
def test_policies_without_tilt_adapt_too(keys, bad):
    adaptive, rng = AdaptivePolicy(trained(keys)), np.random.default_rng(0)
    for _ in range(20):
        energy = segment(rng, "trot")["energy"]
        adaptive.update(MIXED, "trot", {keys[0]: energy})
    assert adaptive.select(MIXED) == "trot"
    for _ in range(4):
        adaptive.update(MIXED, "trot", bad)
    assert (adaptive.select(MIXED), adaptive.shift) == ("crawl", 0)


def test_the_worst_case_covers_the_truth_and_closes_in_on_it(policy):
    adaptive, rng = AdaptivePolicy(policy), np.random.default_rng(0)
    chance, found = stats.norm.sf(2), []
    for _ in range(300):
        adaptive.update(MIXED, "trot", segment(rng, "trot", more=3 * NOISE))
        found.append(adaptive.assess(np.array(MIXED)))
    highs = np.array([each.fall_chances_high["trot"] for each in found])
    assert (highs[3:] > chance).mean() > 0.95
    assert highs[-1] < 3 * chance
    cost = 1 + policy.settings.limits["tilt"].penalty * chance
    assert cost < found[-1].worst_costs["trot"] < 2 * cost


def test_what_is_no_measurement_is_ignored(policy):
    adaptive, good = AdaptivePolicy(policy), {"energy": 1.0, "tilt": 0.4}
    nothing = [{}, None, 3, {"tilt": np.nan}, {"tilt": 35, "energy": np.inf}, {"fell": 7}]
    nothing += [{"tilt": "high", "energy": None, 4: 1}, {"tilt": [0.1, 0.2]}, {"energy": 10**400}]
    assert not any(adaptive.update(MIXED, "trot", outcomes) for outcomes in nothing)
    grounds = [[0, 0], [np.nan, 1], [-1, 2], [1], [SAND, ROCK], "sand", None]
    assert not any(adaptive.update(terrain, "trot", good) for terrain in grounds)
    assert not adaptive.update(MIXED, "gallop", good)
    assert adaptive.segments == 0


@pytest.mark.parametrize("glitch", [{"energy": 1e9}, {"energy": -5}, {"energy": 0}, {"tilt": 0}])
def test_one_glitch_is_soon_forgotten(policy, glitch):
    adaptive = AdaptivePolicy(policy)
    walk(adaptive, 30)
    adaptive.update(MIXED, "trot", glitch)
    assert set(walk(adaptive, 30, seed=2)) == {"trot"}


@pytest.mark.filterwarnings("error")
def test_wild_outcomes_leave_it_sound(policy):
    adaptive, rng = AdaptivePolicy(policy), np.random.default_rng(0)
    values = [0, 1, 0.3, 0.599, 3, -1e14, 1e14, 1e-300, np.nan]
    for _ in range(20):
        outcomes = dict(
            zip(("energy", "tilt", "fell", "stuck"), rng.choice(values, 4), strict=True)
        )
        terrain, gait = rng.dirichlet([0.2, 0.2]), rng.choice(policy.gaits)
        for _ in range(rng.choice([1, 40])):
            adaptive.update(terrain, gait, outcomes)
        found = adaptive.assess(np.array(MIXED))
        assert np.isfinite([*found.worst_costs.values(), found.shift]).all()
        assert all(0 <= high <= 1 for high in found.fall_chances_high.values())
    for gait in policy.gaits * 30:
        adaptive.update(MIXED, gait, segment(rng, gait))
    assert adaptive.select(MIXED) == "trot"


def test_forbid_still_binds(policy):
    forbidding = replace(policy.settings, forbid=("trot if rock > 0.505",))
    adaptive = AdaptivePolicy(replace(policy, settings=forbidding))
    walk(adaptive, 30, lambda *_: {"more": -2 * NOISE})
    assert adaptive.select([[0.496, 0.504], [0.494, 0.506]]).tolist() == ["trot", "crawl"]


def test_the_baseline_binds_wherever_training_found_no_cause_to_leave_it(tmp_path):
    (tmp_path / "rules.csv").write_text("gait\ncrawl\n")
    departing = trained(baseline=str(tmp_path / "rules.csv"))
    departures = departing.departures & (departing.space.points[:, :1] > 0.5)
    adaptive = AdaptivePolicy(replace(departing, departures=departures))
    walk(adaptive, 30, lambda *_: {"more": -2 * NOISE})
    assert adaptive.select([SAND, ROCK]).tolist() == ["trot", "crawl"]


def test_a_baseline_s_gait_is_left_once_feedback_shows_it_near_a_fall(tmp_path):
    (tmp_path / "rules.csv").write_text("gait\ntrot\n")
    policy = trained(baseline=str(tmp_path / "rules.csv"))
    adaptive = AdaptivePolicy(replace(policy, departures=0 * policy.departures > 0))
    for tilt, served in ((0.15, "trot"), (0.58, "crawl")):
        for _ in range(5):
            adaptive.update(SAND, "trot", {"tilt": tilt})
        assert adaptive.select(SAND) == served


def test_untried_ground_stays_untried():
    adaptive = AdaptivePolicy(trained(keep=lambda gait, rock: gait == "crawl" or rock < 0.3))
    walk(adaptive, 50, lambda *_: {"more": -2 * NOISE})
    assert adaptive.select([SAND, ROCK, [np.nan, 1]]).tolist() == ["trot", "crawl", "crawl"]


def test_context_is_taken_as_the_policy_takes_it():
    adaptive = AdaptivePolicy(trained(context={"speed": np.linspace(0.5, 1, 2000)}))
    usual = {"tilt": 0.4, "energy": 1}
    assert not adaptive.update(MIXED, "trot", usual)
    assert not adaptive.update(MIXED, "trot", usual | {"speed": 9})
    for _ in range(10):
        assert adaptive.update(MIXED, "trot", usual | {"speed": 0.7})
    assert adaptive.select([MIXED] * 2, context={"speed": [0.7, 9]}).tolist() == ["trot", "crawl"]
    for _ in range(3):
        assert adaptive.update(MIXED, "trot", {"tilt": 0.58}, context={"speed": 0.7})
    assert adaptive.select(MIXED, context={"speed": 0.7}) == "crawl"
    with pytest.raises(DroGaitError, match="speed"):
        adaptive.select(MIXED)


def test_it_comes_within_a_twentieth_of_the_oracle_in_a_fresh_world():
    results = dict(itertools.islice(trial(worlds.FRESH["riverbed"], seed=0), 4))
    assert all(result.costs[0] < 1.05 for result in results.values())
    assert results["+4σ"].costs[1] > 1.1


def test_it_needs_only_numpy(policy, tmp_path):
    policy.save(tmp_path / "policy.npz")
    code = """
import sys, dro_gait
adaptive = dro_gait.AdaptivePolicy(dro_gait.Policy.load(sys.argv[1]))
assert adaptive.update([1, 0], "trot", {"tilt": 0.4}) and adaptive.select([1, 0])
assert not {"torch", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code, tmp_path / "policy.npz"], check=True)
