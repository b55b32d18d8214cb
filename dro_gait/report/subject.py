"""The policy or rule table that a report is about, with all that is known of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dro_gait.arrays import Floats, Indices, Mask
from dro_gait.config import Settings
from dro_gait.evaluation.assessment import Baseline, Evaluation, PolicyValue
from dro_gait.evaluation.choosers import always, number_of, served
from dro_gait.evaluation.direct_method import DirectEstimate, direct_estimate, occupancy
from dro_gait.evaluation.off_support import Chooser
from dro_gait.evaluation.worst_cases import WorstCases
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules
from dro_gait.training.problem import Problem


@dataclass(frozen=True)
class Entry:
    """One of the ways of choosing gaits that the page compares."""

    name: str
    scores: PolicyValue
    choose: Chooser
    choice: Indices
    """Its gait at each point of the support."""


@dataclass(frozen=True)
class Subject:
    """What a report is about. `rules` are those that it is compared with, if there are any."""

    source: Policy | Rules
    rules: Rules | None
    worst: WorstCases
    evaluation: Evaluation

    @property
    def problem(self) -> Problem:
        """The model of the log that the report was given."""
        return self.worst.problem

    @property
    def settings(self) -> Settings:
        """The settings, with every radius and the penalty of a fall worked out."""
        return self.problem.settings

    @property
    def policy(self) -> Policy | None:
        """The trained policy, or None if the report is about a rule table."""
        return self.source if isinstance(self.source, Policy) else None

    @property
    def per_km(self) -> float:
        """The number of segments in a kilometre."""
        return 1000 / self.settings.segment_length

    @cached_property
    def ours(self) -> Entry:
        """The policy or the rule table itself."""
        name = "This policy" if self.policy else "These rules"
        return self._entry(name, self.evaluation, served(self.source, self.problem))

    @cached_property
    def ruled(self) -> Entry | None:
        """The rules that it is compared with."""
        if not (self.rules and self.evaluation.rules):
            return None
        return self._entry("Your rules", self.evaluation.rules, served(self.rules, self.problem))

    @cached_property
    def best_fixed(self) -> Entry | None:
        """The cheapest gait of those that were tried, and may run, on all the logged ground."""
        best = self.evaluation.best_fixed
        return self.fixed(best) if best.is_rival else None

    @cached_property
    def entries(self) -> list[Entry]:
        """It, and then its rivals, with any other gait that the verdict turns on."""
        best, rival = self.best_fixed, self.evaluation.verdict.rival
        named = (
            g for g in self.evaluation.fixed if g.name == rival and best and g is not best.scores
        )
        return [*filter(None, (self.ours, self.ruled, best)), *map(self.fixed, named)]

    @cached_property
    def observations(self) -> Floats:
        """The points of the support, with their context in its own units."""
        return self.problem.ranges.unscale(self.problem.points)

    @cached_property
    def typical(self) -> Floats:
        """The mean observation in the log."""
        return np.asarray(self.problem.support.weights @ self.observations)

    def fixed(self, gait: Baseline) -> Entry:
        """Returns the entry for always using one gait."""
        return self._entry(f"Always {gait.name}", gait, always(number_of(gait.name, self.problem)))

    def cost(self, entry: Entry) -> float:
        """Returns an entry's cost. The policy's lies as far from its hardest rival's as judged."""
        evaluation = self.evaluation
        for rival in (evaluation.rules, *evaluation.fixed) if entry is self.ours else ():
            if rival and rival.name == evaluation.verdict.rival and rival.held_out_difference:
                return cost_of(rival) + rival.held_out_difference.estimate
        return cost_of(entry.scores)

    def share(self, where: Mask) -> float:
        """Returns the share of the logged ground that lies at some points of the support."""
        return float(self.problem.support.weights @ where)

    def estimate(self, choice: Indices, where: Mask) -> DirectEstimate:
        """Returns the model's means for a choice of gaits, on a part of the logged ground."""
        weights = occupancy(self.problem, choice)
        weights *= weights.new_tensor(where / self.share(where))
        return direct_estimate(self.problem, weights)

    def use(self, choice: Indices, where: Mask | bool = True) -> dict[str, float]:
        """Returns the share of the logged ground that each gait gets, the largest first."""
        shares = np.bincount(choice, self.problem.support.weights * where)
        order = np.argsort(-shares, kind="stable")
        return {self.problem.gaits[code]: float(shares[code]) for code in order if shares[code]}

    def _entry(self, name: str, scores: PolicyValue, choose: Chooser) -> Entry:
        return Entry(name, scores, choose, choose(self.problem.points))


def cost_of(scores: PolicyValue) -> float:
    """Returns the cost that the verdict goes by."""
    return scores.held_out_cost.estimate if scores.held_out_cost else scores.nominal_cost
