"""The gait for each row of a table of observations, with no dwell and no exploration."""

import numpy as np
from numpy.typing import NDArray

from dro_gait.arrays import Floats
from dro_gait.config import Settings
from dro_gait.serving.forbid import Forbidden
from dro_gait.serving.policy import Policy, observations_of
from dro_gait.serving.rules import Rules


def select_gaits(source: Policy | Rules, rows: Floats, settings: Settings) -> NDArray[np.str_]:
    """Returns the gait for each row, or the safe one in place of a forbidden or unknown one."""
    terrain = rows[:, : len(settings.terrains)]
    context = dict(zip(settings.observed, rows.T, strict=True))
    if isinstance(source, Policy) and settings.forbid == source.settings.forbid:
        return np.asarray(source.select(terrain, context))
    observations, usable = observations_of(terrain, context, settings)
    inputs = observations if isinstance(source, Rules) else source.ranges.scale(observations)
    choice, forbidden = source.choose(inputs), Forbidden(settings)
    forbidden.check(source.gaits)
    usable &= ~forbidden.mask(source.gaits, observations)[np.arange(len(rows)), choice]
    return np.where(usable, np.array(source.gaits)[choice], settings.safe_gait)
