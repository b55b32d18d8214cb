"""How the choice and its risk change as the ground gets worse, or as days differ more."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from dro_gait.arrays import Floats, Indices
from dro_gait.outcomes.coverage import tried_ground
from dro_gait.report import wording
from dro_gait.report.axes import Axis, axes_of
from dro_gait.report.subject import Subject
from dro_gait.training.problem import cheapest, mask, table

_STEPS = np.linspace(0, 1, 1001)
"""Fine enough to give each switch of gait to two digits."""
_PLOTTED = slice(None, None, 10)
_LINES = 6
"""With more gaits than this, a chart has lines only for those that it chooses."""
_SHIFTS = {0.0: "No shift", 1.0: "The planned shift", 2.0: "Twice that", 4.0: "Four times that"}


class Stretch(NamedTuple):
    """A part of an axis with one gait, from `start` to `end` as shares of the axis."""

    gait: str
    start: float
    end: float
    until: str
    """The column's value at `end`."""


class Strip(NamedTuple):
    """The choice along one axis, with the rest of the ground as it typically is."""

    axis: Axis
    stretches: list[Stretch]
    ruled: list[Stretch]
    """The same for the rules that the policy is compared with."""
    falls: Floats | None
    """(2, steps): the chosen gait's falls per kilometre, and their upper limit."""
    others: dict[str, Floats]
    """The falls per kilometre of some gaits along the whole axis, whether chosen or not."""
    untried: list[tuple[float, float]]
    """The parts on which the chosen gait was never tried."""
    rise: float
    """How much the expected cost grows from one end to the other."""


class Shift(NamedTuple):
    """The worst case of each entry, when ground and outcomes may shift by some amount."""

    name: str
    costs: list[float]
    best: dict[str, float]
    """The share of the logged ground on which each gait would then be best."""


def strips(subject: Subject) -> list[Strip]:
    """Returns a strip for each class and context, first the one that raises the cost most."""
    return sorted((_strip(subject, axis) for axis in axes_of(subject)), key=lambda s: -s.rise)


def shifts(subject: Subject) -> Iterator[Shift]:
    """Yields the worst cases at several multiples of the radii."""
    problem, evaluation, rivals = subject.problem, subject.evaluation, subject.entries[1:]
    for scale, name in _SHIFTS.items():
        if scale == 1:
            costs = [entry.scores.worst_case_cost for entry in rivals]
        else:
            costs = subject.worst.bounds([entry.choose for entry in rivals], scale)
        best = cheapest(problem.worst_costs(scale=scale), problem.outlook.allowed).numpy(force=True)
        yield Shift(name, [evaluation.worst_cases[scale], *costs], subject.use(best))


def _strip(subject: Subject, axis: Axis) -> Strip:
    problem, settings = subject.problem, subject.settings
    inputs = problem.ranges.scale(axis.start + _STEPS[:, None] * axis.step)
    fine = subject.ours.choose(inputs)
    choice, points = fine[_PLOTTED], torch.as_tensor(inputs[_PLOTTED], device=problem.device)
    forecast, chosen = problem.model[0].forecast(points), (np.arange(len(choice)), choice)
    costs, tried = table(forecast.nominal)[chosen], mask(tried_ground(problem.cells, points))
    falls, others = None, {}
    if risk := forecast.falls:
        falls = subject.per_km * np.array(
            [table(each)[chosen] for each in (risk.chance, risk.high)]
        )
        ran = np.flatnonzero(problem.cells.counts[0].sum(1).numpy(force=True))
        for code in ran if len(ran) <= _LINES else np.unique(choice):
            others[problem.gaits[code]] = subject.per_km * table(risk.chance[code])

    def stretches(gaits: Indices) -> list[Stretch]:
        found = []
        for gait, start, end in _runs(gaits):
            value = float(f"{axis.low + end * (axis.high - axis.low):.2g}")
            until = wording.amount(axis.name, value, settings)
            found.append(Stretch(problem.gaits[gait], start, end, until))
        return found

    ruled = stretches(subject.ruled.choose(inputs)) if subject.ruled else []
    untried = [(start, end) for known, start, end in _runs(tried[chosen]) if not known]
    return Strip(axis, stretches(fine), ruled, falls, others, untried, costs[-1] - costs[0])


def _runs(values: np.ndarray) -> Iterator[tuple[int, float, float]]:
    """Each run of equal values, which ends at the last step that has the value."""
    last = len(values) - 1
    edges = [0, *np.flatnonzero(values[1:] != values[:-1]) + 1, len(values)]
    for first, after in itertools.pairwise(edges):
        yield int(values[first]), max(0, first - 1) / last, (after - 1) / last
