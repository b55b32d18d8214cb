import numpy as np
import pytest

from examples import corrupted_regression as regression
from examples import stroke_trial


def test_outliers_ruin_standard_dro_and_neither_robust_method():
    samples, truth = regression.corrupted(80, 10, seed=1)
    risks = {
        name: regression.excess_risk(method(samples), truth)
        for name, method in regression.METHODS.items()
    }
    assert risks["Unbalanced"] < 0.06
    assert risks["OR-WDRO"] < 0.2
    assert risks["Standard DRO"] > 0.5


def test_excess_risk_is_the_mean_loss_on_clean_data():
    rng = np.random.default_rng(0)
    theta, truth = rng.standard_normal((2, 5))
    mean = abs(rng.standard_normal((100_000, 5)) @ (theta - truth)).mean()
    assert regression.excess_risk(theta, truth) == pytest.approx(mean, rel=0.01)


def test_a_trial_in_which_only_the_untreated_die(tmp_path):
    # The third patient had aspirin alone, and is in neither arm.
    patients = "65,M,F,Y,M,0,0,0\n65,M,F,N,N,0,0,1\n65,M,F,Y,N,1,1,1\n"
    text = "".join(patients.replace("M,F", f"M,{level}") for level in "FDU") * 400
    (tmp_path / "ist.csv").write_text("AGE,SEX,RCONSC,RXASP,RXHEP,STRK14,PE14,ID14\n" + text)
    training, test = stroke_trial.read(tmp_path / "ist.csv", np.random.default_rng(0))
    assert training.counts.sum() / test.counts.sum() == pytest.approx(0.5, abs=0.06)
    assert training.random_policy_cost() == pytest.approx(1.5)
    # A budget of 0.1 buys a tenth of a death.
    assert stroke_trial.robust_value(training, "wasserstein", 0.1, learn=True) == pytest.approx(0.3)
