"""The choice between CPU and CUDA."""

import torch

from dro_gait.errors import DroGaitError

_WORTH_A_GPU = 1_000_000
"""Numbers handled in one step of descent. Below this, two cores finish in about a second, which
leaves a GPU no time to win back its start-up."""


def choose_device(wanted: str, work: int) -> torch.device:
    """`auto` goes by the size of the problem, not by a timing, so that seeded runs repeat."""
    if wanted == "cuda" and not torch.cuda.is_available():
        raise DroGaitError(
            f"torch {torch.__version__} finds no CUDA device: use `--device cpu`, "
            "or install a CUDA build of torch"
        )
    if wanted == "auto":
        wanted = "cuda" if work >= _WORTH_A_GPU and torch.cuda.is_available() else "cpu"
    return torch.device(wanted)
