"""Gazebo's Python bindings, whose names differ by release, kept away from any other Gazebo."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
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
    """The Python modules of one release of Gazebo."""

    math: ModuleType
    sim: ModuleType
    common: ModuleType
    """Imported for the types that it registers."""


def bindings() -> Bindings:
    """Imports Gazebo, or raises a DroGaitError if it is missing.

    Gazebo finds peers by multicast, so each process gets loopback and a partition of its own.
    """
    os.environ.pop("GZ_RELAY", None)
    os.environ |= {"GZ_IP": "127.0.0.1", "GZ_PARTITION": f"dro_gait_{os.getpid()}"}
    # A conda environment that is not activated does not tell the renderer where its shaders are.
    if (shaders := Path(sys.prefix, "lib", "OGRE-Next")).is_dir():
        os.environ.setdefault("OGRE2_RESOURCE_PATH", str(shaders))
    for names in _MODULES:
        # Found before any is imported, since two releases cannot share a process.
        if find_spec("gz") and all(map(find_spec, names)):
            return Bindings(*map(import_module, names))
    raise DroGaitError(
        "Gazebo Harmonic or newer is missing: run `make sim`, and then use .sim/bin/dro-gait"
    )


@contextmanager
def window() -> Iterator[None]:
    """Shows this process's world in Gazebo's own window while the context lasts."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    if not (program := shutil.which("gz", path=path)):
        raise DroGaitError("there is no `gz` to show the window: install it, or leave out `gui`")
    environment = os.environ | {"PATH": path}
    with subprocess.Popen([program, "sim", "-g"], env=environment, start_new_session=True) as gui:
        try:
            yield
        finally:
            os.killpg(gui.pid, signal.SIGKILL)  # `gz` only starts the window's process.
