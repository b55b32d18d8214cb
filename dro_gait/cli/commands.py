"""The commands. Each imports what it needs as it runs, so that `--help` is instant."""

import csv
import json
import sys
import tempfile
from argparse import Namespace
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from dro_gait.config import Settings, read_parameters
from dro_gait.errors import DroGaitError

_OVERRIDES = ("device", "model", "safe_gait", "seed", "terrain_radius", "terrains")


def demo(options: Namespace) -> None:
    """log, train and serve the bundled example over ROS"""
    from dro_gait.nodes.demo import run_demo

    folder = options.output or Path(tempfile.mkdtemp(prefix="dro_gait_demo_"))
    folder.mkdir(parents=True, exist_ok=True)
    run_demo(folder, partial(print, flush=True))


def train(options: Namespace) -> None:
    """learn a policy from logged walks"""
    from tqdm import tqdm

    from dro_gait.learn.job import train_files

    # A slip such as `-o walks.csv` must not cost anyone their data.
    if options.output.suffix != ".npz":
        raise DroGaitError(f"the policy {options.output} needs a name that ends in .npz")
    settings = _settings(options, Settings())
    with tqdm(total=1, bar_format="{l_bar}{bar}| {elapsed}", leave=False, disable=None) as bar:

        def progress(stage: str, done: float) -> None:
            bar.set_description(stage, refresh=False)
            bar.update(done - bar.n)

        account = train_files(options.data, options.output, settings, progress)
    print(account)


def evaluate(options: Namespace) -> None:
    """score a policy on logged walks"""
    from dro_gait.data.sources import read_log
    from dro_gait.serve.policy import Policy

    policy = Policy.load(options.policy)
    settings = _settings(options, replace(policy.settings, device="auto"))
    if set(settings.terrains) != set(policy.terrains):
        raise DroGaitError(
            f"the policy has the classes {', '.join(policy.terrains)}: set `terrains`"
        )
    settings = replace(settings, terrains=policy.terrains)
    log = read_log(options.data, settings)

    from dro_gait.learn.evaluation import assess
    from dro_gait.learn.problem import Problem
    from dro_gait.learn.summary import summarise

    evaluation = assess(policy, Problem(log, settings))
    print(json.dumps(asdict(evaluation)) if options.json else summarise(evaluation, settings))


def select(options: Namespace) -> None:
    """print the served gait for each terrain in a table"""
    from dro_gait.data.sources import read_terrain
    from dro_gait.serve.policy import Policy

    policy = Policy.load(options.policy)
    terrain = read_terrain(options.table, policy.terrains)
    gaits = policy.select(terrain)
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(map(_as_text, [*policy.terrains, "gait"]))
    writer.writerows(zip(*terrain.T.tolist(), map(_as_text, gaits), strict=True))


ALL = (demo, train, evaluate, select)


def _settings(options: Namespace, base: Settings) -> Settings:
    given = {key: v for key, v in vars(options).items() if key in _OVERRIDES and v is not None}
    return Settings.parse(
        base.parameters() | (read_parameters(options.config) if options.config else {}) | given
    )


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
