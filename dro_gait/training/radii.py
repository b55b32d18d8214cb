"""Each radius that the user has not set, from how much the data itself shifts."""

from dataclasses import dataclass

import numpy as np

from dro_gait.arrays import Floats, Indices
from dro_gait.config import Settings
from dro_gait.outcomes.costs import CostModel
from dro_gait.outcomes.terms import Terms
from dro_gait.storage.log import Log, Site
from dro_gait.terrain.context import Ranges
from dro_gait.training.distances import across_split, between_groups

_LEAST_TERRAIN_RADIUS = 0.05
_LEAST_NOISES = (0.4, 0.6)
"""The least radius of an outcome, in mean absolute residuals. The second is for a limit whose
penalty is small beside the cost of walking, where the first would sway too few choices."""
_COST_TO_PENALTY = (0.05, 0.075)
_LEAST_HEADROOM = 0.025
"""The least radius of an outcome with a limit, as a share of the way from its mean to that."""
_RUNS = 12
_ROWS = 12_000


@dataclass(frozen=True)
class Radius:
    value: float
    origin: str


def choose_radii(
    model: CostModel, log: Log, ranges: Ranges, settings: Settings, site: Site | None
) -> dict[str, Radius]:
    """That of `terrain`, and that of each outcome in the cost."""
    generator = np.random.default_rng(0)  # Not the user's seed: radii belong to the data.
    rows = _sample(log.run.codes, generator)
    here = _shifting(model, log.take(rows), ranges, model.terms, rows)
    there = {}
    if site:
        there["terrain"] = ranges.scale(site.observations)
    if site and site.walks:
        terms = Terms(site.walks, there["terrain"], settings)
        there = _shifting(model, site.walks, ranges, terms, np.arange(len(site.walks)))

    radii = {}
    given = {"terrain": settings.terrain_radius, **settings.outcome_radius}
    for name, points in here.items():
        if (value := given.get(name)) is not None:
            radii[name] = Radius(value, "as set")
            continue
        shift = _shift(points, log.run.codes[rows], there.get(name), settings.radii, generator)
        value, least = model.noise.get(name, 1.0) * shift.value, _least(name, model)
        radii[name] = Radius(value, shift.origin) if value > least else Radius(least, "the minimum")
    return radii


def _shifting(
    model: CostModel, log: Log, ranges: Ranges, terms: Terms, rows: Indices
) -> dict[str, Floats]:
    """Outcomes are residuals, so that runs do not differ merely by the terrain they crossed."""
    inputs = ranges.scale(log.observations)
    values = {name: column.values[rows] for name, column in terms.columns.items()}
    return {"terrain": inputs, **model.residuals(values, inputs, log.gait)}


def _shift(
    here: Floats, run: Indices, there: Floats | None, rule: str, generator: np.random.Generator
) -> Radius:
    origin = "between runs"
    if there is not None:
        there = generator.permutation(there)[:_ROWS]
        run, origin = np.repeat([0, 1], [len(here), len(there)]), "to the site"
        here = np.concatenate([here, there])
    known = np.isfinite(here).reshape(len(here), -1).all(1)
    if there is None and rule == "split":
        return Radius(across_split(here[known], generator), "across a random split")
    return Radius(between_groups(here[known], run[known], generator), origin)


def _least(name: str, model: CostModel) -> float:
    if name == "terrain":
        return _LEAST_TERRAIN_RADIUS
    terms = model.terms
    if name not in terms.limits:
        return _LEAST_NOISES[0] * model.noise[name]
    means = {key: column.pooled[0] for key, column in terms.columns.items()}
    walking = abs(sum(weight * means[key] for key, weight in terms.weights.items()))
    term = terms.limits[name]
    noises = float(np.interp(walking / max(term.penalty, 1e-30), _COST_TO_PENALTY, _LEAST_NOISES))
    return max(noises * model.noise[name], _LEAST_HEADROOM * (term.limit - means[name]))


def _sample(run: Indices, generator: np.random.Generator) -> Indices:
    """Rows from a few runs, which are picked with chances in proportion to their length."""
    rows, sizes = np.arange(len(run)), np.bincount(run)
    if np.count_nonzero(sizes) > _RUNS:
        picked = generator.choice(len(sizes), _RUNS, replace=False, p=sizes / len(run))
        rows = np.flatnonzero(np.isin(run, picked))
    return generator.choice(rows, min(len(rows), _ROWS), replace=False)
