"""The mean and the spread of one outcome, for each gait, as smooth functions of terrain."""

import itertools
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from dro_gait.outcomes.cells import Cells
from dro_gait.outcomes.regression import Basis, Posterior, regress

_AMPLITUDES = [(2.0, *pair) for pair in itertools.product((0.5, 2.0), (0.02, 0.1, 0.4, 1.5, 5.0))]
"""The priors among which the marginal likelihood chooses, in units of the outcome's spread."""
_VARIANCE_AMPLITUDES = [(1.0, 1.0, 0.7), (1.0, 0.5, 0.35)]
"""The priors of the log variance, for all gaits together and for each one's departure from that.
The spread may well double or halve across the terrains, and mostly does so for all gaits alike."""
_DISPERSION = 5.0
"""The variance of a squared residual over its squared mean: 2 if normal, 5 if exponential tails."""
_ROUNDS = 3
"""The first starts from a guess at the variance, and the second from a rough shape of it."""
_BINS = 24
"""They span 27 deviations either way, and are a third of one wide in the middle."""


class Prediction(NamedTuple):
    """An outcome's distribution at each point. All three are (..., gaits, points)."""

    mean: Tensor
    error: Tensor
    """The standard error of the mean."""
    scale: Tensor
    """The standard deviation of one segment's outcome."""


@dataclass(frozen=True)
class LocationScale:
    """The model value = location(terrain) + scale(terrain) × residual, for each fit and gait."""

    location: Posterior
    log_variance: Posterior
    noise: Tensor
    """The root mean square residual of all rows, in the outcome's unit."""
    residuals: Tensor
    """Each row's residual in units of its own scale, and NaN where its value is unknown."""
    sample: Prediction
    """The fit to all rows, at the rows of `Cells.sample`."""

    def __getitem__(self, fits: int | slice) -> "LocationScale":
        return replace(self, location=self.location[fits], log_variance=self.log_variance[fits])

    def estimate(self, features: Tensor) -> Prediction:
        """Returns the distribution at the points that have these features."""
        scale = (self.log_variance.at(features) / 2).exp()
        return Prediction(
            self.location.at(features), self.location.variance(features).sqrt(), scale
        )

    def histogram(self) -> tuple[Tensor, Tensor]:
        """Returns the residuals as atoms with a mean of 0, and their masses."""
        residuals = self.residuals[:: 1 + len(self.residuals) // 2**16]
        known, residuals = (~residuals.isnan()).double(), residuals.nan_to_num()
        # Bins widen into the tails.
        bins = (3 * residuals.asinh() + _BINS / 2).clamp(0, _BINS - 1).long()
        mass, sums = (known.new_zeros(_BINS).index_add_(0, bins, x) for x in (known, residuals))
        mass += 1e-12
        return sums / mass - sums.sum() / mass.sum(), mass / mass.sum()


def fit_location_scale(values: Tensor, cells: Cells, basis: Basis) -> LocationScale:
    """Fits a heteroscedastic Gaussian process to a column with NaN for unknown values.

    The mean, and a gamma regression of the squared residuals, are fitted in turn, as in Kersting
    and others, "Most likely heteroscedastic Gaussian process regression" (2007).
    """
    known, features = (~values.isnan()).double(), basis(cells.centres)
    rows = known.sum().clamp(min=1)
    level = values.nansum() / rows
    values = (values - level).nan_to_num_()
    spread = (values @ values / rows).sqrt().maximum(1e-3 * level.abs()).clamp(min=1e-12)
    values = cells.to_centres(values.div_(spread), known).mul_(known)

    # From here on the outcome is in units of its spread, in which the constants above are given.
    count, total, squares = map(cells.sums, (known, values, values.square()))
    means = total / count.clamp(min=1)
    within, priors = (squares - total * means).clamp(min=0), basis.prior(_AMPLITUDES)
    variance_priors = basis.prior(_VARIANCE_AMPLITUDES).split(1)
    log_variance, shape = torch.full_like(means, -1.0), torch.zeros_like(means)
    for _ in range(_ROUNDS):
        location = regress(features, means, count / log_variance.exp(), priors)
        # A fit through few rows leaves small residuals, and its own variance makes up for that.
        uncertainty = location.variance(features)
        misfit = within + count * ((means - location.at(features)).square() + uncertainty)
        typical = (misfit.sum((1, 2), keepdim=True) + 1e-3) / count.sum((1, 2), True).clamp(min=1)
        base = ((misfit.sum(2, keepdim=True) + typical) / (count.sum(2, keepdim=True) + 1)).log()
        for _ in range(2):  # Fisher scoring.
            surprise = misfit / count.clamp(min=1) / (base + shape).exp() - 1
            scale = _with_shared(features, shape + surprise, count / _DISPERSION, *variance_priors)
            shape = shape + (scale.at(features) - shape).clamp(-2, 2)
        log_variance = (base + shape).clamp(min=-12)

    fitted, deviation = location.at(features), (log_variance / 2).exp()
    for chunk in cells.chunks():  # The values become the residuals.
        values[chunk].sub_(cells.at_rows(fitted[0], chunk)).div_(cells.at_rows(deviation[0], chunk))
    tables = level + spread * fitted, spread * uncertainty.sqrt(), spread * deviation
    constant = (torch.arange(features.shape[1], device=values.device) == 0).double()
    mean = spread * location.mean + level * constant
    return LocationScale(
        Posterior(mean, location.factor, spread * location.prior),
        replace(scale, mean=scale.mean + (base + 2 * spread.log()) * constant),
        spread * typical[0, 0, 0].sqrt(),
        values.masked_fill_(known == 0, torch.nan),
        Prediction(*(cells.at_rows(table[0], cells.sample) for table in tables)),
    )


def _with_shared(
    features: Tensor, targets: Tensor, precision: Tensor, common: Tensor, own: Tensor
) -> Posterior:
    """Each gait departs, under the priors `own`, from a surface fitted to all under `common`."""
    pooled = precision.sum(1, keepdim=True)
    average = (precision * targets).sum(1, keepdim=True) / pooled.clamp(min=1e-12)
    shared = regress(features, average, pooled, common)
    departure = regress(features, targets - shared.at(features), precision, own)
    return replace(departure, mean=shared.mean + departure.mean)
