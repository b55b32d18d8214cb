"""Scales context, such as speed or slope, so that it can stand beside terrain fractions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.errors import DroGaitError

_TRIMMED = 0.005
"""The share of rows at each end that a range leaves out, so that one glitch cannot stretch it."""
_MARGIN = 0.1
"""How far past its range a context is still served, as a share of the range."""


@dataclass(frozen=True)
class Ranges:
    """Turns observations (fractions, then context) into inputs, in which a range is 0 to 1."""

    ends: Floats
    """(2, contexts): the low and the high end."""

    @classmethod
    def of(cls, context: Floats, names: Sequence[str]) -> "Ranges":
        """Returns the ranges of a log's (rows, contexts) numbers, none of which may be constant."""
        if not names:
            return NO_CONTEXT
        ends = np.quantile(context, [_TRIMMED, 1 - _TRIMMED], axis=0)
        # A rare flag, such as stairs, would be trimmed away whole.
        ends = np.where(ends[0] < ends[1], ends, [context.min(0), context.max(0)])
        for name, low, high in zip(names, *ends, strict=True):
            if low == high:
                raise DroGaitError(
                    f"`{name}` is {low:g} all through the log: take it off `context`"
                )
        return cls(ends)

    def scale(self, observations: Floats) -> Floats:
        """Returns the inputs for (..., columns) observations. An unknown context becomes −1."""
        if not self.ends.size:
            return observations
        low, high = self.ends
        inputs = np.array(observations, np.float64)
        scaled = (inputs[..., -len(low) :] - low) / (high - low)
        inputs[..., -len(low) :] = np.nan_to_num(scaled, nan=-1).clip(-1, 2)
        return inputs

    def unscale(self, inputs: Floats) -> Floats:
        """Returns the observations that (..., columns) inputs stand for."""
        if not self.ends.size:
            return inputs
        low, high = self.ends
        context = low + inputs[..., -len(low) :] * (high - low)
        return np.concatenate([inputs[..., : -len(low)], context], -1)

    def cover(self, inputs: Any) -> Any:
        """Returns which of (..., columns) inputs have every context in or near its range.

        The inputs may be an array or a tensor, and the result is of the same kind.
        """
        context = inputs[..., inputs.shape[-1] - self.ends.shape[1] :]
        return (abs(context - 0.5) <= 0.5 + _MARGIN).all(-1)


NO_CONTEXT = Ranges(np.empty((2, 0)))
