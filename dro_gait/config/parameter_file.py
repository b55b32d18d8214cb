"""Reads a ROS parameter file without ROS."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from dro_gait.errors import DroGaitError
from dro_gait.files import read_text

_NODES = ("selector_node", "logger_node", "trainer_node")
_MARKER = "ros__parameters."


def read_parameters(path: Path) -> dict[str, Any]:
    """Dotted keys from `/**` and from our nodes' sections, or from a file of plain keys."""
    try:
        tree = yaml.safe_load(read_text(path)) or {}
        if not isinstance(tree, Mapping):
            raise DroGaitError(f"{path} must hold keys under `/**` and `ros__parameters`")
        entries = {key: value for key, value in flatten(tree) if value is not None}
    except (yaml.YAMLError, RecursionError) as error:
        raise DroGaitError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not any(key.startswith("/") or _MARKER in key for key in entries):
        return entries

    shared: dict[str, Any] = {}
    specific: dict[str, Any] = {}
    for entry, value in entries.items():
        section, marker, key = entry.rpartition(_MARKER)
        node = section.rstrip(".")
        if not marker:
            raise DroGaitError(f"{path}: `{entry}` must be indented under `ros__parameters`")
        if node.endswith(_NODES) and specific.setdefault(key, value) != value:
            raise DroGaitError(f"{path}: `{key}` differs between nodes: set it once, under `/**`")
        if not node or node.endswith("*"):
            shared[key] = value
    return shared | specific


def flatten(tree: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
