"""True cost and falls of each method with a fall priced at 20, as logged and under shift."""

from dataclasses import replace

import numpy as np

from benchmarks import worlds
from benchmarks.markdown import print_table
from benchmarks.world import PENALTY, World
from dro_gait import Policy, train

SEEDS = range(100, 105)
METHODS = {name: {"method": name} for name in ("wasserstein", "unbalanced", "kl", "erm")}
METHODS["erm, limit 0.5"] = {"method": "erm", "outcomes.tilt.limit": 0.5}
TILTS = (0, 1, 2, 3)
"""More tilt, in units of its noise, on the reversed terrain mix."""
AS_LOGGED, TARGET = 0, 1 + TILTS.index(2)


def trained(world: World, seed: int, method: str = "wasserstein", glitches: float = 0.0) -> Policy:
    walks = world.walk(seed)
    hit = np.random.default_rng(seed + 1000).random(len(walks.run)) < glitches
    outcomes = walks.outcomes | {"energy": walks.outcomes["energy"] * np.where(hit, 100, 1)}
    settings = {"outcomes.tilt.penalty": PENALTY} | METHODS[method]
    return train(walks.terrain, walks.gait, outcomes, run=walks.run, settings=settings)


class Trial:
    """The truth of one world, on fresh terrain as logged and under each shift."""

    def __init__(self, world: World) -> None:
        self._gaits = world.gaits
        familiar, reverse = (
            replace(world, mix=mix, runs=500).walk(0, 50_000).terrain
            for mix in (world.mix, world.mix[::-1])
        )
        self._shifts = [
            (terrain, world.cost(terrain, more), world.fall_chance(terrain, more))
            for terrain, more in [(familiar, 0), *((reverse, n * world.tilt_noise) for n in TILTS)]
        ]

    def of(self, choose) -> np.ndarray:
        """(shifts, 2): the cost and the chance of a fall. `choose` sees terrain and true costs."""
        results = []
        for terrain, cost, fall in self._shifts:
            ran = np.arange(len(terrain)), choose(terrain, cost)
            results.append((cost[ran].mean(), fall[ran].mean()))
        return np.array(results)

    def of_policies(self, policies) -> np.ndarray:
        def served(policy):
            return lambda terrain, _: np.searchsorted(self._gaits, policy.select(terrain))

        return np.mean([self.of(served(policy)) for policy in policies], axis=0)


def compare(world: World) -> dict[str, np.ndarray]:
    trial = Trial(world)
    results = {m: trial.of_policies(trained(world, seed, m) for seed in SEEDS) for m in METHODS}
    return results | {
        "best fixed gait": trial.of(lambda _, cost: cost.mean(0).argmin()),
        "oracle": trial.of(lambda _, cost: cost.argmin(1)),
        "glitched": trial.of_policies(trained(world, seed, glitches=0.05) for seed in SEEDS),
    }


def targets(results: dict[str, np.ndarray]) -> list[str]:
    ours, oracle = results["wasserstein"], results["oracle"]
    return [
        *(f"{ours[shift, 0] / oracle[shift, 0] - 1:+.1%}" for shift in (AS_LOGGED, TARGET)),
        *(f"{results[other][TARGET, 1] / ours[TARGET, 1]:,.0f}" for other in ("erm", "kl")),
        f"{results['glitched'][AS_LOGGED, 0] / ours[AS_LOGGED, 0] - 1:+.2%}",
    ]


def main() -> None:
    results = {name: compare(world) for name, world in (worlds.TUNING | worlds.FRESH).items()}
    print_table(
        [
            "World",
            "Over oracle, as logged",
            "Over oracle, shifted",
            "Times fewer falls than `erm`",
            "Than `kl`",
            "Glitches",
        ],
        [[name, *targets(result)] for name, result in results.items()],
    )
    sweep = []
    for method in (*METHODS, "best fixed gait", "oracle"):
        excess = np.mean([r[method][:, 0] / r["oracle"][:, 0] - 1 for r in results.values()], 0)
        falls = np.mean([r[method][:, 1] for r in results.values()], 0)
        sweep.append([method, *map("{:+.1%}, {:.3%}".format, excess, falls)])
    print_table(["Method", "As logged", *(f"Reversed, +{n}" for n in TILTS)], sweep)


if __name__ == "__main__":
    main()
