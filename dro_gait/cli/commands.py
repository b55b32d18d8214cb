"""The commands. Each imports what it needs as it runs, so that `--help` is instant."""

import csv
import json
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from dro_gait.config import Settings, read_parameters
from dro_gait.errors import DroGaitError
from dro_gait.learn.progress import Progress


def demo(options: Namespace) -> None:
    """log, train and serve the bundled example over ROS"""
    from dro_gait.nodes.demo import run_demo

    folder = options.output or Path(tempfile.mkdtemp(prefix="dro_gait_demo_"))
    folder.mkdir(parents=True, exist_ok=True)
    run_demo(folder, partial(print, flush=True))


def train(options: Namespace) -> None:
    """learn a policy from logged walks"""
    from dro_gait.learn.job import train_files

    # A slip such as `-o walks.csv` must not cost anyone their data.
    if options.output.suffix != ".npz":
        raise DroGaitError(f"the policy {options.output} needs a name that ends in .npz")
    settings = _settings(options, Settings())
    with _progress_bar() as progress:
        account = train_files(options.data, options.output, settings, progress, options.site)
    print(account)


def evaluate(options: Namespace) -> None:
    """score a policy on logged walks"""
    from dro_gait.data.rules import Rules
    from dro_gait.data.sources import read_log
    from dro_gait.serve.policy import Policy

    policy = Policy.load(options.policy)
    settings = _settings(options, replace(policy.settings, device="auto"))
    if set(settings.terrains) != set(policy.terrains):
        raise DroGaitError(
            f"the policy has the classes {', '.join(policy.terrains)}: set `terrains`"
        )
    settings = replace(settings, terrains=policy.terrains, context=policy.settings.context)
    log = read_log(options.data, settings)
    rules = Rules.read(options.rules, settings, log.gait.names) if options.rules else None

    from dro_gait.learn.evaluation.assessment import assess
    from dro_gait.learn.evaluation.summary import in_full
    from dro_gait.learn.problem import Problem

    with _progress_bar() as progress:
        problem = Problem(log, settings, progress, ranges=policy.ranges)
        evaluation = assess(policy, problem, rules, progress)
    print(json.dumps(asdict(evaluation)) if options.json else in_full(evaluation, problem))


def select(options: Namespace) -> None:
    """print the served gait for each terrain in a table"""
    from dro_gait.data.sources import read_columns
    from dro_gait.serve.policy import Policy

    policy = Policy.load(options.policy)
    names, classes = policy.settings.observed, len(policy.terrains)
    rows = read_columns(options.table, names)
    gaits = policy.select(rows[:, :classes], dict(zip(names, rows.T, strict=True)))
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_as_text, [*names, "gait"]))
    writer.writerows(zip(*rows.T.tolist(), map(_as_text, gaits), strict=True))


ALL = (demo, train, evaluate, select)


def _settings(options: Namespace, base: Settings) -> Settings:
    parameters = base.parameters()
    given = {key: v for key, v in vars(options).items() if key in parameters and v is not None}
    given.pop("policy", None)  # The file to read, not the setting.
    radii = {f"outcome_radius.{name}": radius for name, radius in options.radius}
    stored = read_parameters(options.config) if options.config else {}
    return Settings.parse(parameters | stored | given | radii)


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    from tqdm import tqdm

    with tqdm(total=1, bar_format="{l_bar}{bar}| {elapsed}", leave=False, disable=None) as bar:

        def progress(stage: str, done: float) -> None:
            bar.set_description(stage, refresh=False)
            bar.update(done - bar.n)

        yield progress


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
