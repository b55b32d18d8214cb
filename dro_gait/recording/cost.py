"""The cost definition, applied to columns of outcomes."""

from collections.abc import Iterator, Mapping

import numpy as np

from dro_gait.arrays import Floats, Mask
from dro_gait.config import FLAGS, Settings

Outcomes = Mapping[str, Floats]


def fell(outcomes: Outcomes, settings: Settings) -> Mask:
    flagged: Mask = outcomes["fell"] == 1
    return flagged | (outcomes["tilt"] >= settings.limits["tilt"].limit)


def failed(outcomes: Outcomes, settings: Settings) -> Mask:
    """The rows that pay the penalty of a fall."""
    failures: Mask = fell(outcomes, settings) | (outcomes["stuck"] == 1)
    return failures


def lacking(outcomes: Outcomes, settings: Settings) -> dict[str, Mask]:
    """For each term of the cost, the rows without it. A failure counts whatever it lacks."""
    walked = ~failed(outcomes, settings)
    return {
        name: np.isnan(outcomes[name]) & walked for name in (*settings.weights, *settings.limits)
    }


def is_scalar(outcomes: Outcomes, settings: Settings) -> bool:
    """Whether some rows have only a `cost`, so that the log must be learned from that."""
    return any(rows.any() for rows in lacking(outcomes, settings).values())


def weighted_sum(outcomes: Outcomes, settings: Settings) -> Floats:
    terms = (weight * outcomes[name] for name, weight in settings.weights.items())
    return sum(terms, np.zeros_like(outcomes["fell"]))


def total_cost(outcomes: Outcomes, settings: Settings) -> Floats:
    """The cost of each row's outcomes. In a scalar log, a row's own `cost` comes first."""
    total = np.nan_to_num(weighted_sum(outcomes, settings))
    for name, term in settings.limits.items():
        reached = failed(outcomes, settings) if name == "tilt" else outcomes[name] >= term.limit
        total += term.penalty * reached
    own = ~np.isnan(outcomes["cost"]) & is_scalar(outcomes, settings)
    return np.where(own, outcomes["cost"], total)


def faults(outcomes: Outcomes, settings: Settings) -> Iterator[tuple[Mask, str]]:
    """Each rule that a row's outcomes must meet: the rows that break it, and what to tell users."""
    for name, values in outcomes.items():
        yield abs(values) > 1e15, f"`{name}` is infinite, or too large to be a measurement"
    for name in FLAGS:
        yield (outcomes[name] != 0) & (outcomes[name] != 1), f"`{name}` must be 0 or 1"
    if settings.limits["tilt"].limit < np.pi:
        yield outcomes["tilt"] > 3.15, "`tilt` is over π: give it in radians"
    for name, rows in lacking(outcomes, settings).items():
        yield rows & np.isnan(outcomes["cost"]), f"there is neither `{name}` nor `cost`"


def complete(known: Outcomes, rows: int, settings: Settings) -> dict[str, Floats]:
    """Every outcome's column: an unknown flag is 0, and any other unknown value is NaN."""
    outcomes = {name: known.get(name, constant(np.nan, rows)) for name in settings.outcome_names}
    if np.isnan(outcomes["cost"]).all():
        outcomes["cost"] = constant(np.nan, rows)
    for name in FLAGS:
        flags = np.nan_to_num(outcomes[name]) if name in known else np.zeros(0)
        outcomes[name] = flags if flags.any() else constant(0.0, rows)
    return outcomes


def constant(value: float, rows: int) -> Floats:
    """A column that takes no memory."""
    return np.broadcast_to(value, rows)
