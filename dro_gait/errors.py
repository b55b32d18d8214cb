"""The one error that users are meant to see."""

_ON_PYPI = {"yaml": "PyYAML", "ot": "POT"}


class DroGaitError(ValueError):
    """A mistake in input or settings. Its message is one line that names the cause and the fix."""


def describe(error: DroGaitError | OSError | ModuleNotFoundError) -> str:
    """The line to show in place of a traceback."""
    if isinstance(error, ModuleNotFoundError):
        library = (error.name or "").partition(".")[0]
        if library == "rclpy" or library.endswith(("_msgs", "_srvs", "_interfaces")):
            return f"{library} is missing: source your ROS 2 installation, or run `make setup`"
        return f"{library} is missing: pip install {_ON_PYPI.get(library, library)}"
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


EXPECTED = (DroGaitError, OSError, ModuleNotFoundError)
