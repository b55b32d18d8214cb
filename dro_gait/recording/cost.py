"""What counts as a fall, and which outcomes a row must have."""

from collections.abc import Iterator, Mapping

import numpy as np

from dro_gait.arrays import LARGEST_MEASUREMENT, Floats, Mask
from dro_gait.config import FLAGS
from dro_gait.config.cost import CostSettings

Outcomes = Mapping[str, Floats]


def fell(outcomes: Outcomes, settings: CostSettings) -> Mask:
    """Returns the rows that were flagged as falls, or that tilted as far as the limit."""
    flagged: Mask = outcomes["fell"] == 1
    return flagged | (abs(outcomes["tilt"]) >= settings.limits["tilt"].limit)


def failed(outcomes: Outcomes, settings: CostSettings) -> Mask:
    """Returns the rows that pay the penalty of a fall: those that fell or got stuck."""
    failures: Mask = fell(outcomes, settings) | (outcomes["stuck"] == 1)
    return failures


def lacking(outcomes: Outcomes, settings: CostSettings) -> dict[str, Mask]:
    """Returns, for each term that a cost cannot do without, the rows that lack it.

    A failure counts whatever it lacks. Tilt only gives warning of falls, so it may be absent.
    """
    walked = ~failed(outcomes, settings)
    needed = (*settings.weights, *(name for name in settings.limits if name != "tilt"))
    return {name: np.isnan(outcomes[name]) & walked for name in needed or ("tilt",)}


def faults(outcomes: Outcomes, settings: CostSettings) -> Iterator[tuple[Mask, str]]:
    """Yields each rule that outcomes must meet, as the rows that break it and a message."""
    for name, values in outcomes.items():
        yield (
            abs(values) > LARGEST_MEASUREMENT,
            f"`{name}` is infinite, or too large to be a measurement",
        )
    for name in FLAGS:
        yield abs(abs(outcomes[name] - 0.5) - 0.5) > 0, f"`{name}` must be 0 or 1"
    if settings.limits["tilt"].limit < np.pi:
        yield outcomes["tilt"] > 3.15, "`tilt` is over π: give it in radians"
    if "duration" in settings.weights:
        yield outcomes["duration"] < 0, "`duration` is negative: give it in seconds"
    for name, rows in lacking(outcomes, settings).items():
        yield rows & np.isnan(outcomes["cost"]), f"there is neither `{name}` nor `cost`"


def complete(known: Outcomes, rows: int, settings: CostSettings) -> dict[str, Floats]:
    """Returns every outcome's column, with NaN for what is unknown and tilt without its sign.

    A blank flag is 0, unless the rows hold neither tilt nor any flag and so say nothing of falls.
    """
    outcomes = {name: known.get(name, constant(np.nan, rows)) for name in settings.outcome_names}
    if np.isnan(outcomes["cost"]).all():
        outcomes["cost"] = constant(np.nan, rows)
    if (outcomes["tilt"] < 0).any():
        outcomes["tilt"] = abs(outcomes["tilt"])
    if any(name in known and not np.isnan(known[name]).all() for name in ("tilt", *FLAGS)):
        for name in FLAGS:
            flags = np.nan_to_num(outcomes[name]) if name in known else np.zeros(0)
            outcomes[name] = flags if flags.any() else constant(0.0, rows)
    return outcomes


def constant(value: float, rows: int) -> Floats:
    """Returns a column of one value, which takes no memory."""
    return np.broadcast_to(value, rows)
