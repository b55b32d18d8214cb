"""Policies, rules and fixed gaits, each as a function from a problem's inputs to its gaits."""

import numpy as np

from dro_gait.arrays import Floats, Indices
from dro_gait.config import spelled_as
from dro_gait.errors import DroGaitError
from dro_gait.evaluation.off_support import Chooser
from dro_gait.serving.forbid import Forbidden
from dro_gait.serving.policy import Policy
from dro_gait.serving.rules import Rules
from dro_gait.training.problem import Problem


def served(source: Policy | Rules, problem: Problem) -> Chooser:
    """Returns the choice of a policy or of rules, with the safe gait wherever it is forbidden."""
    settings, forbidden = problem.settings, Forbidden(problem.settings)
    observed = source.observed if isinstance(source, Rules) else source.settings.observed
    if not set(observed) <= set(settings.observed):
        raise DroGaitError("the policy has other classes or context: match its settings")
    columns = [settings.observed.index(name) for name in observed]
    numbers = np.array([number_of(gait, problem) for gait in source.gaits])

    def choose(inputs: Floats) -> Indices:
        observations = problem.ranges.unscale(inputs)
        own = observations if observed == settings.observed else observations[:, columns]
        choice: Indices = numbers[
            source.choose(own if isinstance(source, Rules) else source.ranges.scale(own))
        ]
        if forbidden and settings.safe_gait in problem.gaits:
            barred = forbidden.mask(problem.gaits, observations)[np.arange(len(choice)), choice]
            choice[barred] = problem.gaits.index(settings.safe_gait)
        return choice

    return choose


def always(gait: int) -> Chooser:
    """Returns the choice of one gait on every terrain."""
    return lambda inputs: np.full(len(inputs), gait)


def tabular(choice: Indices, problem: Problem) -> Chooser:
    """Returns the choice of the gait `choice[i]` around point i of the support."""
    return lambda inputs: choice[problem.support.space.locate(inputs)]


def number_of(gait: str, problem: Problem) -> int:
    """Returns the place of a gait, however it is spelled, among the problem's."""
    return problem.gaits.index(spelled_as(gait, problem.gaits) or gait)
