"""Gaussian process regression on terrain, in weight space and for a batch of fits at once.

See Rasmussen and Williams, "Gaussian Processes for Machine Learning" (2006), sections 2.1 and 8.1.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from dro_gait.arrays import Floats
from dro_gait.terrain.scatter import farthest_points

_KNOTS = 48
"""Enough to lie about a quarter of the length scale apart among four classes."""
_LENGTH_SCALE = 0.8
"""A little over half the distance between two pure classes, which is √2."""


class Basis:
    """Features of terrain: a constant, the inputs, and a Matérn 5/2 kernel through a few knots."""

    def __init__(self, logged: Floats, classes: int, device: torch.device) -> None:
        self.device, pure = device, np.eye(classes, logged.shape[1])
        knots = farthest_points(np.concatenate([pure, logged]), _KNOTS)
        self._knots = torch.as_tensor(knots, device=device)
        self._middle = torch.as_tensor(logged.mean(0), device=device)
        identity = torch.eye(len(knots), dtype=torch.float64, device=device)
        factor = torch.linalg.cholesky_ex(self._kernel(self._knots) + 1e-8 * identity).L
        self._whitening = torch.linalg.solve_triangular(factor, identity, upper=False).T
        kinds = np.repeat([0, 1, 2], [1, logged.shape[1], len(knots)])
        self._kinds = torch.as_tensor(kinds, device=device)

    def __call__(self, inputs: Tensor) -> Tensor:
        """Returns (..., features) for (..., columns) inputs."""
        plane = pad(inputs - self._middle, (1, 0), value=1.0)
        return torch.cat([plane, self._kernel(inputs) @ self._whitening], -1)

    def prior(self, amplitudes: object) -> Tensor:
        """Returns each weight's prior deviation, from (..., 3) for constant, plane and kernel."""
        return self._middle.new_tensor(amplitudes)[..., self._kinds]

    def _kernel(self, inputs: Tensor) -> Tensor:
        squares = (inputs @ (-2 * self._knots.T)).add_(inputs.square().sum(-1, keepdim=True))
        gap = squares.add_(self._knots.square().sum(1)).clamp_(min=0).sqrt_()
        gap *= math.sqrt(5) / _LENGTH_SCALE
        return (gap / 3).add_(1).mul_(gap).add_(1).mul_(gap.neg_().exp_())


@dataclass(frozen=True)
class Posterior:
    """A Gaussian posterior over the weights of the features, for each fit and gait."""

    mean: Tensor
    """(..., features)."""
    factor: Tensor
    """(..., features, features): the Cholesky factor of the precision, in units of the prior."""
    prior: Tensor

    def __getitem__(self, fits: int | slice) -> "Posterior":
        return Posterior(self.mean[fits], self.factor[fits], self.prior)

    def at(self, features: Tensor) -> Tensor:
        """Returns the posterior mean, (..., points), for (points, features) or one set a gait."""
        if features.dim() == 2:
            return self.mean @ features.T
        return (features @ self.mean[..., None])[..., 0]

    def variance(self, features: Tensor) -> Tensor:
        """Returns the posterior variance of `at`."""
        root = torch.linalg.solve_triangular(self.factor, self.prior.diag(), upper=False)
        # One gait at a time, since all of them at once would not fit in a CPU's cache.
        each = features.unbind(-3) if features.dim() > 2 else [features] * root.shape[-3]
        pairs = zip(each, root.unbind(-3), strict=True)
        return torch.stack([(f @ r.mT).square_().sum(-1) for f, r in pairs], -2)


def regress(features: Tensor, targets: Tensor, precision: Tensor, priors: Tensor) -> Posterior:
    """Returns the posterior of w in targets ~ N(features · w, 1/precision), w ~ N(0, prior²).

    Args:
        features: (cells, features).
        targets: (fits, gaits, cells).
        precision: (fits, gaits, cells), and 0 where a cell is empty.
        priors: (candidates, features). The one with the highest marginal likelihood on fit 0,
            over all gaits together, serves every fit.
    """
    gram = (features.T * precision[..., None, :]) @ features
    moment = (precision * targets) @ features
    prior = priors[0]
    if len(priors) > 1:
        factor, whitened = _factorise(gram[0], moment[0], priors[:, None])
        evidence = whitened.square().sum((1, 2, 3)) / 2 - factor.diagonal(0, 2, 3).log().sum((1, 2))
        prior = priors.index_select(0, evidence.nan_to_num(-math.inf).argmax(0, keepdim=True))[0]
    factor, whitened = _factorise(gram, moment, prior)
    mean = prior * torch.linalg.solve_triangular(factor.mT, whitened, upper=True)[..., 0]
    return Posterior(mean, factor, prior)


def _factorise(gram: Tensor, moment: Tensor, prior: Tensor) -> tuple[Tensor, Tensor]:
    precision = prior[..., :, None] * gram * prior[..., None, :]
    precision.diagonal(0, -2, -1).add_(1)
    factor = torch.linalg.cholesky_ex(precision).L
    return factor, torch.linalg.solve_triangular(factor, (prior * moment)[..., None], upper=False)
