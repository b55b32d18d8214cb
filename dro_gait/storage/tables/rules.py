"""A hand-written table of rules: the first row whose conditions all hold names the gait."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dro_gait.arrays import Floats, Indices
from dro_gait.config import Settings, column_name, spelled_as
from dro_gait.errors import DroGaitError
from dro_gait.storage.tables.table import Table

MAX_RULES = 1000
_SIGNS = {
    "<": operator.lt,
    ">": operator.gt,
    **dict.fromkeys(("<=", "≤"), operator.le),
    **dict.fromkeys((">=", "≥"), operator.ge),
}
_CONDITION = re.compile(r"([<>]=?|[≤≥])\s*([-+]?(?:\d+(?:[.,]\d+)?|[.,]\d+))\s*(%?)")
_ANYTHING = ("", "*", "-", "any")


class _Condition(NamedTuple):
    column: int
    holds: Callable[[Any, float], Any]
    threshold: float


@dataclass(frozen=True)
class Rules:
    gaits: tuple[int, ...]
    conditions: tuple[tuple[_Condition, ...], ...]

    @classmethod
    def read(cls, path: Path, settings: Settings, gaits: tuple[str, ...]) -> "Rules":
        """`gaits` are those that a rule may name."""
        table = Table(path, ["gait"], Table(path, ["gait"]).header)
        known = list(map(column_name, settings.observed))
        # Ignoring a misspelt class would widen its rules without a word.
        for name in (name for name in table.header if name not in known):
            if any(map(_CONDITION.match, table.labels(name).names)):
                raise DroGaitError(f"{path} has a column `{name}`: use {', '.join(known)}")
        named = _cells(table, "gait")
        if len(named) > MAX_RULES:
            raise DroGaitError(f"{path} has {len(named):,} rules, and the limit is {MAX_RULES:,}")
        numbers = []
        for row, name in enumerate(named):
            if not (gait := spelled_as(name, gaits)):
                place = table.place(row)
                raise DroGaitError(f"{place}: the log has {', '.join(gaits)}, but no {name!r}")
            numbers.append(gaits.index(gait))

        conditions: list[list[_Condition]] = [[] for _ in named]
        for column, name in enumerate(settings.observed):
            for row, cell in enumerate(_cells(table, name) if name in table else ()):
                place = f"{table.place(row)}: `{name}` is {cell!r}"
                conditions[row] += _parse(cell, column, name in settings.terrains, place)
        if all(conditions):
            raise DroGaitError(f"{path} needs a last row with only a gait, for all other terrain")
        return cls(tuple(numbers), tuple(map(tuple, conditions)))

    def choose(self, observations: Floats) -> Indices:
        # Rounded, so that 0.1 + 0.2 is not over 0.3.
        observations, choice = observations.round(9), np.zeros(len(observations), np.intp)
        for gait, conditions in zip(self.gaits[::-1], self.conditions[::-1], strict=True):
            met = np.ones(len(observations), bool)
            for column, holds, threshold in conditions:
                met &= holds(observations[:, column], threshold)
            choice[met] = gait
        return choice


def _cells(table: Table, name: str) -> list[str]:
    labels = table.labels(name)
    return [labels.names[code] for code in labels.codes]


def _parse(cell: str, column: int, is_fraction: bool, place: str) -> Iterator[_Condition]:
    if cell.lower() in _ANYTHING:
        return
    found = _CONDITION.findall(cell)
    if not found or _CONDITION.sub("", cell).strip(" &").lower() not in ("", "and"):
        raise DroGaitError(f"{place}: write a condition, such as >0.3, <=30% or >0.2 <0.5")
    for sign, number, percent in found:
        threshold = round(float(number.replace(",", ".")) / (100 if percent else 1), 9)
        if is_fraction and threshold > 1:
            raise DroGaitError(f"{place}: a fraction is at most 1, so add a % sign")
        yield _Condition(column, _SIGNS[sign], threshold)
