"""Policies, rules and fixed gaits, each as a function from a problem's inputs to its gaits."""

import numpy as np
import torch
from torch import Tensor

from dro_gait.arrays import Floats, Indices
from dro_gait.config import spelled_as
from dro_gait.errors import DroGaitError
from dro_gait.evaluation.off_support import Chooser
from dro_gait.outcomes.clusters import locate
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


def on_logged_rows(source: Policy | Rules, problem: Problem) -> Tensor:
    """Returns the choice of `served` for each of the problem's rows, on the problem's device.

    A GPU runs a policy's network itself. Rules and `forbid` are applied only by the serving code,
    so whatever has them is run on the host.
    """
    inputs = problem.cells.inputs
    if inputs.is_cpu or isinstance(source, Rules) or not _is_network_alone(source, problem):
        return torch.as_tensor(served(source, problem)(problem.terms.inputs), device=inputs.device)
    point, choices = locate(source.space, inputs), []
    handicaps, *layers = map(inputs.new_tensor, (source.handicaps, *source.layers))
    for rows in problem.cells.chunks(max(map(len, layers))):
        scores = inputs[rows]
        for depth, layer in enumerate(layers):
            scores = torch.addmm(layer[-1], scores.relu() if depth else scores, layer[:-1])
        choices.append((scores + handicaps[point[rows]]).argmax(1))
    choice = torch.cat(choices)
    if (safe := source.settings.safe_gait) in source.gaits:
        familiar = torch.as_tensor(source.familiar, device=inputs.device)[point]
        choice = choice.where(familiar & source.ranges.cover(inputs), source.gaits.index(safe))
    return choice.new_tensor([number_of(gait, problem) for gait in source.gaits])[choice]


def always(gait: int) -> Chooser:
    """Returns the choice of one gait on every terrain."""
    return lambda inputs: np.full(len(inputs), gait)


def tabular(choice: Indices, problem: Problem) -> Chooser:
    """Returns the choice of the gait `choice[i]` around point i of the support."""
    return lambda inputs: choice[problem.support.space.locate(inputs)]


def number_of(gait: str, problem: Problem) -> int:
    """Returns the place of a gait, however it is spelled, among the problem's."""
    return problem.gaits.index(spelled_as(gait, problem.gaits) or gait)


def _is_network_alone(policy: Policy, problem: Problem) -> bool:
    """Whether the network and its tables alone decide, on the problem's inputs as they are."""
    alike = policy.settings.observed == problem.settings.observed
    ruled = policy.baseline or policy.settings.forbid or problem.settings.forbid
    return alike and not ruled and np.array_equal(policy.ranges.ends, problem.ranges.ends)
