"""The walks of a trial as means, paired differences and their 95% intervals."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from dro_gait.learn.evaluation.intervals import Interval, over_runs
from dro_gait.sim.trials import Trial, Walk
from dro_gait.text import table


@dataclass(frozen=True)
class Standing:
    cost: Interval
    difference: Interval
    """The first contender's cost less this one's, trail by trail."""
    falls: int
    """Or times stuck."""
    falls_per_km: Interval
    switches_per_km: float


@dataclass(frozen=True)
class Standings:
    contenders: dict[str, Standing]
    oracle: Mapping[str, str]
    """Its gait on each ground."""

    @classmethod
    def of(cls, trial: Trial) -> "Standings":
        first = np.array([walk.cost for walk in next(iter(trial.walks.values()))])

        def standing(walks: list[Walk]) -> Standing:
            costs, falls, switches, metres = np.transpose([walk[:4] for walk in walks])
            each = np.ones(len(walks))
            return Standing(
                *(over_runs(costs, each), over_runs(first - costs, each)),
                *(int(falls.sum()), over_runs(falls, metres / 1000)),
                float(1000 * switches.sum() / metres.sum()),
            )

        standings = {name: standing(walks) for name, walks in trial.walks.items()}
        return cls(standings, trial.oracle.gaits)

    def in_words(self, title: str) -> Iterator[str]:
        first = next(iter(self.contenders))
        header = [title, "Cost (95%)", f"{first} minus this (95%)", "Falls", "Switches per km"]
        rows = [
            [
                *(name, f"{each.cost}", "" if name == first else f"{each.difference:+}"),
                *(str(each.falls), f"{each.switches_per_km:.0f}"),
            ]
            for name, each in self.contenders.items()
        ]
        yield from table([header, *rows])
        yield "The oracle runs " + ", ".join(f"{v} on {k}" for k, v in self.oracle.items())
