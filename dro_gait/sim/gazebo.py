"""Gazebo's Python bindings, whose names differ by release, kept away from any other Gazebo."""

import os
import uuid
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from dro_gait.errors import DroGaitError

# Jetty and later, Ionic, Harmonic.
_MODULES = (
    ("gz.math", "gz.sim", "gz.common"),
    ("gz.math8", "gz.sim9", "gz.common6"),
    ("gz.math7", "gz.sim8", "gz.common5"),
)


class Bindings(NamedTuple):
    math: ModuleType
    sim: ModuleType
    common: ModuleType


@cache
def bindings() -> Bindings:
    """Gazebo finds its peers by multicast, so it gets loopback and a partition of its own."""
    os.environ.pop("GZ_RELAY", None)
    os.environ |= {"GZ_IP": "127.0.0.1", "GZ_PARTITION": f"dro_gait_{uuid.uuid4().hex[:8]}"}
    for names in _MODULES:
        try:
            return Bindings(*map(import_module, names))
        except ModuleNotFoundError:
            continue
    raise DroGaitError(
        "Gazebo Harmonic or newer is missing: run `make sim`, and then use .sim/bin/dro-gait"
    )
