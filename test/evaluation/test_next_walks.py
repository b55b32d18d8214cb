import numpy as np

from dro_gait.evaluation.next_walks import next_walks
from logs import problem_of, two_gaits

RADII = {"terrain_radius": 0.05, "outcome_radius": {"energy": 0.02, "tilt": 0.01}}


def test_the_advice_lowers_the_worst_case_more_than_any_other_walks_would():
    terrain, gait, outcomes = two_gaits(lambda rough: 0.1, rows=6000)
    rough = terrain[:, 1]
    logged = (np.arange(6000) < 2000) & ((gait == "crawl") | (rough < 0.3))

    def with_rows(more):
        kept = logged | more
        columns = terrain[kept], gait[kept], {name: v[kept] for name, v in outcomes.items()}
        return problem_of(*columns, **RADII)

    def gain(name, near):
        more = ~logged & (gait == name) & (abs(rough - near) < 0.05)
        after = with_rows(more & (more.cumsum() <= 40))
        return before.support.weights @ (least(before) - least(after))

    def least(problem):
        return np.where(problem.model.allowed, problem.worst, np.inf).min(1)

    before = with_rows(False)
    output = next(next_walks(before))
    assert (output.gait, output.observation[1] > 0.6) == ("trot", True)
    advised = gain("trot", output.observation[1])
    assert advised > max(gain("trot", 0.1), gain("crawl", 0.1), gain("crawl", 0.8), 0) + 0.05
    assert 0.3 < output.gain / advised < 2


def test_nobody_is_sent_to_walk_a_gait_where_it_falls():
    problem = problem_of(*two_gaits(lambda rough: 0.15 + 0.9 * rough, rows=200))
    trots = [walk.observation[1] for walk in next_walks(problem, 10) if walk.gait == "trot"]
    assert trots
    assert max(trots) < 0.5
