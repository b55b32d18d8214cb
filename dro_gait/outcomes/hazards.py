"""What the counts of events add to the chance that near-misses foretell.

The events of one gait are Poisson with the rate

    multiplier × foretold(x) + Σ hazard[k] × exposure[k](x).

The hazards hold what gives no warning, such as getting stuck. Every coefficient has a gamma prior,
and each event's blame is shared among them by zeroth-order collapsed variational Bayes: see
Asuncion, Welling, Smyth and Teh, "On smoothing and inference for topic models" (2009).
"""

from dataclasses import dataclass

import torch
from torch import Tensor

_MULTIPLIER_SHAPE = 3.0
"""The prior trusts the chance that near-misses foretell to within a factor of about two."""
_PRIOR_EVENTS = 0.1, 0.05, 0.005
"""The imagined events on any ground, on each class, and on ground that is nearly all one class."""
_PRIOR_ROWS = 5.0
"""With the above, an untried gait fails in 3% of segments: usually far less, at times far more."""
_ROUNDS = 20


def exposures(inputs: Tensor, classes: int) -> Tensor:
    """Returns (..., hazards): how far each of (..., columns) inputs is exposed to each hazard."""
    context = inputs[..., classes:].clamp(0, 1)
    shares = torch.cat([inputs[..., :classes].clamp(0, 1), context, 1 - context], -1)
    return torch.cat([torch.ones_like(shares[..., :1]), shares, shares.square().square()], -1)


@dataclass(frozen=True)
class Hazards:
    """The gamma posterior of the multiplier and then of each hazard, as (..., gaits, 1 + k)."""

    events: Tensor
    """The shape: the events blamed on each coefficient, and those of its prior."""
    exposure: Tensor
    """The rate: the segments in which it could have shown, and those of its prior."""
    prior: Tensor
    """The events of the prior alone."""

    def __getitem__(self, fits: int | slice) -> "Hazards":
        return Hazards(self.events[fits], self.exposure[fits], self.prior)

    @property
    def mean(self) -> Tensor:
        """The posterior mean of each coefficient."""
        return self.events / self.exposure

    @property
    def variance(self) -> Tensor:
        """The variance of each coefficient, for upper limits.

        It is the posterior's, with the half event of Jeffreys' prior added on any ground, so that
        the limit holds for a robot that fails far more often than the prior expects.
        """
        jeffreys = 0.5 * (torch.arange(len(self.prior), device=self.prior.device) == 1)
        return (self.events + jeffreys) / self.exposure.square()

    @property
    def empirical_variance(self) -> Tensor:
        """The variance if hazards are a priori as rare as they were among all gaits together."""
        blamed = (self.events - self.prior)[..., 1:]
        rate = (blamed.sum((-2, -1), True) + 0.5) / self.exposure[..., 1:2].sum(-2, keepdim=True)
        prior = self.prior[1:] * (rate * _PRIOR_ROWS / sum(_PRIOR_EVENTS)).clamp(max=1)
        return torch.cat([self.events[..., :1], blamed + prior], -1) / self.exposure.square()


def fit_hazards(events: Tensor, rows: Tensor, foretold: Tensor, exposed: Tensor) -> Hazards:
    """Fits the posterior to (fits, gaits, cells) counts, with (cells, k) exposures."""
    shares = exposed.shape[1] // 2
    anywhere, each, pure = _PRIOR_EVENTS
    prior = events.new_tensor([_MULTIPLIER_SHAPE, anywhere, *[each] * shares, *[pure] * shares])
    imagined = events.new_tensor([_MULTIPLIER_SHAPE, *[_PRIOR_ROWS] * (1 + 2 * shares)])
    causes = torch.cat([foretold[..., None], exposed.expand(*foretold.shape, -1)], -1)
    exposure = imagined + (rows[..., None, :] @ causes)[..., 0, :]
    causes /= exposure[..., None, :]
    shape, blame = prior.expand_as(exposure), torch.zeros_like(causes)
    for _ in range(_ROUNDS):
        # Without its own share of the blame, or a lone event would vouch for its own cause.
        blame = (shape[..., None, :] - blame).maximum(prior).mul_(causes)
        blame /= blame.sum(-1, keepdim=True)
        shape = prior + (events[..., None, :] @ blame)[..., 0, :]
    return Hazards(shape, exposure, prior)
