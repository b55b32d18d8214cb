"""Tells whether a robot's own report of a segment shows a fall or getting stuck."""

import statistics
from collections import deque
from collections.abc import Mapping

import numpy as np

from dro_gait.config.cost import CostSettings
from dro_gait.recording import cost
from dro_gait.recording.problems import DroppedError, Problem

_UNUSABLE = Problem(
    "unusable report", "{0}", "is refused, as {1}", "mend the message, or set `outcomes`"
)
_LEAST_PENALTY = 20.0
"""With no penalty set, a bare cost must be this high to be a fall: ten times a usual energy."""
_RECENT = 15
"""The median of this many costs stands through a spell of several falls."""


class ReportedFailures:
    """Judges one robot's reports in turn."""

    def __init__(self, settings: CostSettings) -> None:
        self._settings = settings
        self._costs: deque[float] = deque(maxlen=_RECENT)

    def shown_by(self, values: Mapping[str, float], stream: str = "outcome") -> bool:
        """Returns whether outcomes show a failure. Unusable ones raise DroppedError."""
        # A row takes its duration from its stamps, so no report need hold one.
        known = {name: np.array([value]) for name, value in {"duration": 0.0, **values}.items()}
        outcomes = cost.complete(known, 1, self._settings)
        for bad, problem in cost.faults(outcomes, self._settings):
            if bad[0]:
                raise DroppedError(_UNUSABLE.about(stream, problem))
        penalised = "cost" in values and self._is_penalised(values["cost"])
        return penalised or bool(cost.failed(outcomes, self._settings)[0])

    def _is_penalised(self, paid: float) -> bool:
        """Unless a penalty is set, it must also be twice the usual cost, whatever the unit."""
        usual = statistics.median(self._costs or [0.0])
        self._costs.append(paid)
        least = self._settings.outcomes["tilt"].get("penalty", max(_LEAST_PENALTY, 2 * usual))
        return paid >= least > 0
