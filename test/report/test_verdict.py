from dataclasses import replace

import pytest

from dro_gait import evaluate, train
from dro_gait.evaluation.intervals import Interval
from dro_gait.report.verdict import judge
from logs import two_gaits


@pytest.fixture(scope="module")
def evaluation():
    data = two_gaits(lambda rough: 0.15 + 0.6 * rough)
    return evaluate(train(*data), *data, run=[row % 2 for row in range(len(data[1]))])


def test_a_real_gain_is_a_yes(evaluation):
    assert judge(evaluation, 0.01)[:2] == ("yes", "Yes: it is cheaper than always using crawl.")


@pytest.mark.parametrize(
    ("difference", "worst", "fall", "words"),
    [
        ((-0.2, -0.1), 1.0, 0.05, "falls too often"),
        ((-0.2, -0.1), 1.1, 0.0, "worst case is higher"),
        ((-0.2, 0.1), 1.0, 0.0, "No: the data shows no gain"),
        ((-0.2, 0.1), 0.9, 0.0, "Only as insurance: the data shows no gain"),
        ((0.1, 0.2), 1.0, 0.0, "No: it is dearer"),
    ],
)
def test_anything_less_is_no_yes(evaluation, difference, worst, fall, words):
    interval = Interval(sum(difference) / 2, *difference)
    fixed = [replace(gait, held_out_difference=interval) for gait in evaluation.fixed]
    worst *= evaluation.best_fixed.worst_case_cost
    verdict = judge(replace(evaluation, fixed=fixed, worst_case_cost=worst, fall_chance=fall), 0.01)
    assert words in verdict.headline
    assert verdict.tone != "yes"
