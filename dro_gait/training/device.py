"""The choice between CPU and CUDA, and of the number of threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from dro_gait.errors import DroGaitError
from dro_gait.outcomes.terms import CostTerms
from dro_gait.storage.log import Log
from dro_gait.terrain.lattice import Lattice
from dro_gait.terrain.support import Support

_WORTH_A_GPU = 2_000_000
"""Numbers handled in one pass over the rows or the support. Below this, two cores finish in about a
second, which leaves a GPU no time to win back its start-up."""
_SMALL_ROWS, _SMALL_TABLE = 100_000, 40
"""Up to these rows, and columns times gaits, one thread trains in about a second."""


def choose_device(wanted: str, terms: CostTerms, support: Support) -> torch.device:
    """Returns the training device. `auto` goes by size, not by a timing, so that seeds repeat."""
    if wanted == "cuda" and not torch.cuda.is_available():
        raise DroGaitError(
            f"torch {torch.__version__} finds no CUDA device: use `--device cpu`, "
            "or install a CUDA build of torch"
        )
    if wanted == "auto":
        pairs = 1 if isinstance(support.space, Lattice) else len(support.centres)
        work = len(terms.log) + len(support.space.points) * (pairs + len(terms.log.gait.names))
        wanted = "cuda" if work >= _WORTH_A_GPU and torch.cuda.is_available() else "cpu"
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
