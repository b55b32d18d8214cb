"""The upper tail of an outcome's residuals, which turns near-falls into a chance of a fall.

Residuals above a threshold follow a generalised Pareto distribution: see Coles, "An Introduction
to Statistical Modeling of Extreme Values" (2001), chapter 4.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from dro_gait.serving.risk import RESIDUALS

_THRESHOLD = 1.0
"""In standard deviations. About one row in seven lies above it, so small logs have some too."""
_SHAPES = -0.15, 0.45
"""From a tail as light as the normal one to the heaviest whose variance is finite."""
_SCALES = 0.4, 1.6
"""The normal tail has a scale of 0.6, and that of a stumbling robot about 1."""
_GRID = 13
_PRIOR_SHARE, _PRIOR_ROWS = 0.14, 20
"""The share of rows above the threshold: 16% if normal, and 12% if exponential tails."""
_NEGLIGIBLE = 1e-12


@dataclass(frozen=True)
class Tail:
    """The distribution of a standardised residual, which all gaits and terrains share."""

    log_survival: Tensor
    """The log of the chance of exceeding each of `RESIDUALS`."""

    def survival(self, residual: Tensor) -> Tensor:
        """Returns the chance of exceeding each residual."""
        place = _place(residual)
        below = place.long()
        low, rise = self.log_survival[:-1], self.log_survival.diff()
        return torch.addcmul(low.take(below), rise.take(below), place.frac_()).exp_()


def fit_tail(residuals: Tensor, room: Tensor) -> Tail:
    """Returns the posterior predictive distribution, over a grid of shapes and scales.

    Args:
        residuals: (rows,), standardised, and NaN where unknown.
        room: (rows,), the residual at which each row meets its limit. A fall ends the measuring,
            so a row beyond that is censored there.
    """
    grid = residuals.new_tensor(RESIDUALS)
    shape, scale = (torch.linspace(*ends, _GRID).to(grid) for ends in (_SHAPES, _SCALES))
    shape, excess = shape[:, None, None] + 1e-6, (grid - _THRESHOLD).clamp(min=0)
    families = ((1 + shape * excess / scale[:, None]).clamp(min=0) ** (-1 / shape)).flatten(0, 1)

    usable = ~residuals.isnan() & (room > _THRESHOLD)
    above, censored = usable & (residuals > _THRESHOLD), residuals >= room
    bins = _place(residuals.nan_to_num().minimum(room)).long()
    seen, cut = (
        torch.zeros_like(grid).index_add_(0, bins, (above & kind).double())
        for kind in (~censored, censored)
    )
    # The floor keeps one wild row from ruling out every light tail.
    likelihood = (1e-5 - families.diff()).log() @ seen[:-1] + (1e-5 + families).log() @ cut
    share = (above.sum() + _PRIOR_SHARE * _PRIOR_ROWS) / (usable.sum() + _PRIOR_ROWS)
    body = torch.special.ndtr(grid) / torch.special.ndtr(grid.new_tensor(_THRESHOLD))
    tail = share * (likelihood.softmax(0) @ families)
    survival = torch.where(grid < _THRESHOLD, 1 - (1 - share) * body, tail)
    return Tail(survival.clamp(min=_NEGLIGIBLE).log())


def _place(residual: Tensor) -> Tensor:
    """The position among `RESIDUALS`, whose whole part is the one below."""
    place: Tensor = (residual - RESIDUALS[0]).div_(RESIDUALS[1] - RESIDUALS[0])
    return place.clamp_(0, len(RESIDUALS) - 1.000001)
