"""`train` and `evaluate` on arrays."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dro_gait.arrays import Floats
from dro_gait.config import Settings, column_name
from dro_gait.errors import DroGaitError
from dro_gait.evaluation.assessment import Evaluation, assess, problem_for
from dro_gait.evaluation.worst_cases import WorstCases
from dro_gait.files import full_path
from dro_gait.serving.policy import Policy
from dro_gait.storage.baseline import read_baseline
from dro_gait.storage.log import Labels, Log, Site, checked_log, checked_observations
from dro_gait.storage.sources import read_site
from dro_gait.storage.tables.rules import read_rules
from dro_gait.training.device import threads_for
from dro_gait.training.learning import learn
from dro_gait.training.problem import formulate


def train(
    terrain: ArrayLike,
    gait: ArrayLike,
    outcomes: Mapping[str, ArrayLike] | ArrayLike,
    *,
    run: ArrayLike | None = None,
    settings: Settings | Mapping[str, Any] | None = None,
    context: Mapping[str, ArrayLike] | None = None,
    site: ArrayLike | os.PathLike[str] | None = None,
) -> Policy:
    """Learns the policy with the lowest worst-case cost.

    Args:
        terrain: (n, classes), fractions or percentages; (n, 0) if there is only context.
        gait: (n,), the name of the gait that was run.
        outcomes: Columns by name, each (n,), such as `energy`, `tilt` and `fell`; or (n,) costs.
        run: (n,), the run that each row belongs to.
        settings: `Settings`, or the keys of the configuration file. If these leave `terrains` at
            its default and there are not four classes, they are named class_1, class_2 and so on.
        context: Further columns by name, such as speed, that the choice may depend on.
        site: A sample of the deployment site, from which unset radii are taken: its terrains,
            (m, classes) with any context columns after them, or the path of a table or dataset.
    """
    if not isinstance(settings, Settings):
        settings = Settings.parse(settings or {})
    shape = _numbers("terrain", terrain).shape
    if context and not settings.context:
        settings = replace(settings, context=tuple(context))
    if settings.terrains == Settings.terrains and len(shape) == 2 and shape[1] != 4:
        settings = replace(settings, terrains=tuple(f"class_{i + 1}" for i in range(shape[1])))
    log = _log(terrain, gait, outcomes, run, dict(context or {}), settings)
    sample = None if site is None else _site(site, settings)
    baseline = read_baseline(settings, log.gait.names)
    with threads_for(log):
        problem = formulate(log, settings, site=sample, gaits=baseline.gaits if baseline else ())
        return learn(problem, baseline)


def evaluate(
    policy: Policy,
    terrain: ArrayLike,
    gait: ArrayLike,
    outcomes: Mapping[str, ArrayLike] | ArrayLike,
    *,
    run: ArrayLike | None = None,
    propensity: ArrayLike | None = None,
    context: Mapping[str, ArrayLike] | None = None,
    rules: str | os.PathLike[str] | None = None,
    device: str = "auto",
) -> Evaluation:
    """Scores `policy` on a log, with the cost and the radii that it was trained with.

    The arguments are those of `train`. `propensity`, (n,), is the chance with which each row's
    gait was chosen. `rules` is the path of a hand-written table to score as well. `device` is
    `auto`, `cpu` or `cuda`, wherever the policy was trained.
    """
    settings = replace(policy.settings, device=device)
    columns = dict(context or {}) | ({} if propensity is None else {"propensity": propensity})
    log = _log(terrain, gait, outcomes, run, columns, settings)
    table = read_rules(full_path(rules), settings, log.gait.names) if rules else None
    with threads_for(log):
        return assess(policy, WorstCases(problem_for(policy, log, settings, table)), table)


def _site(site: Any, settings: Settings) -> Site:
    if isinstance(site, str | os.PathLike):
        return read_site(full_path(site), settings)
    rows, names = _numbers("site", site), settings.observed
    if rows.shape[1:] != (len(names),) or not len(rows):
        raise DroGaitError(f"`site` must hold rows of {', '.join(names)}, not {rows.shape}")
    terrain, context = rows[:, : len(settings.terrains)], dict(zip(names, rows.T, strict=True))
    return Site(np.hstack(checked_observations(terrain, context, settings, "site row {}".format)))


def _log(
    terrain: ArrayLike,
    gait: ArrayLike,
    outcomes: Any,
    run: ArrayLike | None,
    columns: Mapping[str, ArrayLike],
    settings: Settings,
) -> Log:
    rows = _numbers("terrain", terrain)
    if rows.shape[1:] == (0,):  # A robot with no classes.
        rows = np.ones((len(rows), 1))
    if rows.shape[1:] != (len(settings.terrains),):
        raise DroGaitError(f"`terrain` must be (rows, {len(settings.terrains)}), not {rows.shape}")
    named = dict(outcomes) if hasattr(outcomes, "keys") else {"cost": outcomes}
    numbers = {
        name: _numbers(name, values)
        for key, values in named.items()
        if (name := column_name(str(key))) in settings.outcome_names
    }
    numbers |= {name: _numbers(name, values) for name, values in columns.items()}
    for name, column in {"gait": gait, "run": run, **numbers}.items():
        if column is not None and np.shape(column) != (len(rows),):
            raise DroGaitError(
                f"`{name}` must hold one value for each of {len(rows)} rows, not {np.shape(column)}"
            )
    runs = None if run is None else Labels.of(run)
    return checked_log(rows, Labels.of(gait), runs, numbers, settings)


def _numbers(name: str, values: ArrayLike) -> Floats:
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise DroGaitError(f"`{name}` must be an array of numbers") from None
