"""The commands. Each imports what it needs as it runs, so that `--help` is instant."""

import json
import sys
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

from dro_gait.cli.output import folder_for, progress_bar, say
from dro_gait.config import Settings, read_parameters
from dro_gait.errors import DroGaitError

if TYPE_CHECKING:
    from dro_gait.serving.policy import Policy
    from dro_gait.serving.rules import Rules


def demo(options: Namespace) -> None:
    """log, train and serve the bundled example over ROS"""
    from dro_gait.tools.demo import run_demo

    run_demo(folder_for("demo", options.output), say)


def doctor(options: Namespace) -> int:
    """check a live robot's topics before a walk"""
    from dro_gait.cli.doctor import describe
    from dro_gait.tools.doctor.checks import examine
    from dro_gait.tools.doctor.listening import listen

    settings = _settings(options, {})
    findings = list(examine(listen(settings, options.namespace, options.seconds), settings))
    for finding in findings:
        print(describe(finding))
    return any(finding.fix for finding in findings)


def inspect(options: Namespace) -> None:
    """show what a bag, dataset or table holds and lacks"""
    from dro_gait.cli.datasets import inspection_summary
    from dro_gait.storage import inspection

    facts = inspection.inspect(options.path, _settings(options, _fixed_by([options.path])))
    print(json.dumps(facts) if options.json else "\n".join(inspection_summary(facts)))


def import_(options: Namespace) -> None:
    """add bags, tables and datasets to a .db, .csv or .parquet"""
    from dro_gait.cli.datasets import import_summary
    from dro_gait.parallel import Workers
    from dro_gait.storage.importing import import_into

    settings = _settings(options, _fixed_by([options.output, *options.data]))
    workers = Workers(options.jobs, options.scheduler)
    with progress_bar() as progress:
        imported = import_into(options.output, options.data, settings, workers, progress)
    print("\n".join(import_summary(imported)))


def train(options: Namespace) -> None:
    """learn a policy from logged walks"""
    from dro_gait.jobs import train_files

    # A slip such as `-o walks.csv` must not cost anyone their data.
    if options.output.suffix != ".npz":
        raise DroGaitError(f"the policy {options.output} needs a name that ends in .npz")
    settings = _settings(options, _fixed_by(options.data))
    with progress_bar() as progress:
        trained = train_files(options.data, options.output, settings, progress, site=options.site)
    print(trained.summary)


def evaluate(options: Namespace) -> None:
    """score a policy on logged walks"""
    from dro_gait.storage.sources import read_records

    policy, settings = _policy_and_settings(options)
    records = read_records(options.data, settings)
    log = records.log
    for remark in records.remarks():
        print(remark, file=sys.stderr)
    rules = _rival_rules(options, settings, log.gait.names)

    from dro_gait.evaluation.assessment import assess, problem_for
    from dro_gait.evaluation.worst_cases import WorstCases
    from dro_gait.report.summary import in_full
    from dro_gait.training.device import threads_for

    with progress_bar() as progress, threads_for(log):
        problem = problem_for(policy, log, settings, rules, progress=progress)
        evaluation = assess(policy, WorstCases(problem), rules, progress)
    print(json.dumps(asdict(evaluation)) if options.json else in_full(evaluation, problem))


def report(options: Namespace) -> None:
    """write one HTML page that says whether to deploy a policy"""
    from dro_gait.storage.sources import read_records

    if options.output.suffix.lower() not in (".html", ".htm"):
        raise DroGaitError(f"the report {options.output} needs a name that ends in .html")
    policy, settings = _policy_and_settings(options)
    records = read_records(options.data, settings)
    rules = _rival_rules(options, settings, records.log.gait.names)

    from dro_gait.report.page import write_report

    with progress_bar() as progress:
        summary = write_report(options.output, policy, records, settings, progress, rules)
    print(summary)


def select(options: Namespace) -> None:
    """print the served gait for each terrain in a table"""
    from dro_gait.serving.selection import select_gaits
    from dro_gait.storage.log import Labels
    from dro_gait.storage.sources import read_observations
    from dro_gait.storage.tables.writing import as_csv

    policy, settings = _policy_and_settings(options)
    names, rows = settings.observed, read_observations(options.table, settings)
    gaits = select_gaits(policy, rows, settings)
    columns = dict(zip(names, rows.T, strict=True)) | {"gait": Labels.of(gaits)}
    sys.stdout.buffer.write(as_csv(columns))


ALL = (demo, doctor, inspect, import_, train, evaluate, report, select)


def _policy_and_settings(options: Namespace) -> tuple["Policy | Rules", Settings]:
    """A trained policy's own settings stand in for the defaults."""
    from dro_gait.serving.policy import Policy
    from dro_gait.storage.tables.rules import names_rules, read_rules

    if names_rules(options.policy):
        settings = _settings(options, _fixed_by(getattr(options, "data", [])))
        return read_rules(options.policy, settings), settings
    policy = Policy.load(options.policy)
    stored = policy.settings.parameters() | {"device": "auto"}
    if options.config and "fall_cost" in read_parameters(options.config):
        stored.pop("outcomes.tilt.penalty", None)  # Or what training worked out would win over it.
    settings = _settings(options, stored)
    if set(settings.terrains) != set(policy.terrains):
        raise DroGaitError(
            f"the policy has the classes {', '.join(policy.terrains)}: set `terrains`"
        )
    return policy, replace(settings, terrains=policy.terrains, context=policy.settings.context)


def _rival_rules(options: Namespace, settings: Settings, gaits: tuple[str, ...]) -> "Rules | None":
    from dro_gait.storage.baseline import read_baseline

    return read_baseline(replace(settings, baseline=options.rules or settings.baseline), gaits)


def _fixed_by(paths: list[Path]) -> Mapping[str, object]:
    """The first dataset's classes and segment length stand in for the defaults."""
    from dro_gait.storage.dataset import layout

    datasets = (p for p in paths if p.suffix == ".db" and p.is_file() and p.stat().st_size)
    return next(map(layout, datasets), {})


def _settings(options: Namespace, base: Mapping[str, object]) -> Settings:
    keys = {spec.name for spec in fields(Settings)}
    given = {key: v for key, v in vars(options).items() if key in keys and v is not None}
    given.pop("policy", None)  # The file to read, not the setting.
    radii = {f"outcome_radius.{name}": radius for name, radius in getattr(options, "radius", ())}
    stored = read_parameters(options.config) if options.config else {}
    return Settings.parse({**base, **stored, **given, **radii})
