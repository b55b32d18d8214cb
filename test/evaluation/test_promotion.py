import numpy as np

from dro_gait import train
from dro_gait.evaluation.comparison import Comparison
from dro_gait.evaluation.promotion import judge_promotion
from logs import problem_of, two_gaits

RUN = np.arange(2000) // 250


def judged(candidate, incumbent, data, run=RUN):
    return judge_promotion(Comparison(candidate, problem_of(*data, run, hold_out=True)), incumbent)


def test_a_candidate_is_refused_only_if_it_is_shown_to_be_worse():
    data = terrain, gait, outcomes = two_gaits()
    trotting = train(*data, settings={"terrains": ["a", "b"]})
    crawling = train(terrain, np.full(2000, "crawl"), outcomes, settings={"terrains": ["b", "a"]})
    assert judged(trotting, crawling, data)[:2] == (False, True)
    assert judged(trotting, None, data)[:2] == (False, True)
    assert judged(trotting, trotting, data)[:2] == (False, True)

    # Trot has since grown dear, and the served policy's crawl does better.
    dear = terrain, gait, outcomes | {"energy": outcomes["energy"] + (gait == "trot")}
    assert judged(trotting, crawling, dear)[:2] == (True, False)
    refused, automatic, reason = judged(trotting, crawling, dear, run=None)
    assert (refused, automatic) == (False, False)
    assert "too few runs" in reason
