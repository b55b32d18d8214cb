"""Policies and verdicts against the truth, on tables in which every gait walked every course.

Figures are for the days that no default was chosen on. `--tuning` scores the others.
"""

import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.markdown import print_table
from benchmarks.paired import SAFE_GAITS, Paired
from dro_gait import Policy, Settings, evaluate, train
from dro_gait.evaluation.intervals import over_runs
from dro_gait.files import EXAMPLE_RULES
from dro_gait.serving.selector import Selector
from dro_gait.storage.log import Labels, checked_log
from dro_gait.storage.tables.rules import read_rules
from dro_gait.training.learning import exploration_guide
from dro_gait.training.problem import formulate

LOGS = 40
_SEGMENT_SECONDS = 2.0
METHODS = {
    "Default": {},
    "`erm`": {"method": "erm"},
    "`erm`, tilt limit 0.5": {"method": "erm", "outcomes.tilt.limit": 0.5},
    "`kl`": {"method": "kl"},
}
GOOD_RULES = {"go2": "rock,gait\n>10%,lab_trot\n,him_trot\n", "gazebo": EXAMPLE_RULES.read_text()}
"""The Go2's were chosen in hindsight, and so are as good as two lines can be."""
POOR_RULES = {"go2": "gait\nhim_run\n", "gazebo": "gait\ntrot\n"}
SHIFTS = {"go2": ("rough", "wet", "payload"), "gazebo": ("obstacles", "wet", "payload")}


class Robot:
    """One robot's tables, and the logs that could have come from them."""

    def __init__(self, name: str, folder: Path, tuning: bool) -> None:
        self.name, self.whole = name, Paired.load(name)
        self.days = self.whole.halves()[not tuning]
        self.shifted = [Paired.load(name, shift).halves()[not tuning] for shift in SHIFTS[name]]
        self.good, self.poor = folder / f"{name}_good.csv", folder / f"{name}_poor.csv"
        self.good.write_text(GOOD_RULES[name])
        self.poor.write_text(POOR_RULES[name])

    def logs(self, rows: int, days: Paired) -> Iterator[tuple[dict, Paired]]:
        """Each log, with one random gait a course, and every course that it did not walk."""
        for seed in range(LOGS):
            generator = np.random.default_rng([rows, seed])
            logged = days.sample(rows, generator)
            yield logged.random_log(generator), self.whole.without(logged)

    def train(self, log: dict, **settings) -> Policy:
        return train(**log, settings={"safe_gait": SAFE_GAITS[self.name], **settings})

    def ruled(self, path: Path, table: Paired) -> np.ndarray:
        rules = read_rules(path, Settings())
        return np.array(rules.gaits)[rules.choose(table.terrain)]


def cell(scores: list[tuple[float, float]], table: Paired) -> str:
    """The cost over the best fixed gait's, its interval over logs, and the falls in a kilometre."""
    costs, failures = np.transpose(scores)
    ratios, text = costs / table.costs.mean(0).min(), "{:.2f}"
    if len(ratios) > 1:
        interval = over_runs(ratios, np.ones(len(ratios)))
        text += f" ± {interval.high - interval.estimate:.2f}"
    return f"{text.format(ratios.mean())} ({failures.mean() / 1.6e-3:.1f})"


def costs(robot: Robot, rows: int) -> None:
    """Logs come from the days that are not scored, so that every policy meets the same courses."""
    tables = [robot.days, *robot.shifted]
    best = [np.full(len(t.walks), t.gaits[t.costs.mean(0).argmin()]) for t in tables]
    lines = [
        ["Best fixed gait", *(cell([t.score(g)], t) for t, g in zip(tables, best, strict=True))],
        ["Rules", *(cell([t.score(robot.ruled(robot.good, t))], t) for t in tables)],
    ]
    variants = METHODS | {"Default, from the rules": {"baseline": robot.good}}
    for name, settings in variants.items():
        policies = [
            robot.train(log, **settings)
            for log, _ in robot.logs(rows, robot.whole.without(robot.days))
        ]
        lines.append(
            [name, *(cell([t.score(p.select(t.terrain)) for p in policies], t) for t in tables)]
        )
    print_table([f"{robot.name}, {rows:,} rows", "familiar", *SHIFTS[robot.name]], lines)


def honesty(robot: Robot, rows: int) -> list[str]:
    """How often the upper limit covers the truth and a yes is wrong, and what baselines do."""
    results = []
    for log, unseen in robot.logs(rows, robot.days):
        policy, terrain = robot.train(log), unseen.terrain
        result = evaluate(policy, **log, propensity=np.full(rows, 1 / len(unseen.gaits)))
        cost, failures = unseen.score(policy.select(terrain))
        best = unseen.costs.mean(0).min()
        good, poor = (
            unseen.score(robot.train(log, baseline=path).select(terrain))[0]
            for path in (robot.good, robot.poor)
        )
        results.append(
            [
                result.fall_chance_high >= failures,
                result.deploy,
                result.deploy and cost >= best,
                good > 1.05 * unseen.score(robot.ruled(robot.good, unseen))[0],
                result.fall_chance_high,
                poor / best,
            ]
        )
    *counts, high, poor = np.transpose(results)
    shares = (f"{int(each.sum())} of {len(each)}" for each in counts)
    return [f"{rows:,}", *shares, f"{high.mean():.1%}, {high.max():.1%}", f"{poor.mean():.2f}"]


def explored(robot: Robot, courses: Paired, seed: int) -> np.ndarray:
    """The gaits that the selector draws on these courses, heeding the trainer's refits."""
    gaits = courses.gaits.tolist()
    settings = Settings(gaits=gaits, explore_gaits=gaits, safe_gait=SAFE_GAITS[robot.name])
    selector, choice = Selector(settings, random.Random(seed)), []
    for row, terrain in enumerate(courses.terrain.tolist()):
        if row and not row % settings.explore_refit_rows:
            walked = courses.take(np.arange(row)).log(np.array(choice))
            labels = Labels.of(walked["gait"]), Labels.of(walked["run"])
            log = checked_log(walked["terrain"], *labels, walked["outcomes"], settings)
            selector.heed(exploration_guide(formulate(log, settings)))
        choice.append(gaits.index(selector.observe(terrain, _SEGMENT_SECONDS * row).gait))
        selector.end_segment()
    return np.array(choice)


def exploration(robot: Robot, rows: int) -> None:
    """What collecting a log costs in falls, and how good a policy it gives on the other days."""
    results = {"Uniform": [], "Careful": []}
    for seed in range(LOGS // 2):
        generator = np.random.default_rng(seed)
        courses = robot.whole.without(robot.days).sample(rows, generator)
        uniform = generator.integers(len(courses.gaits), size=rows)
        for name, choice in {"Uniform": uniform, "Careful": explored(robot, courses, seed)}.items():
            served = robot.train(courses.log(choice)).select(robot.days.terrain)
            results[name].append(
                [courses.failed[np.arange(rows), choice].sum(), robot.days.score(served)]
            )
    lines = []
    for name, pairs in results.items():
        falls, scores = zip(*pairs, strict=True)
        lines.append([name, f"{np.mean(falls):.1f}", cell(scores, robot.days)])
    print_table([f"{robot.name}, collecting {rows:,} rows", "Falls", "The policy's cost"], lines)


def main(tuning: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in SAFE_GAITS:
            robot = Robot(name, Path(folder), tuning)
            most = min(1000, *(len(half.walks) for half in robot.whole.halves()))
            for rows in (most, 300):
                costs(robot, rows)
            header = [
                f"{name}, rows",
                "Limit covers",
                "Yes",
                "Wrong yes",
                "5% dearer than good rules",
            ]
            header += ["Upper limit: mean, highest", "From poor rules"]
            print_table(header, (honesty(robot, rows) for rows in (30, 100, 300, most)))
            exploration(robot, most)


if __name__ == "__main__":
    main("--tuning" in sys.argv)
