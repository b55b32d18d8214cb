"""Step one of DR-OPE: each gait's worst cost at each point, within a ball around its outcomes."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from dro_gait.outcomes.forecast import Forecast, LimitMargin
from dro_gait.outcomes.model import OutcomeModel
from dro_gait.robust.kl import Term, of_sum
from dro_gait.robust.steps import StepPenalty, step_margin
from dro_gait.robust.unbalanced import of_slope_and_steps

_ATOMS = 16
"""Between the limit and three deviations below the mean. Twice as many move a cost by under 2%."""
_INLIERS = 3.0
"""The outlier penalty starts this many deviations above the mean."""
_OUTLIER_SLOPE = 2.0
"""Over 1, so that the farther an outlier lies, the less it counts."""


@dataclass(frozen=True)
class AmbiguitySets:
    """The worst expected cost m(x, a), (..., gaits, points), under each choice of `method`.

    Each outcome is measured in its own radius, and all share a budget of 1. Every method but `erm`
    adds an uncertainty penalty, so that thin data never looks cheap.
    """

    model: OutcomeModel
    radii: Mapping[str, float]
    kl_budget: float

    def worst_costs(self, method: str, forecast: Forecast) -> Tensor:
        """Returns the table of the named method."""
        costs: Tensor = getattr(self, method)(forecast)
        return costs

    def erm(self, forecast: Forecast) -> Tensor:
        """Returns the expected cost, with no ball around it."""
        return forecast.nominal

    def wasserstein(self, forecast: Forecast) -> Tensor:
        """Returns the cost when outcomes move as far as their radii allow."""
        steps = self._steps(forecast)
        margin = step_margin(steps, self._slope(forecast), ordered=len(steps) == 1)
        return forecast.nominal + forecast.uncertainty_penalty + margin

    def kl(self, forecast: Forecast) -> Tensor:
        """Returns the cost when outcomes are reweighted by `kl_budget` nats."""
        terms = self._weighted_terms(forecast, outlier_slope=0.0)
        for risk in forecast.risks.values():
            chances = torch.stack([1 - risk.chance, risk.chance], -1)
            terms.append((chances.new_tensor([0, risk.penalty]), chances))
        return forecast.walking + forecast.uncertainty_penalty + of_sum(terms, self.kl_budget)

    def unbalanced(self, forecast: Forecast) -> Tensor:
        """Returns the cost under both, discounting outliers of weighted outcomes but no fall."""
        terms = self._weighted_terms(forecast, _OUTLIER_SLOPE)
        slope, steps = self._slope(forecast), self._steps(forecast)
        margin = of_slope_and_steps(terms, slope, steps, beta=1 / self.kl_budget)
        return forecast.nominal + forecast.uncertainty_penalty + margin

    def _slope(self, forecast: Forecast) -> Tensor:
        squares = torch.zeros_like(forecast.walking)
        for name, (weight, estimate) in forecast.weighted.items():
            # One radius on a scalar cost would raise all gaits alike, and change no choice.
            growth = estimate.scale / self.model.outcomes[name].noise if name == "cost" else 1.0
            squares += (weight * self.radii[name] * growth) ** 2
        return squares.sqrt()

    def _steps(self, forecast: Forecast) -> list[StepPenalty]:
        return [
            StepPenalty(*_atoms(risk.margin, self.radii[name]), risk.penalty)
            for name, risk in forecast.risks.items()
            if risk.margin and risk.penalty
        ]

    def _weighted_terms(self, forecast: Forecast, outlier_slope: float) -> list[Term]:
        """Each weighted outcome around its mean, less its outlier penalty."""
        terms = []
        for name, (weight, estimate) in forecast.weighted.items():
            residuals, mass = self.model.outcomes[name].histogram()
            discounted = residuals - outlier_slope * (residuals - _INLIERS).clamp(min=0)
            terms.append((weight * estimate.scale[..., None] * discounted, mass))
        return terms


def _atoms(margin: LimitMargin, radius: float) -> tuple[Tensor, Tensor]:
    """The mass that is still short of the limit, nearest first, and its distance in radii."""
    room = (-margin.estimate.mean / margin.scale)[..., None]
    span, shares = (room + 3).clamp(min=0), torch.linspace(0, 1, _ATOMS + 1).to(room)
    mass = margin.tail.survival(torch.addcmul(room, span, shares, value=-1)).diff()
    middles = (shares[1:] + shares[:-1]) / 2
    return mass, margin.distance(-span * margin.scale[..., None] * middles).div_(max(radius, 1e-30))
