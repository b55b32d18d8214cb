"""Distributionally robust gait selection for legged robots."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dro_gait.api import evaluate, train
    from dro_gait.config import Settings
    from dro_gait.errors import DroGaitError
    from dro_gait.evaluation.assessment import Evaluation
    from dro_gait.robust.solve import worst_case
    from dro_gait.serving.adaptation import AdaptivePolicy
    from dro_gait.serving.policy import Policy

__all__ = [
    "AdaptivePolicy",
    "DroGaitError",
    "Evaluation",
    "Policy",
    "Settings",
    "evaluate",
    "train",
    "worst_case",
]

# Imported on first use, so that the selector and `--help` never load torch.
_HOMES = {
    "AdaptivePolicy": "serving.adaptation",
    "DroGaitError": "errors",
    "Evaluation": "evaluation.assessment",
    "Policy": "serving.policy",
    "Settings": "config",
    "evaluate": "api",
    "train": "api",
    "worst_case": "robust.solve",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
