import numpy as np
import pytest

from benchmarks.world import random_world
from dro_gait.evaluation.next_walks import next_walks
from dro_gait.training.problem import cheapest
from logs import columns, problem_of, two_gaits

RADII = {"terrain_radius": 0.05, "outcome_radius": {"energy": 0.02, "tilt": 0.01}}


def test_following_the_advice_saves_more_than_other_walks_would():
    terrain, gait, outcomes = two_gaits(rows=12000)
    rough = terrain[:, 1]
    logged = (np.arange(12000) < 4000) & ((gait == "crawl") | (rough < 0.3))

    def with_rows(more):
        kept = logged | more
        rows = terrain[kept], gait[kept], {name: v[kept] for name, v in outcomes.items()}
        return problem_of(*rows, **RADII)

    def true_cost(problem):
        choice = cheapest(problem.worst_costs(), problem.outlook.allowed).numpy()
        return before.support.weights @ np.array([1.5, 1.0])[choice]

    def saving(name, near):
        more = ~logged & (gait == name) & (abs(rough - near) < 0.05)
        return true_cost(before) - true_cost(with_rows(more & (more.cumsum() <= 100)))

    before = with_rows(False)
    walk, *later = next_walks(before)
    assert all(abs(other.observation[1] - walk.observation[1]) > 0.2 for other in later)
    assert (walk.gait, walk.observation[1] > 0.3) == ("trot", True)
    others = saving("trot", 0.1), saving("crawl", 0.1), saving("crawl", 0.8), 0
    assert saving("trot", walk.observation[1]) > max(others) + 0.02


@pytest.mark.parametrize("rows", [400, 1000])
def test_no_proposed_walk_is_truly_over_the_limit(rows):
    proposed = 0
    for seed in range(4):
        world = random_world(4, 4, seed)
        for walk in next_walks(problem_of(*columns(world.walk(seed, rows))), 10):
            truth = world.fall_chance(walk.observation[None])[0, world.gaits.index(walk.gait)]
            assert max(truth, walk.fall_chance) <= 0.01
            assert truth <= walk.fall_chance_high
            proposed += 1
    assert proposed >= 2


def test_nobody_is_sent_where_a_gait_is_forbidden():
    terrain, gait, outcomes = two_gaits(rows=4000)
    kept = (gait == "crawl") | (terrain[:, 1] < 0.3)
    rows = terrain[kept], gait[kept], {name: values[kept] for name, values in outcomes.items()}

    def farthest(**settings):
        walks = next_walks(problem_of(*rows, **settings), 10)
        return max((walk.observation[1] for walk in walks if walk.gait == "trot"), default=0)

    assert farthest(forbid=["trot if b > 20%"]) <= 0.2 < farthest()
