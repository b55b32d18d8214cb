"""The nodes' executables."""

import signal
import sys
import threading
from importlib import import_module
from types import FrameType

from dro_gait.errors import EXPECTED, describe

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def selector() -> int:
    """Runs `selector_node` until it is stopped, and returns its exit status."""
    return _run("selector", "SelectorNode")


def logger() -> int:
    """Runs `logger_node` until it is stopped, and returns its exit status."""
    return _run("logger", "LoggerNode")


def trainer() -> int:
    """Runs `trainer_node` until it is stopped, and returns its exit status."""
    return _run("trainer", "TrainerNode")


def simulator() -> int:
    """Runs `simulator_node` until it is stopped, and returns its exit status."""
    return _run("simulator", "SimulatorNode")


def terrain() -> int:
    """Runs `terrain_node` until it is stopped, and returns its exit status."""
    return _run("terrain", "TerrainNode")


def _run(module: str, name: str) -> int:
    stop = threading.Event()

    def request_stop(number: int, frame: FrameType | None) -> None:
        # `ros2 launch` repeats Ctrl-C, and the second must not cut the shutdown short.
        for each in _SIGNALS:
            signal.signal(each, signal.SIG_IGN)
        stop.set()

    for number in _SIGNALS:
        signal.signal(number, request_stop)
    try:
        # Imported under the handlers, so that Ctrl-C during start-up is clean too.
        getattr(import_module(f"dro_gait.nodes.{module}"), name).run(stop)
    except EXPECTED as error:
        print(f"{module}_node: {describe(error)}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    programs = selector, logger, trainer, simulator, terrain
    sys.exit({program.__name__: program for program in programs}[sys.argv[1]]())
