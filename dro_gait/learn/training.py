"""From a problem to the policy that is served."""

import torch

from dro_gait.learn.descent import descend
from dro_gait.learn.network import Network
from dro_gait.learn.problem import Problem
from dro_gait.learn.progress import Progress, silent
from dro_gait.serve.policy import Policy


def fit(problem: Problem, progress: Progress = silent) -> Policy:
    log, settings, table = problem.log, problem.settings, problem.table
    network = Network(
        len(settings.terrains),
        len(problem.gaits),
        settings.model,
        torch.Generator().manual_seed(settings.seed),
        problem.device,
    )
    points, costs, allowed = map(problem.tensor, (problem.points, table.worst, table.allowed))
    with torch.enable_grad():
        descend(network, points, costs, allowed, problem.geometry, problem.support.budget, progress)
    data = {"sha256": log.digest(), "rows": len(log), "runs": len(log.run.names)}
    space = problem.support.space
    return Policy(
        problem.gaits, settings, data, network.export(), space, table.worst, table.allowed
    )
