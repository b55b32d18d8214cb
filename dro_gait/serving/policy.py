"""A trained policy, and how it chooses a gait."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dro_gait.arrays import Floats, Indices, Mask
from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.files import full_path
from dro_gait.serving import policy_file
from dro_gait.serving.forbid import Forbidden
from dro_gait.serving.risk import CostModel, TiltModel
from dro_gait.serving.rules import Rules
from dro_gait.terrain.context import NO_CONTEXT, Ranges
from dro_gait.terrain.fractions import fault, normalise
from dro_gait.terrain.lattice import Lattice
from dro_gait.terrain.scatter import Scatter

_CHUNK = 2**12
"""Rows that are scored at once, so that the network's layers stay in a CPU's cache."""
_ZERO = np.zeros(())
_LAST_RESORT = -1e100
"""Added to the score of the safe gait where it is not allowed, and twice to that of any other."""


@dataclass(frozen=True, eq=False)
class Policy:
    """A network that scores gaits, and tables of what is known of each gait on each terrain.

    Tables are (points, gaits), with a row for each point of `space`. Those that may be None are so
    in policies of format 1, and where the log said nothing of falls or of tilt.
    """

    gaits: tuple[str, ...]
    settings: Settings
    data: Mapping[str, Any]
    """The log's `sha256`, `fingerprints` and numbers of `rows` and `runs`; training's `curve`."""
    layers: tuple[Floats, ...]
    """Each is (inputs + 1, outputs) with its bias last. A ReLU comes between layers."""
    space: Lattice | Scatter
    worst_costs: Floats
    """The worst expected cost of a segment, within the ball around the outcomes."""
    allowed: Mask
    """Where the network may choose a gait: it was tried there, and is under the limit on falls."""
    familiar: Mask
    """(points,): where the policy has enough to go by for any gait but the safe one."""
    moments: Floats
    """The mean of the training inputs, on top of their covariance."""
    ranges: Ranges = NO_CONTEXT
    fall_chances: Floats | None = None
    """The chance of falling or getting stuck in one segment."""
    fall_chances_high: Floats | None = None
    """Its 95% upper limit."""
    cost_model: CostModel | None = None
    tilt_model: TiltModel | None = None
    baseline: Rules | None = None
    """The rules that choose the gait, unless `departures` says otherwise."""
    departures: Mask | None = None
    """Where the data showed the network's choice to be better than each gait."""

    @property
    def terrains(self) -> tuple[str, ...]:
        """The terrain classes, in the order in which `select` takes them."""
        return self.settings.terrains

    @cached_property
    def id(self) -> str:
        """A short hash of all that decides a choice."""
        digest = hashlib.sha256(repr((self.terrains, self.gaits)).encode())
        tables = self.worst_costs, self.allowed, self.familiar, self.ranges.ends
        for array in (*self.layers, *tables):
            digest.update(array.tobytes())
        if self.baseline and self.departures is not None:
            digest.update(self.baseline.id.encode() + self.departures.tobytes())
        digest.update("".join(self.settings.forbid).encode())
        return digest.hexdigest()[:12]

    @cached_property
    def handicaps(self) -> Floats:
        """What is added to the network's scores at each point, so that allowed gaits come first."""
        others = np.array(self.gaits) != self.settings.safe_gait
        return np.where(self.allowed, 0.0, _LAST_RESORT * (1 + others))

    def select(
        self, terrain: ArrayLike, context: Mapping[str, ArrayLike] | None = None
    ) -> str | NDArray[np.str_]:
        """Returns the gait for one terrain, (classes,), or for each of many, (rows, classes).

        `context` has a number, or one for each row, under each name in `settings.context`. As in
        the selector, an observation that is unusable or far from the data gets the safe gait.
        """
        rows = np.asarray(terrain, np.float64)
        plain = rows.shape == (len(self.terrains),) and not self.settings.context
        if plain and (gait := self._plainly(rows)):
            return gait
        observations, usable = observations_of(rows, context, self.settings)
        safe = self.settings.safe_gait
        if safe not in self.gaits and not usable.all():
            raise DroGaitError(
                f"terrain {usable.argmin() + 1} is unusable, and the safe gait {safe!r} is not one "
                f"of {', '.join(self.gaits)}: train with `safe_gait` set"
            )
        choice = np.where(usable, self.choose(self.ranges.scale(observations)), len(self.gaits))
        gaits: NDArray[np.str_] = np.array([*self.gaits, safe])[choice]
        return str(gaits[0]) if rows.ndim == 1 else gaits

    def choose(self, inputs: Floats) -> Indices:
        """Returns the index of the served gait for each row of fractions and scaled context."""
        inputs = np.ascontiguousarray(inputs)
        point, choice = self.space.locate(inputs), np.empty(len(inputs), np.intp)
        for rows in (slice(start, start + _CHUNK) for start in range(0, len(inputs), _CHUNK)):
            choice[rows] = self._preferred(inputs[rows], point[rows])
        if (safe := self.settings.safe_gait) in self.gaits:
            choice[~(self.familiar[point] & self.ranges.cover(inputs))] = self.gaits.index(safe)
        return choice

    def lookup(self, inputs: Floats) -> tuple[Indices, Indices]:
        """Returns the row of the tables and the gait, for one observation or for many.

        The gait is the network's or the baseline's, and never one that `settings.forbid` rules out.
        """
        point = self.space.locate(inputs)
        return point, self._preferred(inputs, point)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the policy, replacing `path` atomically and durably."""
        policy_file.write(full_path(path), {f.name: getattr(self, f.name) for f in fields(self)})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Policy":
        """Reads a policy of any released format."""
        return cls(**policy_file.read(full_path(path)))

    def _preferred(self, inputs: Floats, point: Indices) -> Indices:
        (weights, bias), *later = self._weights
        scores = inputs.dot(weights)
        scores += bias
        for weights, bias in later:
            scores = np.maximum(scores, _ZERO, out=scores).dot(weights)
            scores += bias
        scores += self.handicaps[point]
        if self.baseline and self.departures is not None:
            ruled = self._baseline_gaits[self.baseline.choose(self.ranges.unscale(inputs))]
            stays = ~self.departures[point, ruled][..., None]
            scores[stays & (ruled[..., None] == np.arange(len(self.gaits)))] = np.inf
        if self.settings.forbid:
            scores[self._forbidden.mask(self.gaits, self.ranges.unscale(inputs))] = -np.inf
        choice: Indices = scores.argmax(-1)
        return choice

    def _plainly(self, terrain: Floats) -> str | None:
        """The gait on usable and familiar ground, without the fixed costs of a batch."""
        if fault(values := terrain.tolist(), len(values)):
            return None
        point, choice = self.lookup(terrain / sum(values))
        return self.gaits[choice] if self.familiar[point] else None

    @cached_property
    def _weights(self) -> list[tuple[Floats, Floats]]:
        return [(layer[:-1], layer[-1]) for layer in self.layers]

    @cached_property
    def _forbidden(self) -> Forbidden:
        return Forbidden(self.settings)

    @cached_property
    def _baseline_gaits(self) -> Indices:
        return np.array(
            [self.gaits.index(g) for g in (self.baseline.gaits if self.baseline else ())]
        )


def observations_of(
    terrain: Floats, context: Mapping[str, ArrayLike] | None, settings: Settings
) -> tuple[Floats, Mask]:
    """Returns rows of normalised fractions and then context, and which of them are usable."""
    if terrain.ndim in (1, 2) and not terrain.shape[-1] and len(settings.terrains) == 1:
        terrain = np.ones((*terrain.shape[:-1], 1))
    if terrain.ndim not in (1, 2) or terrain.shape[-1] != len(settings.terrains):
        raise DroGaitError(f"terrain needs a value for each of {', '.join(settings.terrains)}")
    fractions, usable = normalise(np.atleast_2d(terrain))
    try:
        columns = [(context or {})[name] for name in settings.context]
        numbers = [np.broadcast_to(column, len(fractions)) for column in columns]
    except (KeyError, ValueError):
        names = ", ".join(settings.context)
        raise DroGaitError(f"`context` needs {names}, for each terrain") from None
    if not numbers:
        return fractions, usable
    observations = np.column_stack([fractions, *numbers])
    return observations, usable & np.isfinite(observations).all(1)
