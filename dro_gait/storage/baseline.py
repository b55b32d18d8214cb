"""Reads the table of rules that training starts from."""

from collections.abc import Sequence

from dro_gait.config.training import TrainingSettings
from dro_gait.files import full_path
from dro_gait.serving.rules import Rules
from dro_gait.storage.tables.rules import read_rules


def read_baseline(settings: TrainingSettings, gaits: Sequence[str]) -> Rules | None:
    """Reads the rules that `settings.baseline` names, which may choose among `gaits`."""
    if not settings.baseline:
        return None
    return read_rules(full_path(settings.baseline), settings, (*gaits, settings.safe_gait))
