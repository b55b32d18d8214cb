"""The choice between CPU and CUDA."""

import torch

from dro_gait.errors import DroGaitError
from dro_gait.outcomes.terms import CostTerms
from dro_gait.terrain.lattice import Lattice
from dro_gait.terrain.support import Support

_WORTH_A_GPU = 2_000_000
"""Numbers handled in one pass over the rows or the support. Below this, two cores finish in about a
second, which leaves a GPU no time to win back its start-up."""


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
