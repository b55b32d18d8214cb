import json
from dataclasses import replace

import numpy as np
import pytest

from dro_gait import evaluate, train
from dro_gait.evaluation.comparison import Comparison
from dro_gait.files import EXAMPLE_LOG

GAITS = np.array(["crawl", "pace", "trot"])


def walks(rows=1500, runs=6, seed=0, gain=1.0, falls=lambda rough, gait: 0.0, gait=None):
    """Trot is cheapest on smooth ground and pace on rough, by `gain`. Falls give no warning."""
    rng = np.random.default_rng(seed)
    rough, drawn = rng.random(rows), rng.integers(3, size=rows)
    code = drawn if gait is None else gait(rough, drawn)
    saving = gain * np.choose(code, [0, 2 * rough - 0.6, 1.4 - 2 * rough])
    outcomes = {
        "energy": (3 - saving) * rng.lognormal(0, 0.1, rows),
        "tilt": rng.lognormal(-2.2, 0.15, rows),
        "fell": rng.random(rows) < falls(rough, GAITS[code]),
    }
    run = np.arange(rows) * runs // rows
    return {
        "terrain": np.c_[1 - rough, rough],
        "gait": GAITS[code],
        "outcomes": outcomes,
        "run": run,
    }


def judged(log, **settings):
    return evaluate(train(**log, settings=settings), **log)


def said(result):
    verdict = result.verdict
    return " ".join([verdict.headline, *verdict.reasons, *verdict.warnings])


def rows_of(log, rows):
    outcomes = {name: values[rows] for name, values in log["outcomes"].items()}
    return {key: log[key][rows] for key in ("terrain", "gait", "run")} | {"outcomes": outcomes}


def test_a_real_gain_gets_a_yes_with_the_true_difference_in_its_interval():
    result = judged(walks())
    assert (result.deploy, result.verdict.warnings) == (True, [])
    assert result.fall_chance < result.fall_chance_high < 0.01
    for fixed, truth in zip(result.fixed, (-0.9, -0.5, -0.5), strict=True):
        assert fixed.held_out_difference.low < truth < fixed.held_out_difference.high < 0


@pytest.mark.slow
def test_gaits_that_are_alike_get_no_yes_though_the_policy_has_seen_the_rows():
    assert not any(judged(walks(300, seed=seed, gain=0)).deploy for seed in range(6))


def test_the_upper_limit_covers_the_truth_on_thirty_rows():
    def falls(rough, gait):
        return np.where(gait == "crawl", 0.01, 0.08)

    for seed in range(6):
        policy = train(**(log := walks(30, 3, seed, falls=falls)))
        result, rough = evaluate(policy, **log), np.linspace(0, 1, 101)
        assert result.fall_chance_high > falls(rough, policy.select(np.c_[1 - rough, rough])).mean()
        assert not result.deploy


def test_a_gait_is_no_rival_on_ground_that_it_never_met():
    log = walks(gait=lambda rough, drawn: np.where((drawn == 2) & (rough > 0.2), 0, drawn))
    log["outcomes"]["energy"][log["gait"] == "trot"] = 1.0
    result = judged(log)
    assert result.fixed[2].nominal_cost < result.nominal_cost
    assert (result.best_fixed.name, result.verdict.rival) == ("pace", "pace")


def test_a_gait_is_no_rival_if_it_is_forbidden_on_some_of_the_logged_ground():
    result = judged(walks(), terrains=["smooth", "rough"], forbid=["pace: rough > 0.9"])
    assert [gait.is_rival for gait in result.fixed] == [True, False, True]
    assert (result.best_fixed.name, result.verdict.rival) == ("trot", "trot")


def test_a_policy_that_runs_one_gait_costs_what_that_gait_does():
    log = walks(gain=0.0)
    policy = train(**log)
    only_crawl = replace(policy, allowed=policy.allowed & (GAITS == "crawl"))
    result = evaluate(only_crawl, **log)
    assert result.seen_share == 1
    assert result.held_out_cost == result.fixed[0].held_out_cost


def test_no_difference_is_charged_more_optimism_than_the_policy_s_own_cost(monkeypatch):
    monkeypatch.setattr(Comparison, "_learner_optimism", lambda *_: 100.0)
    result = judged(walks(300))
    for fixed in result.fixed:
        apart = result.held_out_cost.estimate - fixed.held_out_cost.estimate
        assert fixed.held_out_difference.estimate <= apart + 1e-9


def test_runs_of_one_gait_are_named_as_confounding():
    result = judged(walks(3000, gait=lambda _, drawn: drawn * (np.arange(3000) < 1500)))
    assert not result.deploy
    assert "confounded with runs: 50%" in said(result)


@pytest.mark.parametrize("second_run", [0, 10])
def test_copies_count_once(second_run):
    once = walks(300)
    twice = rows_of(once, np.repeat(np.arange(300), 2))
    twice["run"][1::2] += second_run
    single, double = judged(once), judged(twice)
    assert double.copied_rows == 300
    assert double.held_out_cost == single.held_out_cost
    assert "300 rows are copies" in said(double)


def test_real_ties_stay():
    log = walks(600)
    log["terrain"] = log["terrain"].round()
    log["outcomes"] = {"energy": log["outcomes"]["energy"].round(1), "tilt": np.full(600, 0.1)}
    assert judged(log).copied_rows == 0


def test_one_long_run_and_some_short_ones_give_no_interval():
    log = walks(600)
    log["run"] = np.r_[np.zeros(588, int), 1 + np.arange(12) // 3]
    result = judged(log)
    assert (result.deploy, result.held_out_cost) == (False, None)
    assert "too few runs" in result.verdict.headline


def test_a_tiny_propensity_leaves_the_estimate_among_the_costs():
    log, propensity = walks(), np.full(1500, 1 / 3)
    propensity[log["outcomes"]["energy"].argmin()] = 1e-9
    result = evaluate(train(**log), **log, propensity=propensity)
    assert result.doubly_robust_cost == pytest.approx(2.1, rel=0.05)


def test_a_safe_gait_that_falls_is_named():
    result = judged(walks(falls=lambda rough, gait: 0.25 * rough * (gait == "crawl")))
    assert "The safe gait, crawl, is not safe" in said(result)


def test_the_named_policy_is_scored_when_the_log_has_grown():
    log = walks()
    crawled = train(**rows_of(log, np.flatnonzero(log["gait"] == "crawl")[:100]))
    result = evaluate(crawled, **log)
    assert result.seen_share == pytest.approx(100 / 1500, rel=0.1)
    assert result.fixed[0].held_out_difference.estimate == 0
    assert result.verdict.headline.startswith("No: it is dearer")


def test_the_walking_that_is_asked_for_is_about_enough():
    short = judged(walks(150, 5, gain=0.5))
    assert (short.verdict.answer, short.deploy) == ("unsure", False)
    rows = 150 + round(short.verdict.more_km * 1000 / 1.6)
    assert 300 < rows < 30_000
    assert judged(walks(max(rows, 1500), 10, gain=0.5)).deploy


def test_train_evaluate_and_report_give_one_verdict(run):
    summary = run("train", EXAMPLE_LOG, "-o", "p.npz")[1]
    result = json.loads(run("evaluate", "p.npz", EXAMPLE_LOG, "--json")[1])
    assert result["deploy"] == (result["verdict"]["answer"] == "yes")
    for sentence in (result["verdict"]["headline"], *result["verdict"]["reasons"]):
        assert sentence in " ".join(summary.split())
    assert result["verdict"]["headline"] in run("report", "p.npz", EXAMPLE_LOG, "-o", "r.html")[1]


def test_a_policy_that_falls_too_often_gets_a_no_and_no_call_for_more_walking():
    verdict = judged(walks(gain=0, falls=lambda rough, gait: 0.1)).verdict
    assert (verdict.headline, verdict.more_km) == ("No: it falls too often.", None)


def test_rules_are_not_their_own_rival(run, tmp_path):
    (tmp_path / "rules.csv").write_text("rock,gait\n>25%,crawl\n,high_step\n")
    options = "--rules", "rules.csv", "--json"
    assert json.loads(run("evaluate", "rules.csv", EXAMPLE_LOG, *options)[1])["rules"] is None
