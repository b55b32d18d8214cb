"""DR-OPE of one way to choose gaits, on the outcome model."""

import math
from dataclasses import dataclass

import numpy as np

from dro_gait.arrays import Floats, Indices
from dro_gait.errors import DroGaitError
from dro_gait.serving.policy import Policy
from dro_gait.training.off_support import Chooser
from dro_gait.training.problem import Problem, chosen


@dataclass(frozen=True)
class Scores:
    nominal_cost: float
    """The direct estimate: the outcome model's cost of a segment, on the logged terrains."""
    worst_case_cost: float
    """The exact dual of both balls; never the smoothed one."""
    gap: float
    """How far the worst case lies above the tabular optimum's, as a share of that."""
    fall_chance: float | None
    """In one segment, on the logged terrains. None if the log says nothing of falls."""
    falls_per_km: float | None


def score(choose: Chooser, problem: Problem, bound: float | None = None) -> Scores:
    choice, weights = choose(problem.points), problem.support.weights
    fall = float(weights @ chosen(problem.model.fall, choice))
    known = not math.isnan(fall)
    return Scores(
        float(weights @ chosen(problem.model.nominal, choice)),
        problem.bound(choose) if bound is None else bound,
        (problem.value(choice) - problem.optimum) / max(abs(problem.optimum), 1e-12),
        fall if known else None,
        fall * 1000 / problem.settings.segment_length if known else None,
    )


def served(policy: Policy, problem: Problem) -> Chooser:
    """The policy as the selector serves it, on the problem's inputs and with its gaits' numbers."""
    gaits, names = problem.gaits, problem.settings.observed
    columns = [names.index(name) for name in policy.settings.observed if name in names]
    if len(columns) < len(policy.settings.observed):
        raise DroGaitError("the policy has other classes or context: match its settings")
    numbers = np.array([gaits.index(name) if name in gaits else -1 for name in policy.gaits])

    def choose(inputs: Floats) -> Indices:
        choice = policy.choose(policy.ranges.scale(problem.ranges.unscale(inputs)[:, columns]))
        if len(unknown := choice[numbers[choice] < 0]):
            raise DroGaitError(
                f"the policy chooses {policy.gaits[unknown[0]]!r}, which this log never ran: "
                "add data that has it"
            )
        renumbered: Indices = numbers[choice]
        return renumbered

    return choose


def always(gait: int) -> Chooser:
    return lambda inputs: np.full(len(inputs), gait)


def best_fixed(problem: Problem) -> tuple[str, Scores]:
    """The one gait with the lowest worst case."""
    # A gait's mean is a floor under its worst case, so most gaits need no solve.
    floors = problem.support.weights @ problem.worst
    best, lowest = 0, math.inf
    for gait in floors.argsort():
        if floors[gait] >= lowest:
            break
        if (bound := problem.bound(always(gait))) < lowest:
            best, lowest = int(gait), bound
    return problem.gaits[best], score(always(best), problem, lowest)


def suggest_safe_gait(problem: Problem) -> str:
    """The configured one if it stays under the fall limit on every terrain, else the gait whose
    worst terrain costs least."""
    risk, safe = problem.model.fall.max(0), problem.settings.safe_gait
    if safe in problem.gaits and risk[problem.gaits.index(safe)] <= problem.settings.max_fall_rate:
        return safe
    return problem.gaits[int(problem.worst.max(0).argmin())]
