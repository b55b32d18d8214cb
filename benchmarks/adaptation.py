"""Cost and falls with adaptation and without, under shifts that the terrain does not show.

Figures are for the days and the worlds that no default was chosen on, unless `--tuning` is given.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import stats

from benchmarks import worlds
from benchmarks.markdown import print_table
from benchmarks.paired import OUTCOMES, SAFE_GAITS, TABLES, Paired
from benchmarks.world import PENALTY, TILT_LIMIT, World, random_world
from dro_gait import AdaptivePolicy, Policy, train

ROWS, SEGMENTS, KILOMETRE = 1000, 200, 1000 / 1.6
LOGS, LOGS_FOR_EACH_WORLD = 40, 10
_RESAMPLES = 2000


def deploy(policy: Policy, terrain: np.ndarray, outcomes: dict) -> tuple[np.ndarray, np.ndarray]:
    """Each segment's gait, by index, and the upper limit that was stated on its chance of a fall.

    `outcomes` are (segments, gaits), and the policy sees only those of the gait that it chose.
    """
    adaptive, choice, limits = AdaptivePolicy(policy), [], []
    for row, ground in enumerate(terrain / terrain.sum(1, keepdims=True)):
        gait, found = adaptive.select(ground), adaptive.segments and adaptive.assess(ground)
        choice.append(column := policy.gaits.index(gait))
        trained = policy.fall_chances_high[policy.space.locate(ground), column]
        limits.append(found.fall_chances_high[gait] if found else trained)
        adaptive.update(ground, gait, {name: each[row, column] for name, each in outcomes.items()})
    return np.array(choice), np.array(limits)


def fixed(policy: Policy, terrain: np.ndarray) -> np.ndarray:
    return np.searchsorted(policy.gaits, policy.select(terrain))


def paired_cell(table: Paired, choices: np.ndarray) -> str:
    """The cost of (logs, courses) choices over the best fixed gait's, and the falls in a km.

    The interval redraws both logs and courses, since a few falls decide much of a table's mean.
    """
    generator, courses = np.random.default_rng(0), np.arange(choices.shape[1])
    costs, best = table.costs[courses, choices], table.costs[:, table.costs.mean(0).argmin()]
    logs, drawn = (generator.multinomial(n, np.ones(n) / n, _RESAMPLES) / n for n in costs.shape)
    low, high = np.quantile((logs @ costs * drawn).sum(1) / (drawn @ best), [0.025, 0.975])
    falls = KILOMETRE * table.failed[courses, choices].mean()
    return f"{costs.mean() / best.mean():.2f} [{low:.2f}, {high:.2f}] ({falls:.1f})"


def robot(name: str, logs: int, tuning: bool) -> None:
    """Trains on the first half of the familiar days. Each policy then walks every course once."""
    days, policies = Paired.load(name).halves()[0], []
    rows = min(ROWS, len(days.walks))
    for seed in range(logs):
        generator = np.random.default_rng([rows, seed])
        log = days.sample(rows, generator).random_log(generator)
        policies.append(train(**log, settings={"safe_gait": SAFE_GAITS[name]}))

    def line(shift: str) -> list[str]:
        table = Paired.load(name, shift).halves()[not tuning]
        terrain, courses, adapted, stated = table.terrain, len(table.walks), [], []
        for seed, policy in enumerate(policies):
            order, choice = np.random.default_rng(seed).permutation(courses), np.zeros(courses, int)
            for part in np.split(order, range(SEGMENTS, courses, SEGMENTS)):
                outcomes = {key: table.walks[key][part] for key in OUTCOMES}
                choice[part], limits = deploy(policy, terrain[part], outcomes)
                stated.extend(limits)
            adapted.append(choice)
        best, off = table.costs.mean(0).argmin(), [fixed(policy, terrain) for policy in policies]
        return [
            f"{shift}, {courses:,} courses",
            *(paired_cell(table, np.array(choices)) for choices in (adapted, off)),
            f"`{table.gaits[best]}` ({KILOMETRE * table.failed[:, best].mean():.1f})",
            f"{KILOMETRE * np.mean(stated):.1f}",
        ]

    shifts = sorted(path.name.split(".")[0] for path in (TABLES / name).glob("*.csv.gz"))
    header = [
        f"{name}, {rows:,} rows",
        "Adapting",
        "Adaptation off",
        "Best fixed gait",
        "Stated limit",
    ]
    print_table(header, map(line, shifts))


@dataclass(frozen=True)
class Shift:
    """Each number broadcasts to (segments, gaits)."""

    tilt: np.ndarray | float = 0.0
    """In deviations of the tilt's noise."""
    tails: float | None = None
    energy: np.ndarray | float = 1.0
    stuck: np.ndarray | float = 0.0


def shifts_of(world: World, terrain: np.ndarray) -> dict[str, Shift]:
    """The first six were used in choosing the defaults, on other worlds. The rest were not."""
    elapsed, mud = np.linspace(0, 1, len(terrain))[:, None], terrain[:, 2:3]
    fastest = np.arange(len(world.gaits)) == 1
    return {
        "None": Shift(),
        "Tilt +2σ": Shift(2.0),
        "+2σ from midway": Shift(2.0 * (elapsed >= 0.5)),
        "+4σ": Shift(4.0),
        "+4σ in the fastest gait": Shift(4.0 * fastest),
        "The fastest gait is stuck in 10%": Shift(stuck=0.1 * fastest),
        "+6σ on mud": Shift(6 * mud),
        "Tilt × 1.4": Shift(0.4 * world.tilt(terrain) / world.tilt_noise),
        "Rising to +4σ": Shift(4 * elapsed),
        "+4σ that ends midway": Shift(4.0 * (elapsed < 0.5)),
        "−2σ": Shift(-2.0),
        "Heavy tails: Student's, 2 degrees": Shift(tails=2),
        "Energy × 1.3": Shift(energy=1.3),
        "Energy × 1.6 in the fastest gait": Shift(energy=1 + 0.6 * fastest),
    }


class Result(NamedTuple):
    costs: np.ndarray
    """The true cost over the oracle's: adapting, and then with adaptation off."""
    falls: np.ndarray
    held: float
    """The share of segments in which the stated upper limit on a fall was true."""


def trial(world: World, seed: int) -> Iterator[tuple[str, Result]]:
    walks, generator = world.walk(seed, ROWS), np.random.default_rng([1, seed])
    settings = {"outcomes.tilt.penalty": PENALTY}
    policy = train(walks.terrain, walks.gait, walks.outcomes, run=walks.run, settings=settings)
    terrain, rows = generator.dirichlet(world.mix, SEGMENTS), np.arange(SEGMENTS)
    wobble, effort, luck = generator.random((3, SEGMENTS, 1))
    for name, shift in shifts_of(world, terrain).items():
        there = replace(world, tilt_tails=shift.tails or world.tilt_tails)
        more, energy = shift.tilt * world.tilt_noise, world.energy(terrain) * shift.energy
        noise = world.tilt_noise * stats.t.ppf(wobble, min(there.tilt_tails, 1e9))
        spread = world.energy_noise
        outcomes = {
            "energy": energy * np.exp(spread * stats.norm.ppf(effort) - spread**2 / 2),
            "tilt": (world.tilt(terrain) + more + noise).clip(0, 3),
            "stuck": np.broadcast_to(luck < shift.stuck, energy.shape),
        }
        outcomes["fell"] = outcomes["tilt"] >= TILT_LIMIT
        fails = 1 - (1 - there.fall_chance(terrain, more)) * (1 - shift.stuck)
        costs, (choice, limits) = energy + PENALTY * fails, deploy(policy, terrain, outcomes)
        ran = rows, np.array([choice, fixed(policy, terrain)])
        ratios = costs[ran].mean(1) / costs.min(1).mean()
        yield name, Result(ratios, KILOMETRE * fails[ran].mean(1), np.mean(fails[ran][0] <= limits))


def synthetic(logs: int, tuning: bool) -> None:
    def cells(results: list[Result]) -> list[str]:
        costs, falls, held = map(np.array, zip(*results, strict=True))
        margins = stats.t.ppf(0.975, len(costs) - 1) * stats.sem(costs)
        both = map("{:.3f} ± {:.3f} ({:.1f})".format, costs.mean(0), margins, falls.mean(0))
        return [*both, f"{held.mean():.0%}"]

    for name, world in (worlds.TUNING if tuning else worlds.FRESH).items():
        trials = [dict(trial(world, seed)) for seed in range(100, 100 + logs)]
        lines = ([shift, *cells([each[shift] for each in trials])] for shift in trials[0])
        print_table([name, "Adapting", "Adaptation off", "Limit held"], lines)


def speed() -> None:
    """Median processor times. The decisions follow an update, and so at first nothing is cached."""

    def line(classes: int, gaits: int) -> list[str]:
        walks = random_world(classes, gaits, 0).walk(0, 200 * gaits)
        policy = train(walks.terrain, walks.gait, walks.outcomes, run=walks.run)
        adaptive, seconds = AdaptivePolicy(policy), []
        for row, (ground, gait) in enumerate(zip(walks.terrain[:300], walks.gait, strict=False)):
            outcomes, start = {k: v[row] for k, v in walks.outcomes.items()}, time.process_time()
            adaptive.update(ground, gait, outcomes)
            times, others = [start, time.process_time()], walks.terrain[row : row + 10]
            for choose in (adaptive.select, adaptive.select, policy.select):
                for other in others:
                    choose(other)
                times.append(time.process_time())
            seconds.append(np.diff(times))
        update, *decisions = np.median(seconds, 0)
        return [
            f"{classes}, {gaits}",
            f"{1e3 * update:.1f} ms",
            *(f"{1e5 * s:.0f} µs" for s in decisions),
        ]

    header = [
        "Classes, gaits",
        "`update`",
        "`select`",
        "On the same ground again",
        "`Policy.select`",
    ]
    print_table(header, (line(*size) for size in ((4, 5), (12, 32))))


def main() -> None:
    parts = [*SAFE_GAITS, "synthetic", "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument(
        "--logs", type=int, help=f"default: {LOGS}, or {LOGS_FOR_EACH_WORLD} a world"
    )
    parser.add_argument("--tuning", action="store_true")
    options = parser.parse_args()
    for part in options.only or parts:
        if part in SAFE_GAITS:
            robot(part, options.logs or LOGS, options.tuning)
        elif part == "synthetic":
            synthetic(options.logs or LOGS_FOR_EACH_WORLD, options.tuning)
        else:
            speed()


if __name__ == "__main__":
    main()
