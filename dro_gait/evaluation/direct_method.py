"""The direct method: what the outcome model alone expects of a way of choosing gaits."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dro_gait.arrays import Indices
from dro_gait.outcomes.forecast import UPPER_LIMIT
from dro_gait.training.problem import Problem


@dataclass(frozen=True)
class DirectEstimate:
    """Means over the logged terrains. Those of falls are None if the log says nothing of falls."""

    nominal_cost: float
    """The expected cost of a segment."""
    energy: float | None
    """The expected energy of a segment, if energy is in the cost."""
    fall_chance: float | None
    """The chance of falling or getting stuck in one segment."""
    fall_chance_high: float | None
    """Its 95% upper limit."""
    falls_per_km: float | None
    falls_per_km_high: float | None
    untried_share: float
    """The share of the logged terrain on which the gait that is chosen was never tried."""


def occupancy(problem: Problem, choice: Indices) -> Tensor:
    """Returns (gaits, points): how much of the logged terrain lies at each point, by its gait."""
    weights = np.zeros((len(problem.gaits), len(choice)))
    weights[choice, np.arange(len(choice))] = problem.support.weights
    return torch.as_tensor(weights, device=problem.device)


def direct_estimate(problem: Problem, weights: Tensor) -> DirectEstimate:
    """Returns the model's means under the `occupancy` of some choice."""
    forecast, per_km = problem.outlook.forecast, 1000 / problem.settings.segment_length
    energy, falls = forecast.weighted.get("energy"), forecast.falls
    tables = {"cost": forecast.nominal, "untried": ~problem.outlook.tried}
    tables |= {"energy": energy[1].mean} if energy else {}
    sums = {name: (weights * values).sum() for name, values in tables.items()}
    if falls:
        error = falls.error_of_sum(weights, falls.hazards.variance)
        sums["chance"] = (weights * falls.chance).sum()
        sums["high"] = (sums["chance"] + UPPER_LIMIT * error).clamp(max=1)
    means = dict(zip(sums, torch.stack([*sums.values()]).tolist(), strict=True))
    chance, high = means.get("chance"), means.get("high")
    return DirectEstimate(
        nominal_cost=means["cost"],
        energy=means.get("energy"),
        fall_chance=chance,
        fall_chance_high=high,
        falls_per_km=chance and chance * per_km,
        falls_per_km_high=high and high * per_km,
        untried_share=means["untried"],
    )
