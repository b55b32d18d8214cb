"""Step one of DR-OPE: a gait's worst cost at each point, within a ball around its outcomes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dro_gait.arrays import Floats
from dro_gait.outcomes.forecast import Forecast
from dro_gait.robust.kl import Term, of_sum
from dro_gait.robust.steps import StepPenalty, step_margin
from dro_gait.robust.unbalanced import of_slope_and_steps

_INLIERS = 4.0
"""The outlier penalty starts this many mean absolute residuals from the trend."""
_OUTLIER_SLOPE = 2.0


@dataclass(frozen=True)
class AmbiguitySets:
    """A method for each of the `method` setting's choices."""

    radii: Mapping[str, float]
    kl_budget: float
    noise: Mapping[str, float]
    device: torch.device

    def erm(self, forecast: Forecast) -> Floats:
        return forecast.nominal

    def wasserstein(self, forecast: Forecast) -> Floats:
        margin = step_margin(self._cliffs(forecast), self._slope(forecast))
        return (self._fixed(forecast) + _array(margin)).clip(min=forecast.nominal)

    def kl(self, forecast: Forecast) -> Floats:
        terms = self._linear_terms(forecast, outlier_slope=0.0)
        for near in forecast.limited.values():
            chance = self._tensor(np.column_stack([1 - near.chance, near.chance]))
            terms.append((chance.new_tensor([0, near.penalty]), chance))
        return forecast.linear + forecast.doubt + _array(of_sum(terms, self.kl_budget))

    def unbalanced(self, forecast: Forecast) -> Floats:
        """Only weighted outcomes have an outlier penalty, so no fall is ever discounted."""
        terms = self._linear_terms(forecast, _OUTLIER_SLOPE)
        margin = of_slope_and_steps(
            terms, self._slope(forecast), self._cliffs(forecast), beta=1 / self.kl_budget
        )
        return self._fixed(forecast) + _array(margin)

    def _fixed(self, forecast: Forecast) -> Floats:
        events = (near.penalty * near.certain for near in forecast.limited.values())
        return sum(events, forecast.linear + forecast.doubt)

    def _slope(self, forecast: Forecast) -> Tensor:
        squares = np.zeros_like(forecast.fall)
        for name, (weight, estimate) in forecast.weighted.items():
            # One radius on a scalar cost would raise all gaits alike, and change no choice.
            growth = estimate.scale / self.noise[name] if name == "cost" else 1.0
            squares += (weight * self.radii[name] * growth) ** 2
        return self._tensor(np.sqrt(squares))

    def _cliffs(self, forecast: Forecast) -> list[StepPenalty]:
        cliffs = []
        for name, near in forecast.limited.items():
            distance = (near.gaps - near.doubt[:, None]).clip(min=0) / max(self.radii[name], 1e-30)
            mass = near.mass * (1 - near.certain[:, None])
            cliffs.append(StepPenalty(self._tensor(mass), self._tensor(distance), near.penalty))
        return cliffs

    def _linear_terms(self, forecast: Forecast, outlier_slope: float) -> list[Term]:
        """Each weighted outcome around its mean, less its outlier penalty."""
        terms = []
        for weight, estimate in forecast.weighted.values():
            offsets, mass = estimate.atoms()
            offsets -= (offsets * mass).sum(1, keepdims=True)
            penalty = outlier_slope * (offsets - _INLIERS * estimate.scale[:, None]).clip(min=0)
            terms.append((self._tensor(weight * (offsets - penalty)), self._tensor(mass)))
        return terms

    def _tensor(self, array: Floats) -> Tensor:
        return torch.as_tensor(array, device=self.device)


def _array(tensor: Tensor) -> Floats:
    return tensor.numpy(force=True)
