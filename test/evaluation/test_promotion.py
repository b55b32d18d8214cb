import numpy as np

from dro_gait import train
from dro_gait.evaluation.promotion import judge
from logs import problem_of, two_gaits


def test_a_candidate_is_judged_on_the_newest_runs_without_having_seen_them(tmp_path):
    (terrain, gait, outcomes), run = two_gaits(), np.arange(2000) // 500
    served = tmp_path / "served.npz"
    assert judge(problem_of(terrain, gait, outcomes, run), served)[0]
    assert "only one run" in judge(problem_of(terrain, gait, outcomes), served)[1]

    # Trot has grown dear in the newest run, where the served policy's crawl does better.
    dear = outcomes | {"energy": outcomes["energy"] + (gait == "trot") * (run == 3)}
    crawling = np.full(2000, "crawl")
    train(terrain, crawling, outcomes, settings={"terrains": ["b", "a"]}).save(served)
    assert judge(problem_of(terrain, gait, outcomes, run), served)[0]
    assert not judge(problem_of(terrain, gait, dear, run), served)[0]
