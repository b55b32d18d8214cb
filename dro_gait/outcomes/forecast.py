"""What the outcome model expects of each gait at a set of points, as (..., gaits, points)."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from dro_gait.outcomes.hazards import Hazards
from dro_gait.outcomes.location_scale import Prediction
from dro_gait.outcomes.tail import Tail

UPPER_LIMIT = 2.0
"""The mean plus this many deviations is about the 95% quantile of any gamma, or above it."""


@dataclass(frozen=True)
class LimitMargin:
    """How near an outcome comes to its limit. `estimate` is of the outcome less the limit."""

    estimate: Prediction
    tail: Tail
    knee: Tensor | None = None
    """For tilt, whose margin is logarithmic, the limit + c of `TiltModel`."""

    @cached_property
    def scale(self) -> Tensor:
        """The predictive deviation, which holds the error of the mean too."""
        return self.estimate.scale.hypot(self.estimate.error)

    def distance(self, margin: Tensor) -> Tensor:
        """Returns how far the outcome lies under its limit, in its own unit, at these margins."""
        return -margin if self.knee is None else (margin / self.knee).expm1_().mul_(-self.knee)

    def chance(self, shift: Tensor | float = 0.0) -> Tensor:
        """Returns the chance of reaching the limit, were the outcome higher by `shift`."""
        return self.tail.survival(-(self.estimate.mean + shift) / self.scale)


@dataclass(frozen=True)
class Risk:
    """The chance of an event that costs `penalty`, and how well that chance is known."""

    penalty: float
    margin: LimitMargin | None
    hazards: Hazards
    exposed: Tensor
    """(points, k), or with a set of points for each gait."""

    @cached_property
    def foretold(self) -> Tensor:
        """The chance that near-misses alone foretell."""
        return self.margin.chance() if self.margin else torch.zeros_like(self.unannounced)

    @cached_property
    def unannounced(self) -> Tensor:
        """The chance of the events that give no warning."""
        return (self.exposed @ self.hazards.mean[..., 1:, None])[..., 0]

    @cached_property
    def chance(self) -> Tensor:
        """The posterior mean of the chance in one segment."""
        return (self.hazards.mean[..., :1] * self.foretold + self.unannounced).clamp(max=1)

    @cached_property
    def error(self) -> Tensor:
        """The deviation of `chance` from which its limits are taken."""
        return self.error_under(self.hazards.variance)

    def error_under(self, variance: Tensor) -> Tensor:
        """Returns the deviation of `chance`, given the variance of `hazards`."""
        hazards = (self.exposed.square() @ variance[..., 1:, None])[..., 0]
        return (hazards + variance[..., :1] * self.foretold.square() + self.swing.square()).sqrt()

    @cached_property
    def high(self) -> Tensor:
        """The 95% upper limit of `chance`."""
        return (self.chance + UPPER_LIMIT * self.error).clamp(max=1)

    @property
    def low(self) -> Tensor:
        """The lower limit of `chance`, as many deviations below it as `high` is above."""
        return self.chance - UPPER_LIMIT * self.error

    def error_of_sum(self, weights: Tensor, variance: Tensor) -> Tensor:
        """Returns the deviation of Σ weights × chance, given the variance of `hazards`."""
        loadings = torch.cat([(weights * self.foretold).sum(-1, True), weights @ self.exposed], -1)
        swing = (weights * self.swing).sum(-1)
        return ((loadings.square() * variance).sum((-2, -1)) + swing.square().sum(-1)).sqrt()

    @cached_property
    def swing(self) -> Tensor:
        """What one standard error in the outcome's mean would add to `chance`."""
        if not self.margin:
            return self.foretold
        higher = self.margin.chance(self.margin.estimate.error)
        return self.hazards.mean[..., :1] * (higher - self.foretold)


@dataclass(frozen=True)
class Forecast:
    """The distribution of each term of the cost."""

    weighted: dict[str, tuple[float, Prediction]]
    risks: dict[str, Risk]

    @property
    def falls(self) -> Risk | None:
        """The risk of falling or getting stuck, unless the log says nothing of either."""
        return self.risks.get("tilt")

    @cached_property
    def walking(self) -> Tensor:
        """The expected cost without penalties."""
        terms = (weight * estimate.mean for weight, estimate in self.weighted.values())
        return sum(terms, self._zeros)

    @cached_property
    def nominal(self) -> Tensor:
        """The expected cost."""
        return sum((risk.penalty * risk.chance for risk in self.risks.values()), self.walking)

    @cached_property
    def error(self) -> Tensor:
        """The standard error of `nominal`."""
        errors = [weight * estimate.error for weight, estimate in self.weighted.values()]
        for risk in self.risks.values():
            errors.append(risk.penalty * risk.error_under(risk.hazards.empirical_variance))
        return sum(map(torch.square, errors), self._zeros).sqrt()

    @cached_property
    def uncertainty_penalty(self) -> Tensor:
        """What the cost would gain if each outcome's mean were one standard error worse."""
        rises = [weight * estimate.error for weight, estimate in self.weighted.values()]
        return sum((*rises, *(r.penalty * r.swing for r in self.risks.values())), self._zeros)

    @property
    def _zeros(self) -> Tensor:
        tables = [e.mean for _, e in self.weighted.values()] or [self.risks["tilt"].unannounced]
        return torch.zeros_like(tables[0])
