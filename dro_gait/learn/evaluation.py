"""DR-OPE of a policy as it is served, beside the best fixed gait."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from dro_gait.data.cost import total_cost
from dro_gait.errors import DroGaitError
from dro_gait.learn.between import Chooser
from dro_gait.learn.problem import Problem, chosen
from dro_gait.serve.policy import Policy
from dro_gait.terrain.fractions import Floats, Indices


@dataclass(frozen=True)
class Scores:
    nominal_cost: float
    """The outcome model's cost of a segment, on the logged terrains."""
    worst_case_cost: float
    """The exact dual of both balls; never the smoothed one."""
    gap: float
    """How far the worst case lies above the tabular optimum's, as a share of that."""
    falls_per_km: float | None
    """On the logged terrains. None if the log says nothing of falls."""


@dataclass(frozen=True)
class FixedGait(Scores):
    gait: str


@dataclass(frozen=True)
class Evaluation(Scores):
    best_fixed: FixedGait
    """The one gait with the lowest worst case."""
    doubly_robust_cost: float | None
    """The nominal cost, corrected by the logged costs. None unless all rows have a propensity."""
    doubly_robust_error: float | None
    """Its standard error, from the spread between runs. None with a single run."""


def assess(policy: Policy, problem: Problem) -> Evaluation:
    table, weights = problem.table, problem.support.weights
    optimum = problem.value(problem.optimum)

    def scores(choose: Chooser, bound: float) -> dict[str, Any]:
        choice = choose(problem.points)
        falls = weights @ chosen(table.fall, choice) * 1000 / problem.settings.segment_length
        return {
            "nominal_cost": float(weights @ chosen(table.nominal, choice)),
            "worst_case_cost": bound,
            "gap": (problem.value(choice) - optimum) / max(abs(optimum), 1e-12),
            "falls_per_km": None if math.isnan(falls) else float(falls),
        }

    served = partial(_choices, policy, problem)
    gait, fixed_bound = _best_fixed(problem)
    estimate, error = _doubly_robust(served, problem)
    return Evaluation(
        **scores(served, problem.bound(served)),
        best_fixed=FixedGait(**scores(_always(gait), fixed_bound), gait=problem.gaits[gait]),
        doubly_robust_cost=estimate,
        doubly_robust_error=error,
    )


def suggest_safe_gait(problem: Problem) -> str:
    """The configured one if it stays under the fall limit on every terrain, else the gait whose
    worst terrain costs least."""
    table, safe = problem.table, problem.settings.safe_gait
    risk = table.fall.max(0)
    if safe in problem.gaits and risk[problem.gaits.index(safe)] <= problem.settings.max_fall_rate:
        return safe
    return problem.gaits[int(table.worst.max(0).argmin())]


def _choices(policy: Policy, problem: Problem, terrain: Floats) -> Indices:
    """The served gaits, numbered as the log numbers them."""
    choice = policy.choose(terrain)
    for index in np.unique(choice):
        if policy.gaits[index] not in problem.gaits:
            raise DroGaitError(
                f"the policy chooses {policy.gaits[index]!r}, which this log never ran: "
                "add data that has it"
            )
    numbers: Indices = np.searchsorted(problem.gaits, policy.gaits)
    return numbers[choice]


def _always(gait: int) -> Chooser:
    return lambda terrain: np.full(len(terrain), gait)


def _best_fixed(problem: Problem) -> tuple[int, float]:
    # A gait's mean is a floor under its worst case, so most gaits need no solve.
    floors = problem.support.weights @ problem.table.worst
    best, lowest = 0, math.inf
    for gait in floors.argsort():
        if floors[gait] >= lowest:
            break
        if (bound := problem.bound(_always(gait))) < lowest:
            best, lowest = int(gait), bound
    return best, lowest


def _doubly_robust(served: Chooser, problem: Problem) -> tuple[float | None, float | None]:
    log = problem.log
    if np.isnan(log.propensity).any():
        return None, None
    choice = served(log.terrain)
    modelled = problem.table.nominal[problem.support.space.locate(log.terrain), choice]
    surprise = total_cost(log.outcomes, problem.settings) - modelled
    terms = modelled + (choice == log.gait.codes) * surprise / log.propensity
    runs = len(log.run.names)
    if runs < 2:
        return float(terms.mean()), None
    deviations = np.bincount(log.run.codes, terms - terms.mean()) / len(log)
    return float(terms.mean()), math.sqrt(runs / (runs - 1) * (deviations @ deviations))
