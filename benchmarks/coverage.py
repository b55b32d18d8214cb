"""How often the reported worst case covers the true cost, under shifts that reach the radii."""

from dataclasses import replace

import numpy as np

from benchmarks import worlds
from benchmarks.markdown import print_table
from benchmarks.world import PENALTY, World
from dro_gait import Policy, evaluate, train

SEEDS = range(200, 210)
SHIFTS = 10


def shifted_terrain(terrain: np.ndarray, goal: np.ndarray, radius: float) -> np.ndarray:
    """Moved toward `goal` by a root mean square distance of `radius`."""
    way = goal - terrain
    return terrain + way * min(1, radius / np.sqrt((way**2).sum(1).mean()))


def true_costs(world: World, policy: Policy, rng: np.random.Generator):
    """Terrain turns toward a random class, and energy and tilt rise, using all of both budgets."""
    fresh = replace(world, runs=500).walk(int(rng.integers(2**31)), 20_000).terrain
    radii = policy.settings.outcome_radius
    for angle in rng.uniform(0, np.pi / 2, SHIFTS):
        goal = rng.permutation(np.eye(len(world.mix)))[0]
        terrain = shifted_terrain(fresh, goal, policy.settings.terrain_radius)
        costs = world.cost(terrain, radii["tilt"] * np.sin(angle)) + radii["energy"] * np.cos(angle)
        gait = np.searchsorted(world.gaits, policy.select(terrain))
        yield costs[np.arange(len(gait)), gait].mean()


def margins(world: World) -> np.ndarray:
    """How far the reported worst case lies above the truth, in each trial."""
    found = []
    for seed in SEEDS:
        walks = world.walk(seed)
        data = walks.terrain, walks.gait, walks.outcomes
        policy = train(*data, run=walks.run, settings={"outcomes.tilt.penalty": PENALTY})
        bound = evaluate(policy, *data).worst_case_cost
        found += [
            bound / cost - 1 for cost in true_costs(world, policy, np.random.default_rng(seed))
        ]
    return np.array(found)


def main() -> None:
    results = ((name, margins(world)) for name, world in (worlds.TUNING | worlds.FRESH).items())
    print_table(
        ["World", "Covered", "Least margin", "Median margin"],
        (
            [name, f"{(m >= 0).sum()} of {len(m)}", f"{m.min():+.1%}", f"{np.median(m):+.1%}"]
            for name, m in results
        ),
    )


if __name__ == "__main__":
    main()
