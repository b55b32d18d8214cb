"""Falls, energy, time and cost, for a policy and for each of its rivals."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from dro_gait.arrays import Floats
from dro_gait.outcomes.glitches import implausible
from dro_gait.outcomes.location_scale import fit_location_scale
from dro_gait.outcomes.terms import full_durations
from dro_gait.recording import cost
from dro_gait.report.subject import Entry, Subject
from dro_gait.storage.records import Records
from dro_gait.training.problem import Problem, table

_MOST_UNMEASURED = 0.05
"""A figure is unknown if gaits that never measured it walk more than this share of the ground."""


class Figures(NamedTuple):
    """What one way of choosing gaits comes to on the logged ground. None stands for unknown."""

    name: str
    falls: float | None
    """Per kilometre, as is their upper limit."""
    falls_high: float | None
    energy: float | None
    minutes: float | None
    """For a kilometre."""
    cost: float
    untried: float
    """The share of the ground on which its gait was never tried."""


def scoreboard(subject: Subject, entries: list[Entry], records: Records) -> Iterator[Figures]:
    """Yields the figures of each entry."""
    problem, log = subject.problem, subject.problem.log
    columns = {name: records.column(name)[problem.terms.kept] for name in ("duration", "distance")}
    failed = cost.failed(log.outcomes, problem.settings)
    seconds = full_durations(columns, failed, problem.settings.segment_length)
    energy = _means(problem, "energy", np.where(failed, np.nan, log.outcomes["energy"]))
    minutes = _means(problem, "duration", seconds) * subject.per_km / 60

    def mean(values: Floats, entry: Entry) -> float | None:
        chosen = values[np.arange(len(values)), entry.choice]
        if subject.share(known := np.isfinite(chosen)) < 1 - _MOST_UNMEASURED:
            return None
        return float(np.average(chosen[known], weights=problem.support.weights[known]))

    for entry in entries:
        scores = entry.scores
        falls = scores.falls_per_km, scores.falls_per_km_high
        means = mean(energy, entry), mean(minutes, entry)
        yield Figures(entry.name, *falls, *means, subject.cost(entry), scores.untried_share)


def _means(problem: Problem, name: str, values: Floats) -> Floats:
    """An outcome's mean as (points, gaits), which is NaN for a gait that never measured it."""
    gait, basis = problem.log.gait.codes, problem.model.basis
    measured = np.bincount(gait[values > 0], minlength=len(problem.gaits)) > 0
    if priced := problem.outlook.forecast.weighted.get(name):
        means = table(priced[1].mean) * np.sign(problem.settings.weights[name])
    elif measured.any():
        # The model holds only what is priced. No runs need holding out for the rest.
        cells = problem.cells
        cells = replace(cells, index=cells.index % (cells.gaits * len(cells.centres)), folds=1)
        values = np.where(values > 0, values, np.nan)
        values[implausible(values, problem.terms.inputs, gait)] = np.nan
        fit = fit_location_scale(cells.tensor(values), cells, basis)[0]
        means = table(fit.location.at(basis(torch.as_tensor(problem.points, device=basis.device))))
    else:
        means = np.zeros((len(problem.points), len(measured)))
    return np.where(measured, means, np.nan)
