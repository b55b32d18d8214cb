"""Walks on the same trails as means, paired differences and their 95% intervals."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.evaluation.intervals import Interval, over_runs
from dro_gait.sim.oracle import Oracle
from dro_gait.sim.pilots import ORACLE
from dro_gait.sim.trials import Walk
from dro_gait.text import table


@dataclass(frozen=True)
class Result:
    cost: Interval
    difference: Interval
    """The first contender's cost less this one's, trail by trail."""
    falls: int | None = None
    """Or times stuck. The oracle took no walk of its own, so it has none of these."""
    falls_per_km: Interval | None = None
    switches_per_km: float | None = None


@dataclass(frozen=True)
class Results:
    contenders: dict[str, Result]
    oracle: Mapping[str, str]
    """Its gait on each ground."""

    @classmethod
    def of(cls, walks: Mapping[str, list[Walk]], oracle: Oracle) -> "Results":
        first = np.array([walk.cost for walk in next(iter(walks.values()))])

        def compared(costs: Floats) -> tuple[Interval, Interval]:
            each = np.ones(len(costs))
            return over_runs(costs, each), over_runs(first - costs, each)

        contenders = {}
        for name, own in walks.items():
            costs, falls, switches, metres = np.transpose([walk[:4] for walk in own])
            rates = over_runs(falls, metres / 1000), float(1000 * switches.sum() / metres.sum())
            contenders[name] = Result(*compared(costs), int(falls.sum()), *rates)
        return cls(contenders | {ORACLE: Result(*compared(oracle.costs))}, oracle.gaits)

    def rows(self) -> Iterator[list[str]]:
        """A name, its cost, the first's cost less that, and its falls."""
        for number, (name, each) in enumerate(self.contenders.items()):
            falls = "" if each.falls is None else str(each.falls)
            yield [name, f"{each.cost}", f"{each.difference:+}" if number else "", falls]

    def in_words(self, title: str) -> Iterator[str]:
        first = next(iter(self.contenders))
        yield from table(
            [[title, "Cost (95%)", f"{first} minus this (95%)", "Falls"], *self.rows()]
        )
        yield "The oracle runs " + ", ".join(f"{v} on {k}" for k, v in self.oracle.items())
