"""All outcomes of one gait, put together as the distribution of its cost."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.outcomes.events import LogOdds, logistic
from dro_gait.outcomes.outcomes import Estimate, GaitRows, Outcome
from dro_gait.outcomes.terms import Terms


class Approach(NamedTuple):
    """How near an outcome comes to its limit, at each point."""

    penalty: float
    chance: Floats
    """Of paying the penalty."""
    certain: Floats
    """The part of `chance` that comes from logged events, and so from no atom."""
    gaps: Floats
    """(points, atoms): the way left to the limit."""
    mass: Floats
    doubt: Floats


@dataclass(frozen=True)
class Forecast:
    weighted: dict[str, tuple[float, Estimate]]
    limited: dict[str, Approach]
    fall: Floats
    """The chance of a fall in one segment; NaN if the log says nothing of falls."""

    @property
    def linear(self) -> Floats:
        """The mean of the weighted sum."""
        terms = (weight * estimate.mean for weight, estimate in self.weighted.values())
        return sum(terms, np.zeros_like(self.fall))

    @property
    def doubt(self) -> Floats:
        terms = (weight * estimate.doubt for weight, estimate in self.weighted.values())
        return sum(terms, np.zeros_like(self.fall))

    def settled(self) -> "Forecast":
        """As it would be if far more rows bore it out."""
        none = np.zeros_like(self.fall)
        weighted = {
            k: (w, estimate._replace(doubt=none)) for k, (w, estimate) in self.weighted.items()
        }
        limited = {name: near._replace(doubt=none) for name, near in self.limited.items()}
        return Forecast(weighted, limited, self.fall)

    @property
    def nominal(self) -> Floats:
        return sum((near.penalty * near.chance for near in self.limited.values()), self.linear)


class GaitModel:
    def __init__(self, rows: GaitRows, terms: Terms) -> None:
        self.distance, self._survey, self._terms = rows.distance, rows.survey, terms
        events = dict(terms.events)
        for name, happened in {"tilt": terms.fell, "stuck": terms.stuck}.items():
            if happened.any():
                events[name] = happened
        self._log_odds = {name: rows.log_odds(happened) for name, happened in events.items()}
        self.outcomes = {name: Outcome(rows, column) for name, column in terms.columns.items()}

    def forecast(self, perception_radius: float = 0.0) -> Forecast:
        def chance_of(log_odds: LogOdds) -> Floats:
            return logistic(self._survey.highest(log_odds, perception_radius))

        events = {name: chance_of(log_odds) for name, log_odds in self._log_odds.items()}
        estimates = {name: o.estimate(perception_radius) for name, o in self.outcomes.items()}
        fall = events.get("tilt", np.full_like(self.distance, np.nan))
        limited = {}
        for name, term in self._terms.limits.items():
            estimate, certain = estimates[name], events[name]
            offsets, mass = estimate.atoms()
            gaps = term.limit - estimate.mean[:, None] - offsets
            # Two estimates of one chance: from the events, and from rows that came close.
            chance = np.maximum(certain, np.einsum("ij,ij->i", mass, gaps <= 0))
            if name == "tilt":
                fall, stuck = chance, events.get("stuck", 0)
                chance, certain = (chance + stuck).clip(max=1), (certain + stuck).clip(max=1)
            limited[name] = Approach(term.penalty, chance, certain, gaps, mass, estimate.doubt)
        weighted = {name: (weight, estimates[name]) for name, weight in self._terms.weights.items()}
        return Forecast(weighted, limited, fall)
