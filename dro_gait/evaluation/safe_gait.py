"""Whether the safe gait deserves its name, and which gait would."""

import numpy as np

from dro_gait.evaluation.direct_method import direct_estimate, occupancy
from dro_gait.training.problem import Problem, mask, table

TRIED_ENOUGH = 0.05
"""A gait speaks for the logged terrain if it is untried on no more than this share of it."""


def suggest_safe_gait(problem: Problem) -> str | None:
    """Returns a gait that has met all the logged ground and is shown to be under the fall limit.

    That is the configured one if it qualifies, and otherwise the one whose worst ground is best.
    """
    if not (falls := problem.outlook.forecast.falls):
        return None
    fit = []
    for code, gait in enumerate(problem.gaits):
        estimate = direct_estimate(problem, occupancy(problem, np.full(len(problem.points), code)))
        steady = (estimate.fall_chance_high or 0) <= problem.settings.max_fall_rate
        if steady and estimate.untried_share <= TRIED_ENOUGH:
            fit.append(gait)
    if problem.settings.safe_gait in fit:
        return problem.settings.safe_gait
    worst = table(falls.high)[problem.support.weights > 0].max(0)
    return min(fit, key=lambda gait: worst[problem.gaits.index(gait)], default=None)


def safe_gait_danger(problem: Problem) -> float | None:
    """Returns the safe gait's highest chance of a fall, if it is shown to be over the limit."""
    falls, safe = problem.outlook.forecast.falls, problem.settings.safe_gait
    if not falls or safe not in problem.gaits:
        return None
    code = problem.gaits.index(safe)
    chance, low = (table(each[code]) for each in (falls.chance, falls.low))
    logged = (problem.support.weights > 0) & mask(problem.outlook.tried[code])
    over = logged & (low > problem.settings.max_fall_rate)
    return float(chance[over].max()) if over.any() else None
