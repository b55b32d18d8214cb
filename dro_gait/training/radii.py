"""Chooses each radius that the user has not set, from how much the data itself shifts."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dro_gait.arrays import Floats
from dro_gait.config.training import TrainingSettings
from dro_gait.outcomes.cells import Cells
from dro_gait.outcomes.model import OutcomeModel
from dro_gait.outcomes.terms import CostTerms, cost_terms
from dro_gait.storage.log import Site
from dro_gait.terrain.context import Ranges
from dro_gait.training.distances import across_split, between_samples

_IMAGINED_RUN = 0.5
"""How far off the one imagined run lies, in standard deviations of a row. It is the customary
medium effect of Cohen (1988), and about twice the shift between our simulated robots' days."""


@dataclass(frozen=True)
class Radius:
    """A root mean square shift that the policy must withstand, and where it came from."""

    value: float
    origin: str


def choose_radii(
    model: OutcomeModel,
    terms: CostTerms,
    cells: Cells,
    settings: TrainingSettings,
    site: dict[str, Floats],
) -> dict[str, Radius]:
    """Chooses the ambiguity radius for terrain and for each outcome.

    Outcomes are compared as residuals, so that runs do not differ merely by the ground they
    crossed. `site` is what `site_samples` gave, or empty.
    """
    generator = np.random.default_rng(0)  # Not the user's seed: radii belong to the data.
    run = cells.run
    samples = {"terrain": cells.inputs} | {k: v.residuals for k, v in model.outcomes.items()}
    given, radii = {"terrain": settings.terrain_radius, **settings.outcome_radius}, {}
    for name, points in samples.items():
        if (value := given.get(name)) is not None:
            radii[name] = Radius(value, "as set")
            continue
        there = _known(site.get(name, np.empty(0)))
        needed = len(there) or settings.radii == "split"
        here = _known(points[cells.sample].numpy(force=True)) if needed else there
        if len(there) and len(here):
            shift, origin = between_samples(here, there, generator), "to the site"
        elif settings.radii == "split":
            shift, origin = across_split(here, generator), "across a random split"
        else:
            shift = between_runs(points.reshape(len(run), -1), run, len(terms.log.run.names))
            origin = "between runs"
        unit = 1.0 if name == "terrain" else float(model.outcomes[name].noise)
        radii[name] = Radius(unit * shift, origin)
    return radii


def between_runs(points: Tensor, run: Tensor, runs: int) -> float:
    """Returns how far the next run's mean may be expected to lie from that of these rows.

    It is the root mean square distance from each run's mean to the others', less sampling noise.
    One imagined run is counted in, since few runs cannot show that days are alike. Its weight
    falls as real runs are added.

    Args:
        points: (rows, k), with NaN in the rows that are unknown.
        run: (rows,), each below `runs`.
    """
    sizes = points.new_zeros(runs).index_add_(0, run, (~points[:, 0].isnan()).double())
    sums, squares = points.new_zeros(points.shape[1], runs), points.new_zeros(())
    for total, column in zip(sums, points.T, strict=True):
        total.index_add_(0, run, column := column.nan_to_num())
        squares += column @ column
    rows, divisors = sizes.sum(), sizes.clamp(min=1)
    scatter = (squares - (sums.square().sum(0) / divisors).sum()).clamp(min=0) / rows
    shares, others = sizes / rows, (rows - sizes).clamp(min=1)
    gaps = (sums / divisors - (sums.sum(1, keepdim=True) - sums) / others).square().sum(0)
    excess = (shares @ (gaps - scatter / divisors - scatter / others)) * (sizes.max() < rows)
    count, within, shift, effective = torch.stack(
        [rows, scatter, excess, 1 / (shares @ shares)]
    ).tolist()
    if count < 2:
        return float(count)
    return math.sqrt((effective * max(0.0, shift) + _IMAGINED_RUN**2 * within) / (effective + 1))


def site_samples(
    site: Site, model: OutcomeModel, terms: CostTerms, ranges: Ranges, settings: TrainingSettings
) -> dict[str, Floats]:
    """Returns a site's terrains, and the residuals of its outcomes under the log's model."""
    samples = {"terrain": ranges.scale(site.observations)}
    if site.walks:
        there, gaits = cost_terms(site.walks, ranges, settings), terms.log.gait.names
        codes = [gaits.index(name) if name in gaits else -1 for name in there.log.gait.names]
        samples |= model.residuals(there, np.array(codes)[there.log.gait.codes])
    return samples


def _known(points: Floats) -> Floats:
    return points[~np.isnan(points)] if points.ndim == 1 else points
