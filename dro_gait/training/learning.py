"""From a problem to the policy that is served."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from dro_gait.arrays import Floats
from dro_gait.config import spelled_as
from dro_gait.outcomes.forecast import Forecast
from dro_gait.progress import Progress, silent
from dro_gait.robust.kl import soft_mean
from dro_gait.robust.sampled import sample
from dro_gait.robust.wasserstein import smoothed_dual
from dro_gait.serving.drift import moments
from dro_gait.serving.policy import Policy
from dro_gait.serving.risk import CostModel, TiltModel
from dro_gait.serving.rules import Rules
from dro_gait.training.constraints import departures, explorable
from dro_gait.training.descent import Dual, Schedule, descend, schedule_for
from dro_gait.training.geometry import geometry_of
from dro_gait.training.network import Network
from dro_gait.training.problem import Problem, mask, table

_SAMPLED_SOURCES, _SAMPLED_TARGETS = 128, 1024
"""A step of BSGD on this many pairs takes about as long as the network's own."""
_FINGERPRINTS = 256
"""They show what share of a policy's rows a later log holds to within a few per cent."""


def learn(
    problem: Problem,
    baseline: Rules | None = None,
    progress: Progress = silent,
    schedule: Schedule | None = None,
) -> Policy:
    """Trains a policy by DR-OPL. With a `baseline`, it departs from that only on evidence."""
    settings, allowed = problem.settings, problem.outlook.allowed
    generator = torch.Generator().manual_seed(settings.seed)
    shape = len(settings.observed), len(problem.gaits)
    network = Network(*shape, settings.model, generator, problem.device)
    points = torch.as_tensor(problem.points, device=problem.device)
    costs, ball = problem.worst_costs(settings.method), terrain_dual(problem, generator)
    schedule = schedule or schedule_for(settings, len(points), len(problem.gaits))
    with torch.enable_grad():
        curve = descend(network, points, costs, allowed, *ball, schedule, progress)

    log = problem.log
    spaced = np.linspace(0, len(log) - 1, min(len(log), _FINGERPRINTS), dtype=np.intp)
    data = {
        "sha256": log.digest(),
        "rows": len(log),
        "runs": len(log.run.names),
        "fingerprints": log.take(spaced).fingerprints().tolist(),
        "curve": [float(f"{value:.4g}") for value in curve.tolist()],
    }
    policy = replace(_policy(problem, network.export()), data=data)
    if not baseline:
        return policy
    choice = torch.as_tensor(policy.choose(problem.points), device=problem.device)[None]
    better = departures(
        problem.outlook.guarded, choice, problem.outlook.tried, settings.max_fall_rate
    )
    return replace(_under_rules(policy, baseline), departures=mask(better))


def exploration_guide(problem: Problem) -> Policy:
    """Returns an untrained policy whose `allowed` gaits are those that exploration may draw."""
    rows = problem.cells.counts[0].sum(1, keepdim=True)
    falls, limit = problem.outlook.guarded.falls, problem.settings.max_fall_rate
    drawable = explorable(falls, rows, limit) if falls else torch.ones_like(problem.outlook.allowed)
    return replace(_untrained(problem), allowed=mask(drawable))


def terrain_dual(problem: Problem, generator: torch.Generator) -> tuple[Dual, float]:
    """Returns the dual of the method's ball around the terrains, and its budget."""
    settings, budget = problem.settings, problem.support.budget(problem.radii["terrain"].value)
    geometry = geometry_of(problem.support, problem.device, rough=True)
    points = torch.as_tensor(problem.points, device=problem.device)
    weights = torch.as_tensor(problem.support.weights)

    def full(loss: Tensor, multiplier: Tensor, eta: Tensor) -> Tensor:
        loss, multiplier, eta = (part.to(geometry.mass) for part in (loss, multiplier, eta))
        return smoothed_dual(geometry, loss, budget, multiplier, eta)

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


def _policy(problem: Problem, layers: tuple[Floats, ...]) -> Policy:
    outlook, falls = problem.outlook, problem.outlook.guarded.falls
    return Policy(
        problem.gaits,
        problem.settings,
        {},
        layers,
        problem.support.space,
        table(problem.worst_costs()),
        mask(outlook.allowed),
        mask(outlook.tried.any(0)),
        moments(problem.terms.inputs),
        problem.ranges,
        table(falls.chance) if falls else None,
        table(falls.high) if falls else None,
        _cost_model(outlook.guarded, outlook.tried),
        _tilt_model(outlook.guarded, problem.settings.limits["tilt"].limit),
    )


def _untrained(problem: Problem) -> Policy:
    """It holds the model's tables, and prefers the safe gait."""
    layer = np.zeros((len(problem.settings.observed) + 1, len(problem.gaits)))
    layer[-1] = np.array(problem.gaits) == problem.settings.safe_gait
    return _policy(problem, (layer,))


def _under_rules(policy: Policy, rules: Rules) -> Policy:
    """Rules have an answer everywhere, so no ground is unfamiliar."""
    rows = (row._replace(gait=spelled_as(row.gait, policy.gaits) or row.gait) for row in rules.rows)
    return replace(
        policy,
        familiar=np.ones_like(policy.familiar),
        baseline=replace(rules, rows=tuple(rows)),
        departures=np.zeros_like(policy.allowed),
    )


def _cost_model(forecast: Forecast, tried: Tensor) -> CostModel:
    squares = ((weight * estimate.scale) ** 2 for weight, estimate in forecast.weighted.values())
    scale = sum(squares, torch.zeros_like(forecast.walking)).sqrt()
    walking, nominal, error = map(table, (forecast.walking, forecast.nominal, forecast.error))
    return CostModel(walking, table(scale), nominal, error, mask(tried))


def _tilt_model(forecast: Forecast, limit: float) -> TiltModel | None:
    if not ((falls := forecast.falls) and (margin := falls.margin) and margin.knee is not None):
        return None
    tables = margin.estimate.mean, margin.scale, falls.unannounced
    vectors = falls.hazards.mean[:, 0], margin.knee[None] - limit, margin.tail.log_survival
    return TiltModel(*map(table, (*tables, *vectors)))
