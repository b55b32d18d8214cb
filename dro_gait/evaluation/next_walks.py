"""Which terrain and gait to record next, to lower the worst case most."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.outcomes.events import PRIOR_CHANCE
from dro_gait.training.problem import Problem, chosen

_WORTH_A_WALK = 5e-5
"""As a share of the worst case."""


class NextWalk(NamedTuple):
    gait: str
    observation: Floats
    gain: float
    """How far the worst case would fall, if many walks there bore out the present trend."""


def next_walks(problem: Problem, count: int = 3) -> Iterator[NextWalk]:
    """The best first, each on top of those before it.

    Rows take away the allowance for thin data around them. What that saves is weighed by the worst
    distribution, which is the worst case's gradient.
    """
    model, settings, choice = problem.model, problem.settings, problem.cheapest(problem.worst)
    weights = problem.adversary(choice).distribution
    held = weights > 0
    weights, cost = weights[held], chosen(problem.worst, choice)[held]
    settle = problem.balls().wasserstein
    worst, settled = problem.worst[held], model.table(lambda each: settle(each.settled()))[held]
    # Nobody is sent to try a gait where its rows say that it falls.
    fit = (model.allowed | ~(model.fall > max(settings.max_fall_rate, PRIOR_CHANCE)))[held]

    sites, bearing = problem.support.centres, model.survey.closeness[held]

    def after(gait: int) -> Floats:
        """(points, sites): the cost at each point, once the gait has walked at each site."""
        lowered = worst[:, gait, None] - bearing * (worst - settled)[:, gait, None]
        usable = fit[:, gait, None] & (model.allowed[held, gait, None] | (bearing > 0.1))
        return np.where(usable, np.minimum(lowered, cost[:, None]), cost[:, None])

    for _ in range(count):
        gains = np.array([weights @ cost - weights @ after(g) for g in range(len(problem.gaits))])
        gait, site = map(int, np.unravel_index(gains.argmax(), gains.shape))
        if gains[gait, site] <= _WORTH_A_WALK * abs(problem.optimum):
            return
        yield NextWalk(problem.gaits[gait], problem.ranges.unscale(sites)[site], gains[gait, site])
        cost = after(gait)[:, site]
