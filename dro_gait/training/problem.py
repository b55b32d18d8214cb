"""A log as a robust optimisation problem, and the steps that lead from one to the other."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from dro_gait.arrays import Floats, Indices, Mask
from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.outcomes.cells import Cells, placed
from dro_gait.outcomes.coverage import tried_ground
from dro_gait.outcomes.forecast import Forecast
from dro_gait.outcomes.model import OutcomeModel, fit_outcome_model
from dro_gait.outcomes.regression import Basis
from dro_gait.outcomes.support import Support, support_of
from dro_gait.outcomes.terms import CostTerms, cost_terms
from dro_gait.progress import Progress, silent
from dro_gait.serving.forbid import Forbidden
from dro_gait.storage.log import Log, Site
from dro_gait.terrain.context import Ranges
from dro_gait.training.ambiguity import AmbiguitySets
from dro_gait.training.constraints import allowed_gaits
from dro_gait.training.device import choose_device
from dro_gait.training.radii import Radius, choose_radii, site_samples

MAX_FOLDS = 5


@dataclass(frozen=True)
class Outlook:
    """What one or more fits of the outcome model say of a set of points."""

    forecast: Forecast
    guarded: Forecast
    """The forecast on the worst ground that perception could have mistaken for each point."""
    tried: Tensor
    allowed: Tensor


@dataclass(frozen=True)
class Problem:
    """A fitted outcome model, with the radii of the ambiguity sets around it.

    Tensors are (gaits, points), and `table` turns them into arrays of (points, gaits).
    """

    terms: CostTerms
    ranges: Ranges
    support: Support
    cells: Cells
    model: OutcomeModel
    radii: dict[str, Radius]
    settings: Settings
    """With every radius set, and the penalty of a fall."""
    _worst: dict[tuple[str, float], Tensor] = field(default_factory=dict, repr=False)

    @property
    def log(self) -> Log:
        """The rows that the model was fitted to."""
        return self.terms.log

    @property
    def gaits(self) -> tuple[str, ...]:
        """The gaits, in the order of every table."""
        return self.log.gait.names

    @property
    def points(self) -> Floats:
        """The points of the support, as fractions and scaled context."""
        return self.support.space.points

    @property
    def device(self) -> torch.device:
        """The device that holds the model."""
        return self.cells.inputs.device

    @cached_property
    def outlook(self) -> Outlook:
        """What the fit to all rows says of the points of the support."""
        return self.outlook_at(self.points, 0)

    def outlook_at(self, points: Floats, fits: int | slice) -> Outlook:
        """Returns what some of the model's fits say of any points."""
        model, settings = self.model[fits], self.settings
        inputs = torch.as_tensor(points, device=self.device)
        forecast = guarded = model.forecast(inputs)
        if settings.perception_radius:
            guarded = model.misperceived(inputs, settings.perception_radius)
        forbidden = Forbidden(settings).mask(self.gaits, self.ranges.unscale(points)).T
        is_safe = np.array(self.gaits)[:, None] == settings.safe_gait
        if forbidden.all(0).any():
            raise DroGaitError("`forbid` leaves some ground no gait: log the safe gait too")
        permitted, safe = (torch.as_tensor(m, device=self.device) for m in (~forbidden, is_safe))
        tried = tried_ground(self.cells, inputs)
        allowed = allowed_gaits(tried, permitted, safe, guarded.falls, settings.max_fall_rate)
        return Outlook(forecast, guarded, tried, allowed)

    def ambiguity_sets(self, scale: float = 1.0) -> AmbiguitySets:
        """Returns the balls around the outcomes, with their radii multiplied by `scale`."""
        radii = {name: scale * radius.value for name, radius in self.radii.items()}
        return AmbiguitySets(self.model, radii, self.settings.kl_budget)

    def worst_costs(self, method: str = "wasserstein", scale: float = 1.0) -> Tensor:
        """Returns m(x, a) on the support."""
        if (key := (method, scale)) not in self._worst:
            self._worst[key] = self.ambiguity_sets(scale).worst_costs(method, self.outlook.guarded)
        return self._worst[key]


def formulate(
    log: Log,
    settings: Settings,
    progress: Progress = silent,
    *,
    site: Site | None = None,
    ranges: Ranges | None = None,
    gaits: Sequence[str] = (),
    hold_out: bool = False,
) -> Problem:
    """Prices the rows, fits the outcome model, and chooses the radii.

    Args:
        site: A sample of the deployment site, from which unset radii are taken.
        ranges: The scaling of the context, if it is to be a policy's and not this log's.
        gaits: Gaits to model even if the log never ran them.
        hold_out: Also fit the model without each fold of runs, as evaluation needs.
    """
    progress("modelling outcomes", 0.0)
    if not len(log):
        raise DroGaitError("the log has no rows yet: walk the robot with the logger running")
    ranges, classes = ranges or Ranges.of(log.context, settings.context), len(settings.terrains)
    # A safe gait that the robot is known to have must be servable, even if it never ran.
    known_safe = [settings.safe_gait] if settings.gaits else []
    terms = cost_terms(log, ranges, settings, [*gaits, *known_safe])
    Forbidden(settings).check(terms.log.gait.names)

    device = choose_device(settings.device, terms.inputs.size)
    inputs = placed(terms.inputs, device)
    support = support_of(terms.inputs, classes, inputs)
    cells = Cells.of(inputs, terms.log, support, folds_of(terms.log) * hold_out)
    model = fit_outcome_model(terms, cells, Basis(support.centres, classes, device))
    progress("modelling outcomes", 1.0)

    sample = site_samples(site, model, terms, ranges, settings) if site else {}
    radii = choose_radii(model, terms, cells, settings, sample)
    priced = {**settings.outcomes["tilt"], "penalty": terms.fall_penalty}
    settings = replace(
        settings,
        terrain_radius=radii["terrain"].value,
        outcome_radius={name: r.value for name, r in radii.items() if name != "terrain"},
        outcomes={**settings.outcomes, "tilt": priced},
    )
    return Problem(terms, ranges, support, cells, model, radii, settings)


def folds_of(log: Log) -> Indices:
    """Returns each run's fold. Runs are dealt out whole, the longest first."""
    sizes = np.bincount(log.run.codes)
    return np.where(sizes, np.argsort(-sizes, kind="stable").argsort() % MAX_FOLDS, 0)


def cheapest(costs: Tensor, allowed: Tensor) -> Tensor:
    """Returns the tabular optimum, (..., points), which no choice of allowed gaits can better."""
    return costs.masked_fill(~allowed, torch.inf).argmin(-2)


def table(tensor: Tensor) -> Floats:
    """Returns a (gaits, points) tensor as a (points, gaits) array."""
    return np.ascontiguousarray(tensor.numpy(force=True).T)


def mask(tensor: Tensor) -> Mask:
    """Returns a (gaits, points) tensor of truth values as a (points, gaits) array."""
    return table(tensor).astype(bool)
