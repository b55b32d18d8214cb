"""The policy's file: an .npz of plain arrays and a JSON header, which loads without pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.files import write_durably
from dro_gait.serving.risk import RESIDUALS, CostModel, TiltModel
from dro_gait.serving.rules import Rules
from dro_gait.terrain.context import Ranges
from dro_gait.terrain.lattice import MAX_CLASSES, Lattice
from dro_gait.terrain.scatter import Scatter

FORMAT = "dro_gait policy"
FORMAT_VERSION = 2
"""Format 2 only adds arrays and header keys to format 1, so one reader serves both."""
MAX_BYTES = 2**26
_MAX_DIVISIONS = 100
_TABLES = ("worst_costs", "allowed", "fall_chances", "fall_chances_high", "departures")
_MASKS = ("allowed", "familiar", "departures", "tried")
_MODELS = {"cost_model": CostModel, "tilt_model": TiltModel}
# What zipfile, numpy and json raise on bytes that they cannot read, or on a foreign layout.
_DAMAGE = (
    *(AttributeError, EOFError, LookupError, MemoryError, OSError, RuntimeError, TypeError),
    *(ValueError, zipfile.BadZipFile, zlib.error),
)


def write(path: Path, policy: Mapping[str, Any]) -> None:
    """Writes the fields of a `Policy`."""
    settings, space = policy["settings"], policy["space"]
    # Paths belong to the machine that trained, and a policy travels.
    paths = dict.fromkeys(("policy", "dataset", "baseline"), "")
    header = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "gaits": policy["gaits"],
        "settings": settings.parameters() | paths,
        "data": dict(policy["data"]),
        "layers": len(policy["layers"]),
    }
    arrays = {f"layer_{i}": layer for i, layer in enumerate(policy["layers"])}
    arrays |= {k: policy[k] for k in (*_TABLES, "familiar", "moments") if policy[k] is not None}
    for name in filter(policy.get, _MODELS):
        # These decide no choice, so single precision is enough.
        arrays |= {f"{name}.{key}": np.float32(array) for key, array in vars(policy[name]).items()}
    if isinstance(space, Lattice):
        header["divisions"] = space.divisions
    else:
        arrays["points"] = space.points
    if settings.context:
        arrays["ranges"] = policy["ranges"].ends
    if policy["baseline"]:
        header["baseline"] = policy["baseline"].to_json()
    content = io.BytesIO()
    np.savez(content, header=json.dumps(header), **arrays)
    write_durably(path, content.getvalue())


def read(path: Path) -> dict[str, Any]:
    """Returns the fields of a `Policy`, having checked that they fit together."""
    # Looked at first, since reading a huge file or a pipe would hold up the selector.
    if path.stat().st_size > MAX_BYTES or not path.is_file():
        raise DroGaitError(f"{path} is not a policy: it is over {MAX_BYTES >> 20} MB, or no file")
    content = io.BytesIO(path.read_bytes())
    try:
        with zipfile.ZipFile(content) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise DroGaitError(f"it unpacks to over {MAX_BYTES >> 20} MB")
        content.seek(0)
        with np.load(content, allow_pickle=False) as arrays:
            return _fields(arrays)
    except DroGaitError as error:
        raise DroGaitError(f"{path} is not a usable policy: {error}") from None
    except _DAMAGE:
        raise DroGaitError(
            f"{path} is damaged or is not a policy: copy it again, or run `dro-gait train`"
        ) from None


def _fields(arrays: Mapping[str, Any]) -> dict[str, Any]:
    header = json.loads(str(arrays["header"]))
    _require(header["format"] == FORMAT)
    if header["version"] not in range(1, FORMAT_VERSION + 1):
        raise DroGaitError(f"it has format version {header['version']}, so update dro_gait")
    settings = Settings.parse(header["settings"])
    gaits = Settings(gaits=header["gaits"], safe_gait=header["gaits"][0]).gaits
    width = len(settings.observed)
    space = _space(arrays, header, settings)
    table = len(space.points), len(gaits)
    shapes = {
        "familiar": table[:1],
        "moments": (width + 1, width),
        "ranges": (2, len(settings.context)),
        "multiplier": table[1:],
        "offset": (1,),
        "log_survival": RESIDUALS.shape,
    }

    def array(key: str) -> Any:
        name = key.rpartition(".")[2]
        _require((values := _finite(arrays[key])).shape == shapes.get(name, table))
        return values.astype(bool) if name in _MASKS else values

    policy: dict[str, Any] = {"gaits": gaits, "settings": settings, "space": space}
    policy["data"] = dict(header["data"])
    policy |= {key: array(key) for key in ("worst_costs", "allowed", "familiar", "moments")}
    policy |= {key: array(key) for key in _TABLES if key in arrays and key not in policy}
    for name, model in _MODELS.items():
        if any(key.startswith(name) for key in arrays):
            policy[name] = model(*(array(f"{name}.{spec.name}") for spec in fields(model)))
    if settings.context:
        policy["ranges"] = Ranges(ends := array("ranges"))
        _require((ends[0] < ends[1]).all())
    if "baseline" in header:
        policy["baseline"] = Rules.from_json(settings.observed, header["baseline"])
        _require(set(policy["baseline"].gaits) <= set(gaits) and "departures" in policy)
    policy["layers"] = tuple(_finite(arrays[f"layer_{i}"]) for i in range(header["layers"]))
    for layer in policy["layers"]:
        _require(layer.ndim == 2 and len(layer) == width + 1)
        width = layer.shape[1]
    _require(policy["layers"] and width == len(gaits) and policy["allowed"].any(1).all())
    return policy


def _space(
    arrays: Mapping[str, Any], header: Mapping[str, Any], settings: Settings
) -> Lattice | Scatter:
    width = len(settings.observed)
    if "points" in arrays:
        points = _finite(arrays["points"])
        _require(points.shape[1:] == (width,) and len(points))
        return Scatter(points)
    _require(width <= MAX_CLASSES and 0 < header["divisions"] <= _MAX_DIVISIONS)
    _require(not settings.context)
    return Lattice(width, header["divisions"])


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("inconsistent policy")


def _finite(array: Any) -> Floats:
    values = np.asarray(array, np.float64)
    _require(np.isfinite(values).all())
    return values
