"""An engineer's table of rules: the first row whose conditions all hold names the gait."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from dro_gait.arrays import Floats, Indices
from dro_gait.config.conditions import Condition


class Rule(NamedTuple):
    """One row of a table: a gait, and the conditions under which it runs."""

    gait: str
    conditions: tuple[Condition, ...]


@dataclass(frozen=True)
class Rules:
    """A table of rules on the columns `observed`. At least one row has no conditions."""

    observed: tuple[str, ...]
    rows: tuple[Rule, ...]

    @cached_property
    def gaits(self) -> tuple[str, ...]:
        """The gaits that the table names, in order of first appearance."""
        return tuple(dict.fromkeys(rule.gait for rule in self.rows))

    @cached_property
    def id(self) -> str:
        """A short hash of the rows, which stands where a policy's id would."""
        return "rules-" + hashlib.sha256(repr(self.to_json()).encode()).hexdigest()[:6]

    def gait(self, observation: Sequence[float]) -> str:
        """Returns the gait for one observation."""
        values = dict(zip(self.observed, observation, strict=True))
        return next(
            gait for gait, conditions in self.rows if all(c.holds(values[c[0]]) for c in conditions)
        )

    def choose(self, observations: Floats) -> Indices:
        """Returns the index in `gaits` for each of (..., columns) observations."""
        choice = np.zeros(observations.shape[:-1], np.intp)
        for gait, conditions in reversed(self.rows):
            met = np.ones(choice.shape, bool)
            for condition in conditions:
                met &= condition.holds(observations[..., self.observed.index(condition.name)])
            choice[met] = self.gaits.index(gait)
        return choice

    def to_json(self) -> list[Any]:
        """Returns the rows as plain lists, for a policy's file."""
        return [[gait, list(map(list, conditions))] for gait, conditions in self.rows]

    @classmethod
    def from_json(cls, observed: tuple[str, ...], rows: list[Any]) -> "Rules":
        """Rebuilds what `to_json` gave. Rows that make no table raise a built-in error."""
        parsed = (Rule(gait, tuple(Condition(*c) for c in conditions)) for gait, conditions in rows)
        rules = cls(observed, tuple(parsed))
        rules.choose(np.zeros((1, len(observed))))
        if all(rule.conditions for rule in rules.rows):
            raise ValueError("no rule holds everywhere")
        return rules
