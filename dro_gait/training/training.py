"""From a problem to the policy that is served."""

import numpy as np
import torch
from torch import Tensor

from dro_gait.progress import Progress, silent
from dro_gait.robust.kl import soft_mean
from dro_gait.robust.sampled import sample
from dro_gait.robust.wasserstein import smoothed_dual
from dro_gait.serving.drift import moments
from dro_gait.serving.policy import Policy
from dro_gait.training.descent import Dual, Schedule, descend, schedule_for
from dro_gait.training.network import Network
from dro_gait.training.problem import Problem, geometry_of

_SAMPLED_SOURCES = 128
_SAMPLED_TARGETS = 1024
_FINGERPRINTS = 256


def fit(problem: Problem, progress: Progress = silent, schedule: Schedule | None = None) -> Policy:
    log, settings, allowed = problem.log, problem.settings, problem.model.allowed
    generator = torch.Generator().manual_seed(settings.seed)
    network = Network(
        len(settings.observed), len(problem.gaits), settings.model, generator, problem.device
    )
    points, costs, choices = map(problem.tensor, (problem.points, problem.objective, allowed))
    ball = terrain_ball(problem, generator)
    schedule = schedule or schedule_for(settings, *allowed.shape)
    with torch.enable_grad():
        curve = descend(network, points, costs, choices, *ball, schedule, progress)
    spaced = np.linspace(0, len(log) - 1, min(len(log), _FINGERPRINTS), dtype=np.intp)
    data = {
        "sha256": log.digest(),
        "rows": len(log),
        "runs": len(log.run.names),
        "fingerprints": log.take(spaced).fingerprints().tolist(),
        "curve": [float(f"{value:.4g}") for value in curve.tolist()],
    }
    layers, space = network.export(), problem.support.space
    tables = problem.worst, allowed, problem.model.familiar, moments(problem.inputs)
    return Policy(problem.gaits, settings, data, layers, space, *tables, problem.ranges)


def terrain_ball(problem: Problem, generator: torch.Generator) -> tuple[Dual, float]:
    """The method's dual, and its budget."""
    settings, budget = problem.settings, problem.budget()
    geometry = geometry_of(problem.support, problem.device, rough=True)
    points, weights = problem.tensor(problem.points), torch.as_tensor(problem.support.weights)

    def full(loss: Tensor, multiplier: Tensor, eta: Tensor) -> Tensor:
        loss, multiplier, eta = (part.to(geometry.mass) for part in (loss, multiplier, eta))
        return smoothed_dual(geometry, loss, budget, multiplier, eta, narrow=True)

    def sampled(loss: Tensor, multiplier: Tensor, eta: Tensor) -> Tensor:
        targets, cloud = sample(points, weights, _SAMPLED_SOURCES, _SAMPLED_TARGETS, generator)
        return smoothed_dual(cloud, loss[targets], budget, multiplier, eta)

    def kl(loss: Tensor, multiplier: Tensor, _: Tensor) -> Tensor:
        reweighted = soft_mean(loss[geometry.sources], geometry.mass, multiplier)
        return settings.kl_budget * multiplier + reweighted

    def erm(loss: Tensor, multiplier: Tensor, _: Tensor) -> Tensor:
        return (geometry.mass * loss[geometry.sources]).sum() + 0 * multiplier

    if settings.method in ("kl", "erm"):
        return (kl if settings.method == "kl" else erm), settings.kl_budget
    return (full if settings.gradient == "full" else sampled), budget
