"""The outcome model: what each gait would do, and cost, on any terrain."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from dro_gait.arrays import Floats, Indices
from dro_gait.outcomes.cells import Cells
from dro_gait.outcomes.forecast import Forecast, LimitMargin, Risk
from dro_gait.outcomes.hazards import Hazards, exposures, fit_hazards
from dro_gait.outcomes.location_scale import LocationScale, Prediction, fit_location_scale
from dro_gait.outcomes.regression import Basis
from dro_gait.outcomes.tail import Tail, fit_tail
from dro_gait.outcomes.terms import CostTerms, LimitTerm

_OFFSETS = (0.02, 0.1, 0.3, 1.0, 10.0)
"""In units of the limit: from tilt that varies by a factor to tilt that varies by an amount."""
_FLAT_ON_ITS_BACK = 1.25
"""Beyond this many times the limit, tilt tells how the robot landed and not how it walked."""
_NUDGE = 1e-3
"""The step of a finite difference, far shorter than the length scale of any surface."""
_SITE_ROWS = 2**14
"""As many as the sample of the log that they are compared with."""


@dataclass(frozen=True)
class LimitModel:
    """The model of one outcome that has a limit."""

    penalty: float
    hazards: Hazards
    tail: Tail | None = None
    knee: Tensor | None = None
    """For tilt, the limit + c of `TiltModel`."""

    def risk(self, estimate: Prediction | None, exposed: Tensor) -> Risk:
        """Returns the risk at points where the outcome's margin has this distribution."""
        margin = LimitMargin(estimate, self.tail, self.knee) if estimate and self.tail else None
        return Risk(self.penalty, margin, self.hazards, exposed)


@dataclass(frozen=True)
class OutcomeModel:
    """The model of every term of the cost, for each fit and gait. `model[0]` saw every row."""

    basis: Basis
    classes: int
    weights: dict[str, float]
    outcomes: dict[str, LocationScale]
    """An outcome with a limit is modelled as its margin, which is 0 at the limit."""
    limits: dict[str, LimitModel]

    def __getitem__(self, fits: int | slice) -> "OutcomeModel":
        return replace(
            self,
            outcomes={name: outcome[fits] for name, outcome in self.outcomes.items()},
            limits={k: replace(v, hazards=v.hazards[fits]) for k, v in self.limits.items()},
        )

    def forecast(self, points: Tensor) -> Forecast:
        """Returns the forecast at (points, columns), or at (gaits, points, columns)."""
        features, exposed = self.basis(points), exposures(points, self.classes)
        estimates = {name: outcome.estimate(features) for name, outcome in self.outcomes.items()}
        risks = {name: m.risk(estimates.get(name), exposed) for name, m in self.limits.items()}
        return Forecast({name: (w, estimates[name]) for name, w in self.weights.items()}, risks)

    def misperceived(self, points: Tensor, radius: float) -> Forecast:
        """Returns the forecast `radius` away from each point, up each gait's slope of cost."""
        here, sideways = self.forecast(points).nominal, torch.eye(self.classes, points.shape[1])
        sideways[:, : self.classes] -= 1 / self.classes
        sideways = sideways.to(points)
        rises = [self.forecast(points + _NUDGE * step).nominal - here for step in sideways]
        slope = torch.stack(rises, -1) @ sideways
        slope /= slope.norm(dim=-1, keepdim=True).clamp(min=1e-300)
        return self.forecast(points + radius * slope)

    def residuals(self, terms: CostTerms, gait: Indices) -> dict[str, Floats]:
        """Returns each outcome's standardised residuals, for rows whose `gait` is not −1."""
        known = np.flatnonzero(gait >= 0)
        rows, device = known[:: 1 + len(known) // _SITE_ROWS], self.basis.device
        features = self.basis(torch.as_tensor(terms.inputs[rows], device=device))
        found, ran = {}, (gait[rows], np.arange(len(rows)))
        for name, term in (terms.weighted | terms.limited).items():
            if name in self.outcomes and term.values is not None:
                values = torch.as_tensor(term.values[rows], device=device)
                if isinstance(term, LimitTerm):
                    values = _margin(values, term.limit, self.limits[name].knee)
                mean, _, scale = self.outcomes[name][0].estimate(features)
                found[name] = ((values - mean[ran]) / scale[ran]).numpy(force=True)
        return found


def fit_outcome_model(terms: CostTerms, cells: Cells, basis: Basis) -> OutcomeModel:
    """Fits every term of the cost, for all gaits and folds at once."""
    classes = terms.log.terrain.shape[1]
    outcomes = {
        name: fit_location_scale(cells.tensor(term.values), cells, basis)
        for name, term in terms.weighted.items()
    }
    rows, limits = cells.counts, {}
    for name, term in terms.limited.items():
        foretold, tail, knee = torch.zeros_like(rows), None, None
        if term.values is not None:
            margins, knee = _margins(name, term, cells)
            outcomes[name] = fit = fit_location_scale(margins, cells, basis)
            if knee is not None:
                # A radius is in radians, and so is the noise that it is taken from.
                scales = fit.sample.scale * (fit.sample.mean / knee).exp()
                outcomes[name] = replace(fit, noise=scales.square().mean().sqrt())
            tail = fit_tail(fit.residuals[cells.sample], -fit.sample.mean / fit.sample.scale)
            foretold = LimitMargin(fit.estimate(basis(cells.centres)), tail).chance()
        events = cells.sums(cells.tensor(term.events))
        hazards = fit_hazards(events, rows, foretold, exposures(cells.centres, classes))
        limits[name] = LimitModel(term.penalty, hazards, tail, knee)
    weights = {name: term.weight for name, term in terms.weighted.items()}
    return OutcomeModel(basis, classes, weights, outcomes, limits)


def _margin(values: Tensor, limit: float, knee: Tensor | None) -> Tensor:
    if knee is None:
        return values - limit
    return (values.clamp(max=_FLAT_ON_ITS_BACK * limit).sub_(limit) / knee).log1p_().mul_(knee)


def _margins(name: str, term: LimitTerm, cells: Cells) -> tuple[Tensor, Tensor | None]:
    """For tilt, the logarithm's offset is chosen by likelihood, as in Box and Cox (1964)."""
    assert term.values is not None
    values, knee = cells.tensor(term.values), None
    if name == "tilt" and term.limit > 0:
        knees, tilt = term.limit * (1 + values.new_tensor(_OFFSETS)), values[cells.sample, None]
        margins, known = _margin(tilt, term.limit, knees).nan_to_num(), (~tilt.isnan()).double()
        misfit = (known * cells.planes(margins, known[:, 0])[1].square()).sum(0) + 1e-12
        likelihood = -known.sum() / 2 * misfit.log() - (margins / knees).sum(0)
        knee = knees.index_select(0, likelihood.argmax(0, keepdim=True))[0]
    return _margin(values, term.limit, knee), knee
