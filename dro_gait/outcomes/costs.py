"""Every gait's model, and the tables that come from them: arrays of (points, gaits)."""

from collections.abc import Callable, Mapping

import numpy as np

from dro_gait.arrays import Floats, Mask
from dro_gait.config import Settings
from dro_gait.outcomes.forecast import Forecast, GaitModel
from dro_gait.outcomes.outcomes import GaitRows, Survey
from dro_gait.outcomes.terms import Terms
from dro_gait.progress import Progress
from dro_gait.storage.log import Labels, Log
from dro_gait.terrain.support import Support

UNTRIED = 0.25
"""A gait is untried where its rows are this much farther away than another gait's, and
ground is unfamiliar this far beyond the reach of all rows."""


class CostModel:
    def __init__(
        self, log: Log, inputs: Floats, support: Support, settings: Settings, progress: Progress
    ) -> None:
        self.terms = Terms(log, inputs, settings)
        self.survey = Survey(inputs, len(settings.terrains), support)
        self._perception_radius = settings.perception_radius
        self._gaits: dict[str, GaitModel] = {}
        columns = []
        for code, name in enumerate(log.gait.names):
            rows = np.flatnonzero(log.gait.codes == code)
            self._gaits[name] = gait = GaitModel(GaitRows(self.survey, rows), self.terms)
            seen = gait.forecast()
            risk = gait.forecast(self._perception_radius) if self._perception_radius else seen
            columns.append((seen.nominal, seen.linear, seen.fall, risk.fall, gait.distance))
            progress("modelling outcomes", (code + 1) / len(log.gait.names))
        tables = [np.column_stack(part) for part in zip(*columns, strict=True)]
        self.nominal, self.linear, self.fall, risks, self.distance = tables
        shares = np.bincount(log.gait.codes, minlength=len(self._gaits)) / len(log)
        self.noise = {
            name: float(shares @ [gait.outcomes[name].noise for gait in self._gaits.values()])
            for name in self.terms.columns
        }
        """Each outcome's mean absolute residual, on a typical row."""
        safe = np.array(log.gait.names) == settings.safe_gait
        self.allowed = _allowed(self.distance, ~(risks > settings.max_fall_rate), safe)
        self.familiar: Mask = self.distance.min(1) <= UNTRIED
        if safe.any():
            self.allowed[~self.familiar] = safe

    def table(self, ball: Callable[[Forecast], Floats]) -> Floats:
        """m(x, a), on the worst ground that perception could have mistaken for x."""
        forecasts = (gait.forecast(self._perception_radius) for gait in self._gaits.values())
        return np.column_stack(list(map(ball, forecasts)))

    def residuals(
        self, values: Mapping[str, Floats], inputs: Floats, gait: Labels
    ) -> dict[str, Floats]:
        """Of any rows, in units of the local scale. NaN for a gait that this model lacks."""
        found = {name: np.full(len(inputs), np.nan) for name in values if name in self.noise}
        for code, gait_name in enumerate(gait.names):
            if model := self._gaits.get(gait_name):
                rows = gait.codes == code
                features = self.survey.basis(inputs[rows])
                for name, residuals in found.items():
                    residuals[rows] = model.outcomes[name].standardise(values[name][rows], features)
        return found


def _allowed(distance: Floats, steady: Mask, safe: Mask) -> Mask:
    tried = distance <= distance.min(1, keepdims=True) + UNTRIED
    # From last resort to first choice: each set replaces the one before wherever it has a gait.
    allowed: Mask = tried | safe
    for better in (steady & safe, steady & tried):
        allowed = np.where(better.any(1, keepdims=True), better, allowed)
    return allowed
