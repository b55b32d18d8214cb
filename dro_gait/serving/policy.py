"""A trained policy and its file."""

import hashlib
import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dro_gait.arrays import Floats, Indices, Mask
from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.files import full_path, write_durably
from dro_gait.terrain.context import NO_CONTEXT, Ranges
from dro_gait.terrain.fractions import fault, normalise
from dro_gait.terrain.lattice import MAX_CLASSES, Lattice
from dro_gait.terrain.scatter import Scatter

FORMAT = "dro_gait policy"
FORMAT_VERSION = 1
MAX_BYTES = 2**26
_MAX_DIVISIONS = 100
_CHUNK = 2**12
_ZERO = np.zeros(())
_TABLES = ("worst_costs", "allowed", "familiar", "moments")


@dataclass(frozen=True, eq=False)
class Policy:
    """A network that scores gaits, and a table of the gaits it may choose on each terrain."""

    gaits: tuple[str, ...]
    settings: Settings
    data: Mapping[str, Any]
    """The log's `sha256`, `fingerprints` and numbers of `rows` and `runs`; training's `curve`."""
    layers: tuple[Floats, ...]
    """Each is (inputs + 1, outputs) with its bias last. A ReLU comes between layers."""
    space: Lattice | Scatter
    worst_costs: Floats
    """(points, gaits): the worst expected cost of a segment, within the outcome ball."""
    allowed: Mask
    """(points, gaits): tried nearby and under the fall limit, or the best there is."""
    familiar: Mask
    """(points,): near enough to the training data for any gait but the safe one."""
    moments: Floats
    """The mean of the training inputs, on top of their covariance."""
    ranges: Ranges = NO_CONTEXT

    @property
    def terrains(self) -> tuple[str, ...]:
        return self.settings.terrains

    @cached_property
    def id(self) -> str:
        """A short hash of all that decides a choice."""
        digest = hashlib.sha256(repr((self.terrains, self.gaits)).encode())
        for array in (
            *self.layers,
            self.worst_costs,
            self.allowed,
            self.familiar,
            self.ranges.ends,
        ):
            digest.update(array.tobytes())
        return digest.hexdigest()[:12]

    def select(
        self, terrain: ArrayLike, context: Mapping[str, ArrayLike] | None = None
    ) -> str | NDArray[np.str_]:
        """The gait for one terrain, (classes,), or for each of many, (rows, classes).

        `context` has a number, or one for each row, under each name in `settings.context`. As in
        the selector, an observation that is unusable or far from the data gets the safe gait.
        """
        rows = np.asarray(terrain, np.float64)
        if rows.ndim not in (1, 2) or rows.shape[-1] != len(self.terrains):
            raise DroGaitError(f"terrain needs a value for each of {', '.join(self.terrains)}")
        if rows.ndim == 1 and not self.settings.context and (gait := self._plainly(rows)):
            return gait
        fractions, usable = normalise(np.atleast_2d(rows))
        try:
            columns = [(context or {})[name] for name in self.settings.context]
            numbers = [np.broadcast_to(column, len(fractions)) for column in columns]
        except (KeyError, ValueError):
            names = ", ".join(self.settings.context)
            raise DroGaitError(f"`context` needs {names}, for each terrain") from None
        observations = np.column_stack([fractions, *numbers])
        inputs, usable = self.ranges.scale(observations), usable & np.isfinite(observations).all(1)
        safe = self.settings.safe_gait
        if safe not in self.gaits and not usable.all():
            raise DroGaitError(
                f"terrain {usable.argmin() + 1} is unusable, and the safe gait {safe!r} is not one "
                f"of {', '.join(self.gaits)}: train with `safe_gait` set"
            )
        gaits = np.where(usable, np.array(self.gaits)[self.choose(inputs)], safe)
        return str(gaits[0]) if rows.ndim == 1 else gaits

    def _plainly(self, terrain: Floats) -> str | None:
        """The gait on usable and familiar ground, without the fixed costs of a batch."""
        if fault(values := terrain.tolist(), len(values)):
            return None
        point, choice = self.lookup(terrain / sum(values))
        return self.gaits[choice] if self.familiar[point] else None

    def choose(self, inputs: Floats) -> Indices:
        """The index of the served gait for each row of valid fractions and scaled context."""
        chunks = map(self.lookup, np.split(inputs, range(_CHUNK, len(inputs), _CHUNK)))
        point, choice = map(np.concatenate, zip(*chunks, strict=True))
        if (safe := self.settings.safe_gait) in self.gaits:
            choice[~(self.familiar[point] & self.ranges.cover(inputs))] = self.gaits.index(safe)
        served: Indices = choice
        return served

    def lookup(self, inputs: Floats) -> tuple[Indices, Indices]:
        """The row of the tables and the network's gait, for one observation or for many."""
        (weights, bias), *later = self._weights
        scores = inputs.dot(weights) + bias
        for weights, bias in later:
            scores = np.maximum(scores, _ZERO).dot(weights) + bias
        point = self.space.locate(inputs)
        return point, (scores + self._bans[point]).argmax(-1)

    @cached_property
    def _weights(self) -> list[tuple[Floats, Floats]]:
        return [(layer[:-1], layer[-1]) for layer in self.layers]

    @cached_property
    def _bans(self) -> Floats:
        return np.where(self.allowed, 0.0, -np.inf)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Replaces `path` atomically and durably."""
        # Paths belong to the machine that trained, and a policy travels.
        settings = self.settings.parameters() | {"policy": "", "dataset": ""}
        header = {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "gaits": self.gaits,
            "settings": settings,
            "data": dict(self.data),
            "layers": len(self.layers),
        }
        arrays: dict[str, Any] = {f"layer_{i}": layer for i, layer in enumerate(self.layers)}
        if isinstance(self.space, Lattice):
            header["divisions"] = self.space.divisions
        else:
            arrays["points"] = self.space.points
        arrays |= {name: getattr(self, name) for name in _TABLES}
        if self.settings.context:
            arrays["ranges"] = self.ranges.ends
        content = io.BytesIO()
        np.savez(content, header=json.dumps(header), **arrays)
        write_durably(full_path(path), content.getvalue())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Policy":
        path = full_path(path)
        # Looked at first, since reading a huge file or a pipe would hold up the selector.
        if path.stat().st_size > MAX_BYTES or not path.is_file():
            raise DroGaitError(
                f"{path} is not a policy: it is over {MAX_BYTES >> 20} MB, or no file"
            )
        content = io.BytesIO(path.read_bytes())
        try:
            with zipfile.ZipFile(content) as archive:
                if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                    raise DroGaitError(f"it unpacks to over {MAX_BYTES >> 20} MB")
            content.seek(0)
            with np.load(content, allow_pickle=False) as arrays:
                return cls._from_arrays(arrays)
        except DroGaitError as error:
            raise DroGaitError(f"{path} is not a usable policy: {error}") from None
        except _DAMAGE:
            raise DroGaitError(
                f"{path} is damaged or is not a policy: copy it again, or run `dro-gait train`"
            ) from None

    @classmethod
    def _from_arrays(cls, arrays: Mapping[str, Any]) -> "Policy":
        header = json.loads(str(arrays["header"]))
        _require(header["format"] == FORMAT)
        if header["version"] != FORMAT_VERSION:
            raise DroGaitError(f"it has format version {header['version']}, so update dro_gait")
        settings = Settings.parse(header["settings"])
        gaits = Settings(gaits=header["gaits"], safe_gait=header["gaits"][0]).gaits
        width, ranges = len(settings.observed), NO_CONTEXT
        if settings.context:
            ranges = Ranges(_finite(arrays["ranges"]))
            _require(ranges.ends.shape == (2, len(settings.context)) and "points" in arrays)
            _require(bool((ranges.ends[0] < ranges.ends[1]).all()))
        space: Lattice | Scatter
        if "points" not in arrays:
            _require(width <= MAX_CLASSES and 0 < header["divisions"] <= _MAX_DIVISIONS)
            space = Lattice(width, header["divisions"])
        else:
            space = Scatter(_finite(arrays["points"]))
            _require(space.points.shape[1:] == (width,) and len(space.points) > 0)
        layers = tuple(_finite(arrays[f"layer_{i}"]) for i in range(header["layers"]))
        familiar, moments = arrays["familiar"].astype(bool), _finite(arrays["moments"])
        _require(familiar.shape == (len(space.points),) and moments.shape == (width + 1, width))
        for layer in layers:
            _require(layer.shape[0] == width + 1)
            width = layer.shape[1]
        worst_costs, allowed = _finite(arrays["worst_costs"]), arrays["allowed"].astype(bool)
        _require(len(layers) > 0 and width == len(gaits) and bool(allowed.any(1).all()))
        _require(worst_costs.shape == allowed.shape == (len(space.points), len(gaits)))
        tables = worst_costs, allowed, familiar, moments
        return cls(gaits, settings, dict(header["data"]), layers, space, *tables, ranges)


# What zipfile, numpy and json raise on bytes that they cannot read, or on a foreign layout.
_DAMAGE = (
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("inconsistent policy")


def _finite(array: Any) -> Floats:
    matrix = np.asarray(array, np.float64)
    _require(matrix.ndim == 2 and bool(np.isfinite(matrix).all()))
    return matrix
