"""Compares a policy with other ways of choosing gaits, on the same logged runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from dro_gait.arrays import Floats
from dro_gait.evaluation.choosers import always, on_logged_rows, served, tabular
from dro_gait.evaluation.direct_method import DirectEstimate, direct_estimate, occupancy
from dro_gait.evaluation.doubly_robust import DoublyRobust
from dro_gait.evaluation.intervals import FEWEST_RUNS, Interval, effective_runs, over_runs
from dro_gait.evaluation.off_support import Chooser
from dro_gait.evaluation.safe_gait import TRIED_ENOUGH
from dro_gait.serving.forbid import Forbidden
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules
from dro_gait.training.constraints import departures
from dro_gait.training.problem import Problem, cheapest

_TWO_SIDED_95 = 1.96


@dataclass(frozen=True)
class Contender:
    """One way of choosing gaits, with what the model and the logged costs say of it."""

    name: str
    choose: Chooser
    occupancy: Tensor
    direct: DirectEstimate
    totals: Floats
    """The doubly robust walking cost and whole cost of each run, (2, runs)."""
    is_rival: bool
    """Whether its figures count: it was tried on the logged ground, and is not forbidden there."""


class Comparison:
    """Holds the estimates of one named policy, and gives its difference from any contender."""

    def __init__(self, source: Policy | Rules, problem: Problem) -> None:
        """The problem must have been formulated with `hold_out`, and with the gaits of `source`."""
        self.problem, self.sizes = problem, np.bincount(problem.log.run.codes)
        self.has_intervals = effective_runs(self.sizes) >= FEWEST_RUNS
        self._folds = problem.outlook_at(problem.support.centres, slice(None))
        self._estimator = DoublyRobust(problem, self._folds.forecast)
        self._fixed_totals = self._estimator.totals_of_fixed_gaits()
        self.policy = self.served("rules" if isinstance(source, Rules) else "the policy", source)
        self.seen_share = seen_share(source, problem) if isinstance(source, Policy) else 0.0
        self._optimism = 0.0
        if isinstance(source, Policy) and self.seen_share and self.has_intervals:
            optimism = math.sqrt(self.seen_share) * self._learner_optimism(source)
            # No difference is charged more than the policy's own cost is.
            own = self._interval(self.policy.totals, self.policy.occupancy, False)
            self._optimism = min(optimism, (own.high - own.low) / 4) if own else 0.0

    def served(self, name: str, source: Policy | Rules) -> Contender:
        """Estimates a policy or a table of rules, as the selector would serve it."""
        rows = on_logged_rows(source, self.problem)
        first, last = torch.stack(rows.aminmax()).tolist()
        # One gait throughout must not differ from that fixed gait, not even by rounding.
        totals = self._fixed_totals[first] if first == last else self._estimator.totals(rows)
        return self._contender(name, served(source, self.problem), totals)

    def fixed(self, gait: int) -> Contender:
        """Estimates running one gait on every terrain."""
        problem, name = self.problem, self.problem.gaits[gait]
        contender = self._contender(name, always(gait), self._fixed_totals[gait])
        forbidden = Forbidden(problem.settings)
        barred = forbidden and forbidden.mask([name], problem.log.observations).any()
        return replace(contender, is_rival=False) if barred else contender

    def non_robust(self) -> Contender:
        """Estimates `erm`, with what it would choose for each row had it not seen the row's run."""
        outlook, folds = self.problem.outlook, self._folds
        choice = cheapest(outlook.forecast.nominal, outlook.allowed).numpy(force=True)
        rows = self._held_out(cheapest(folds.forecast.nominal, folds.allowed))
        return self._contender("erm", tabular(choice, self.problem), self._estimator.totals(rows))

    def cost(self, contender: Contender) -> Interval | None:
        """Returns a contender's doubly robust cost, or None if there are too few runs."""
        # A policy that runs one gait everywhere costs what that gait does.
        chooses = contender is self.policy and int(contender.occupancy.any(1).sum()) > 1
        return self._interval(contender.totals, contender.occupancy, chooses)

    def expected_cost(self, contender: Contender) -> float:
        """Returns a contender's doubly robust cost, or with too few runs the model's."""
        held_out = self.cost(contender)
        return held_out.estimate if held_out else contender.direct.nominal_cost

    def best_fixed(self, fixed: Sequence[Contender]) -> Contender:
        """Returns the cheapest of these gaits, and a rival if any is one."""
        return min(fixed, key=lambda gait: (not gait.is_rival, self.expected_cost(gait)))

    def difference(self, other: Contender) -> Interval | None:
        """Returns the policy's cost less the other's, or None if there are too few runs."""
        totals, weights = self.policy.totals - other.totals, self.policy.occupancy - other.occupancy
        return self._interval(totals, weights, bool(totals.any()))

    def _contender(self, name: str, choose: Chooser, totals: Floats) -> Contender:
        weights = occupancy(self.problem, choose(self.problem.points))
        direct = direct_estimate(self.problem, weights)
        is_rival = direct.untried_share <= TRIED_ENOUGH
        return Contender(name, choose, weights, direct, totals, is_rival)

    def _interval(self, totals: Floats, weights: Tensor, optimistic: bool) -> Interval | None:
        """It spans two estimates: one from the falls that happened, and one from the model's.

        The first alone would be too sure of itself whenever the log happens to hold no fall.
        """
        if not self.has_intervals:
            return None
        walking, whole = (over_runs(each, self.sizes) for each in totals)
        middle, reach = walking.estimate, walking.high - walking.estimate
        for risk in self.problem.outlook.forecast.risks.values():
            spread = risk.error_of_sum(weights, risk.hazards.empirical_variance)
            chance, error = torch.stack([(weights * risk.chance).sum(), spread]).tolist()
            middle += risk.penalty * chance
            reach = math.hypot(reach, _TWO_SIDED_95 * risk.penalty * error)
        low, high = min(whole.low, middle - reach), max(whole.high, middle + reach)
        # Choosing what looks best gains no more than the noise that it chooses among.
        optimism = min(self._optimism, (high - low) / 4) * optimistic
        return Interval(whole.estimate + optimism, low, high + optimism)

    def _learner_optimism(self, policy: Policy) -> float:
        """How much cheaper training on these rows looks on them than on runs that it did not see.

        A policy that saw only a share of the rows has about the square root of that share of it.
        """
        problem, folds = self.problem, self._folds
        costs = problem.ambiguity_sets().worst_costs(policy.settings.method, folds.guarded)
        choice = cheapest(costs, folds.allowed)
        if policy.baseline:
            ruled = served(policy.baseline, problem)(problem.support.centres)
            rules = torch.as_tensor(ruled, device=problem.device).expand_as(choice)
            limit = problem.settings.max_fall_rate
            better = departures(folds.guarded, choice[:, None], folds.tried, limit)
            choice = choice.where(better.gather(1, rules[:, None])[:, 0], rules)
        seen = self._estimator.totals(choice[0].index_select(0, problem.cells.cell))
        gap = self._estimator.totals(self._held_out(choice))[1].sum() - seen[1].sum()
        return max(0.0, float(gap) / len(problem.log))

    def _held_out(self, choice: Tensor) -> Tensor:
        """From each fit's choice in each cell to each row's, by the fit that left it out."""
        cells = self.problem.cells
        return choice[-cells.folds :, None].expand(-1, cells.gaits, -1).take(cells.index)


def seen_share(policy: Policy, problem: Problem) -> float:
    """Returns about what share of the problem's rows the policy was trained on."""
    known, log = policy.data.get("fingerprints", ()), problem.log
    if policy.data.get("sha256") == log.digest():
        return 1.0
    hashes = (log.take(rows).fingerprints() for rows in problem.cells.chunks())
    found = int(np.isin(known, np.concatenate([*hashes])).sum()) if known else 0
    # Two, since one of a million rows may share a hash by chance.
    if found < min(2, len(known) or 1):
        return 0.0
    return min(1.0, float(policy.data["rows"]) * found / len(known) / len(log))
