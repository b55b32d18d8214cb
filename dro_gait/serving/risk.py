"""The parts of the outcome model that a policy carries onto the robot."""

from dataclasses import dataclass

import numpy as np

from dro_gait.arrays import Floats, Mask

RESIDUALS = np.linspace(-6, 34, 161)
"""The standardised residuals at which `TiltModel.log_survival` is given."""
AS_WELL_KNOWN = 2.0
"""A gait ties with the one that falls least only if its upper limit is within this factor."""


@dataclass(frozen=True, eq=False)
class CostModel:
    """What a segment in each gait is expected to cost, as tables of (points, gaits)."""

    walking: Floats
    """The expected cost without penalties."""
    walking_scale: Floats
    """The standard deviation of that cost in one segment."""
    expected: Floats
    """The expected cost with penalties."""
    error: Floats
    """The standard error of `expected`."""
    tried: Mask
    """Where a gait's rows can speak for a terrain."""


@dataclass(frozen=True, eq=False)
class TiltModel:
    """The distribution of each gait's peak tilt, mostly as tables of (points, gaits).

    Tilt is modelled as its margin, (limit + c) log((tilt + c)/(limit + c)). That is 0 at the limit,
    and is in radians near it. The chance of a fall or of getting stuck is

        multiplier × survival(−mean/scale) + unannounced.
    """

    mean: Floats
    scale: Floats
    """The predictive deviation of one segment's margin."""
    unannounced: Floats
    """The chance of a failure that tilt gives no warning of, such as getting stuck."""
    multiplier: Floats
    """(gaits,): how many falls each gait had for each one that its tilt foretold."""
    offset: Floats
    """(1,): the c above."""
    log_survival: Floats
    """The log of the chance that a standardised residual exceeds each of `RESIDUALS`."""
