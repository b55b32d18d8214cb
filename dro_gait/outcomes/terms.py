"""A log as the terms that its cost is made of, with the price of a fall worked out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dro_gait.arrays import Floats, Indices, Mask
from dro_gait.config import spelled_as
from dro_gait.config.cost import CostSettings
from dro_gait.errors import DroGaitError
from dro_gait.outcomes.copies import copies
from dro_gait.outcomes.glitches import implausible
from dro_gait.recording import cost
from dro_gait.storage.log import Labels, Log
from dro_gait.terrain.context import Ranges

_SAMPLE = 2**16


class WeightedTerm(NamedTuple):
    """An outcome that is paid for in proportion. Its values are signed so that more is worse."""

    weight: float
    values: Floats


class LimitTerm(NamedTuple):
    """An outcome that costs `penalty` in the rows where its `events` happen."""

    limit: float
    penalty: float
    events: Mask
    values: Floats | None
    """How near each row came to the limit. None if the log has only the events."""


@dataclass(frozen=True)
class CostTerms:
    """The rows that training uses, and each term of their cost. NaN marks an unknown value."""

    log: Log
    inputs: Floats
    """The rows' terrain fractions and scaled context."""
    weighted: dict[str, WeightedTerm]
    limited: dict[str, LimitTerm]
    """The events of `tilt` are falls and getting stuck. It is absent if nothing tells of those."""
    fall_penalty: float
    copied: int
    """How many rows were left out as copies of others."""
    unpriced: int
    """How many rows were left out for having only a `cost`, in a log of outcomes."""
    kept: Indices
    """The rows of `log`, numbered as in the log that was given."""
    screened: Indices
    """The rows whose energy was left out as a glitch, numbered as in the log that was given."""

    @property
    def scalar(self) -> bool:
        """Whether the log is learned as one number a row."""
        return "cost" in self.weighted

    def walking_costs(self, rows: slice = slice(None)) -> Floats:
        """Returns each row's cost without its penalties."""
        paid = (weight * values[rows] for weight, values in self.weighted.values())
        return sum(paid, np.zeros(len(self.inputs[rows])))

    def penalties(self, rows: slice = slice(None)) -> Floats:
        """Returns the penalties that each row paid."""
        paid = (np.where(term.events[rows], term.penalty, 0.0) for term in self.limited.values())
        return sum(paid, np.zeros(len(self.inputs[rows])))


def cost_terms(
    log: Log, ranges: Ranges, settings: CostSettings, gaits: Sequence[str] = ()
) -> CostTerms:
    """Splits the cost of each row into its terms, leaving out copies and glitches.

    If most rows have only a `cost`, all are learned as that one number. `gaits` are
    numbered along with the log's own, even if they have no rows.
    """
    copied = copies(log)
    bare = np.any(list(cost.lacking(log.outcomes, settings).values()), 0)
    scalar = 2 * bare.sum() > (~cost.failed(log.outcomes, settings)).sum()
    unpriced = bare & ~copied & ~scalar
    kept = np.flatnonzero(~(copied | unpriced))
    if len(kept) < len(log):
        log = log.take(kept).compact()
    if unlogged := [gait for gait in gaits if not spelled_as(gait, log.gait.names)]:
        log = replace(log, gait=Labels.coded([*log.gait.names, *unlogged], log.gait.codes))
    outcomes, inputs = dict(log.outcomes), ranges.scale(log.observations)
    failed = cost.failed(outcomes, settings)

    screened = np.zeros(len(log), bool)
    if settings.weights.get("energy", 0) > 0 and not scalar:
        _check_sign(outcomes["energy"], log.gait)
        # A stuck robot covers no distance, so its cost of transport really is huge.
        screened = implausible(outcomes["energy"], inputs, log.gait.codes)
        screened &= outcomes["stuck"] != 1
        outcomes["energy"] = np.where(screened, np.nan, outcomes["energy"])
    if "duration" in settings.weights:
        outcomes["duration"] = full_durations(outcomes, failed, settings.segment_length)
    weighted = {
        name: WeightedTerm(abs(weight), outcomes[name] if weight > 0 else -outcomes[name])
        for name, weight in settings.weights.items()
    }
    walking = sum((weight * values for weight, values in weighted.values()), np.zeros(len(log)))
    own = outcomes["cost"]
    penalty = _fall_penalty(np.where(np.isnan(own), walking, own) if scalar else walking, settings)
    limited = {
        name: LimitTerm(term.limit, term.penalty, outcomes[name] >= term.limit, outcomes[name])
        for name, term in settings.limits.items()
    }
    tilt = None if np.isnan(outcomes["tilt"]).all() else outcomes["tilt"]
    limited["tilt"] = LimitTerm(settings.limits["tilt"].limit, penalty, failed, tilt)
    if scalar:
        paid = sum((t.penalty * t.events for t in limited.values()), np.nan_to_num(walking))
        weighted = {"cost": WeightedTerm(1.0, np.where(np.isnan(own), paid, own))}
        # The cost already holds the penalty, so falls are counted only for their limit.
        falls = limited["tilt"]._replace(penalty=0.0, values=None)
        limited = {"tilt": falls} if failed.any() else {}
    elif np.isnan(outcomes["fell"]).all():
        del limited["tilt"]
    left_out = int(copied.sum()), int(unpriced.sum()), kept, kept[screened]
    return CostTerms(log, inputs, weighted, limited, penalty, *left_out)


def _check_sign(energy: Floats, gait: Labels) -> None:
    """A row or two may recover energy downhill, and are screened. A whole gait cannot."""
    negative = np.bincount(gait.codes[energy < 0], minlength=len(gait.names))
    if (
        negative.any()
        and (wrong := 2 * negative > np.bincount(gait.codes, None, len(negative))).any()
    ):
        raise DroGaitError(
            f"the energy of {gait.names[wrong.argmax()]} is negative, so the dearest gait would "
            "win: change its sign, so that energy drawn is positive"
        )


def full_durations(outcomes: dict[str, Floats], failed: Mask, length: float) -> Floats:
    """Returns durations scaled to `length`. A failure's is unknown, since it was cut short."""
    distance = np.where(outcomes["distance"] > 0, outcomes["distance"], length)
    return np.where(failed, np.nan, outcomes["duration"] * length / distance)


def _fall_penalty(walking: Floats, settings: CostSettings) -> float:
    """Unless it is set, a fall costs as much as `fall_cost` metres at the median cost."""
    if "penalty" in settings.outcomes["tilt"]:
        return settings.outcomes["tilt"]["penalty"]
    known = walking[np.isfinite(walking)]
    typical = abs(np.median(known[:: 1 + len(known) // _SAMPLE])) if len(known) else 0.0
    return float(typical or 1.0) * settings.fall_cost / settings.segment_length
