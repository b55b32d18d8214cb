"""Which gaits the setting `forbid` rules out on given ground."""

from collections.abc import Sequence

import numpy as np

from dro_gait.arrays import Floats, Mask
from dro_gait.config import column_name, spelled_as
from dro_gait.config.forbid import Ban, ForbidSettings
from dro_gait.errors import DroGaitError


class Forbidden:
    """Applies `forbid` to observations whose columns are `settings.observed`."""

    def __init__(self, settings: ForbidSettings) -> None:
        columns = list(map(column_name, settings.observed))
        self._bans = [
            (column_name(gait), [(columns.index(column_name(c.name)), c) for c in conditions])
            for gait, conditions in map(Ban.parse, settings.forbid)
        ]
        self._listed = settings.gaits

    def __bool__(self) -> bool:
        return bool(self._bans)

    def check(self, gaits: Sequence[str]) -> None:
        """Refuses an entry for a gait that is unknown, since a misspelt one forbids nothing."""
        for gait, _ in self._bans:
            if not spelled_as(gait, (*gaits, *self._listed)):
                raise DroGaitError(
                    f"`forbid` names {gait!r}, which is not one of {', '.join(gaits)}: "
                    "correct it, or list the robot's `gaits`"
                )

    def bars(self, gait: str, observation: Sequence[float]) -> bool:
        """Returns whether `gait` is forbidden on one observation."""
        return any(
            all(condition.holds(observation[column]) for column, condition in conditions)
            and column_name(gait) == name
            for name, conditions in self._bans
        )

    def mask(self, gaits: Sequence[str], observations: Floats) -> Mask:
        """Returns (..., gaits), true where a gait is forbidden on (..., columns) observations."""
        barred = np.zeros((*observations.shape[:-1], len(gaits)), bool)
        for name, conditions in self._bans:
            met = np.all([c.holds(observations[..., column]) for column, c in conditions], 0)
            barred |= met[..., None] & [column_name(gait) == name for gait in gaits]
        return barred
