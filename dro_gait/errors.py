"""The errors that users are meant to see, and the line that each of them shows."""

import errno
import os
from pathlib import Path

_ON_PYPI = {"yaml": "PyYAML", "ot": "POT", "PIL": "Pillow"}
_ALLOCATION_FAILED = (
    "can't allocate memory",
    "out of memory",
    "bad_alloc",
    "failed to map segment",
)
"""What torch, CUDA, C++ and the dynamic loader say, as none of them raises a `MemoryError`."""


class DroGaitError(ValueError):
    """A mistake in input or settings. Its message is one line that names the cause and the fix."""


EXPECTED = (DroGaitError, OSError, ImportError, MemoryError)
"""The errors that `describe` explains. Any other is a bug, unless it `is_out_of_memory`."""


def is_out_of_memory(error: BaseException) -> bool:
    """Says whether an error from any library means that an allocation failed."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    foreign = isinstance(error, RuntimeError | ImportError | OSError)
    return foreign and any(sign in str(error) for sign in _ALLOCATION_FAILED)


def describe(error: BaseException) -> str:
    """Returns the line to show in place of a traceback."""
    message = " ".join(str(error).splitlines())
    if is_out_of_memory(error):
        if "CUDA" in message:
            return "the GPU ran out of memory: free it, or set `device: cpu`"
        return "ran out of memory: close other programs, or use fewer rows or a larger machine"
    if isinstance(error, ModuleNotFoundError):
        library = (error.name or "").partition(".")[0]
        if library == "rclpy" or library.endswith(("_msgs", "_srvs", "_interfaces")):
            return f"{library} is missing: source your ROS 2 installation, or run `make setup`"
        return f"{library} is missing: pip install {_ON_PYPI.get(library, library)}"
    if isinstance(error, ImportError):
        return f"a library is installed but cannot be loaded ({message}): see docs/install.md"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}{_ros_home_advice(error)}"
    return message


def _ros_home_advice(error: OSError) -> str:
    """Files go under ROS_HOME by default, so the user may never have named this path."""
    home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser().absolute()
    path = Path(str(error.filename))
    if error.errno in (errno.EACCES, errno.EROFS) and (
        path.is_relative_to(home) or home.is_relative_to(path)
    ):
        return f": make {home} writable, or set ROS_HOME to a folder that is"
    return ""
