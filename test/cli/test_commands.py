import csv
import json
import subprocess
import sys

import pytest

from benchmarks.world import random_world
from dro_gait import Policy
from dro_gait.files import EXAMPLE_LOG


def test_train_needs_no_settings_and_evaluate_agrees_with_it(run, example):
    status, summary, _ = run("train", EXAMPLE_LOG, "-o", "policy.npz")
    assert status == 0
    for words in ("Nominal cost", "Gap to tabular optimum", "Falls per km", "Best fixed gait"):
        assert words in summary
    result = json.loads(run("evaluate", "policy.npz", EXAMPLE_LOG, "--json")[1])
    assert f"{result['worst_case_cost']:#.4g}" in summary
    assert result["nominal_cost"] < result["worst_case_cost"]
    assert result["gap"] < 0.01
    assert result["worst_case_cost"] < 1.01 * result["best_fixed"]["worst_case_cost"]
    # The bundled policy is what `make example` makes today.
    assert Policy.load("policy.npz").worst_costs == pytest.approx(example.worst_costs, rel=1e-3)


def test_evaluate_names_its_estimates_and_scores_rules(run, tmp_path):
    (tmp_path / "rules.csv").write_text("mud,gait\n>30%,crawl\n,trot\n")
    status, summary, _ = run("evaluate", "example", EXAMPLE_LOG, "--rules", "rules.csv")
    assert status == 0
    for words in ("Direct", "Doubly robust", "Rules", "Always trot", "held-out", "Non-robust"):
        assert words in summary


def test_train_shows_where_radii_came_from_and_what_it_screened(run, tmp_path):
    walks = random_world(4, 2, 0).walk(0, 300)
    walks.outcomes["energy"][6] *= 100
    (tmp_path / "site.csv").write_text("Mud,Rock,Sand,Gravel\n" + "80,20,0,0\n" * 9)
    options = "--site", "site.csv", "--outcome-radius", "tilt=0.03", "--method", "unbalanced"
    summary = run("train", walks.save(tmp_path / "walks.csv"), "-o", "p.npz", *options)[1]
    for words in ("by unbalanced", "(to the site)", "tilt 0.03 rad (as set)", "segments: 7\n"):
        assert words in summary


def test_options_override_the_config_file(run, tmp_path):
    table = random_world(2, 2, 0).walk(0, 300).save(tmp_path / "walks.csv")
    (tmp_path / "robot.yaml").write_text("terrains: [class_1, class_2]\nseed: 3\nmass: 30")
    assert run("train", table, "-o", "p.npz", "--config", "robot.yaml", "--seed", 4)[0] == 0
    settings = Policy.load("p.npz").settings
    assert (settings.seed, settings.mass) == (4, 30)


def test_select_prints_a_gait_for_each_row_and_no_formula(run, rule, tmp_path):
    rule("=1+1").save("p.npz")
    (tmp_path / "t.csv").write_text("rock;mud;gravel;sand\n0;0;10;90\n0;100;0;0\n0;0;0;0\n")
    rows = csv.DictReader(run("select", "p.npz", "t.csv")[1].splitlines())
    assert [row["gait"] for row in rows] == ["'=1+1", "crawl", "crawl"]


def test_select_writes_utf8_whatever_the_locale(rule, tmp_path, monkeypatch):
    rule("trøt").save(tmp_path / "p.npz")
    (tmp_path / "t.csv").write_text("rock,mud,gravel,sand\n0,0,0,1\n")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    command = [sys.executable, "-m", "dro_gait", "select", tmp_path / "p.npz", tmp_path / "t.csv"]
    assert subprocess.check_output(command).decode().endswith(",trøt\n")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["train", "absent.csv", "-o", "p.npz"], "absent.csv: No such file"),
        (["train", "absent.db", "-o", "p.npz"], "no dataset at"),
        (["train", EXAMPLE_LOG, "-o", "walks.csv"], "ends in .npz"),
        (["train", EXAMPLE_LOG, "-o", "p.npz", "--terrain-radius", "-1"], "0 or more"),
        (["evaluate", __file__, EXAMPLE_LOG], "not a policy"),
        (["evaluate", EXAMPLE_LOG, EXAMPLE_LOG], "the limit is 1,000"),
    ],
)
def test_a_mistake_gives_one_line_and_writes_nothing(run, tmp_path, arguments, complaint):
    status, out, error = run(*arguments)
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert complaint in error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", [["--help"], ["select", "example", EXAMPLE_LOG]])
def test_light_commands_never_import_torch(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "dro_gait", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "dro_gait.cli" in imports
    assert "torch" not in imports
