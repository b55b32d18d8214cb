"""The choice between CPU and CUDA, and of the number of threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from dro_gait.errors import DroGaitError
from dro_gait.storage.log import Log

_WORTH_A_GPU = 8_000_000
"""Rows times columns. Below this, two cores finish in a second or two, which leaves a GPU no time
to win back its start-up."""
_SMALL_ROWS, _SMALL_TABLE = 100_000, 40
"""Up to these rows, and columns times gaits, one thread trains in about a second."""


def choose_device(wanted: str, size: int) -> torch.device:
    """Returns the training device. `auto` goes by size, not by a timing, so that seeds repeat."""
    if wanted == "cuda" and not torch.cuda.is_available():
        raise DroGaitError(
            f"torch {torch.__version__} finds no CUDA device: use `--device cpu`, "
            "or install a CUDA build of torch"
        )
    if wanted == "auto":
        wanted = "cuda" if size >= _WORTH_A_GPU and torch.cuda.is_available() else "cpu"
    return torch.device(wanted)


@contextmanager
def threads_for(log: Log) -> Iterator[None]:
    """Keeps torch on one thread while it works on a small log.

    More threads gain nothing there. Where other programs hold the cores, as on a robot, they wait
    for each other after every small operation, and training can take fifty times as long.
    """
    threads, columns = torch.get_num_threads(), log.terrain.shape[1] + log.context.shape[1]
    if len(log) <= _SMALL_ROWS and columns * len(log.gait.names) <= _SMALL_TABLE:
        torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
