"""The settings that define the cost."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dro_gait.config import values
from dro_gait.config.group import setting, table_of
from dro_gait.config.robot import RobotSettings
from dro_gait.config.values import column_name
from dro_gait.errors import DroGaitError

FLAGS = ("fell", "stuck")
ROW_COLUMNS = ("id", "run", "stamp", "duration", "gait", "propensity")
_FORMS = ({"weight"}, {"limit", "penalty"})
_RESERVED = {*ROW_COLUMNS, *FLAGS, "cost", "terrain"} - {"duration"}


@dataclass(frozen=True)
class Limit:
    """Reaching `limit` adds `penalty` to a segment's cost."""

    limit: float
    penalty: float = math.nan
    """For tilt it is NaN unless it is set, since training works it out from `fall_cost`."""


@dataclass(frozen=True, kw_only=True)
class CostSettings(RobotSettings):
    """The terms that the cost of a segment is made of."""

    outcomes: Mapping[str, Mapping[str, float]] = table_of("A term of the cost, in its own unit")
    fall_cost: float = setting(100.0, values.amount, "Cost of a fall, in metres of typical walking")

    @property
    def weights(self) -> dict[str, float]:
        """The weight of each outcome that is paid for in proportion."""
        return {name: term["weight"] for name, term in self.outcomes.items() if term.get("weight")}

    @property
    def limits(self) -> dict[str, Limit]:
        """The outcomes with a limit. That of `tilt` defines a fall, and `stuck` costs the same."""
        return {name: Limit(**term) for name, term in self.outcomes.items() if "limit" in term}

    @property
    def outcome_names(self) -> tuple[str, ...]:
        """The columns of a row that its cost may need."""
        # A short segment's duration is scaled up by its distance.
        timed = ("distance",) if "duration" in self.outcomes else ()
        return tuple(dict.fromkeys((*self.outcomes, *timed, *FLAGS, "cost")))

    def normalised(self) -> dict[str, Any]:
        """Turns the dotted keys under `outcomes` into terms, with the default ones filled in."""
        return super().normalised() | {"outcomes": cost_terms(self.outcomes)}

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from super().problems()
        taken = [*ROW_COLUMNS, *self.outcome_names]
        for key, names in {"terrains": self.terrains, "context": self.context}.items():
            for name in names:
                if column_name(name) in taken:
                    yield f"`{key}` cannot hold {name!r}: another column has that name"
                taken.append(column_name(name))


def cost_terms(given: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """Returns each term of the cost, from keys such as `slip.weight`."""
    terms = {"energy": {"weight": 1.0}, "tilt": {"limit": 0.6}}
    for key, value in given.items():
        name, _, part = key.partition(".")
        if column_name(name) in _RESERVED:
            raise DroGaitError(
                f"`outcomes.{name}` is reserved; `outcomes.tilt.penalty` prices falls"
            )
        parse = values.number(0) if part == "penalty" else values.number()
        terms.setdefault(column_name(name), {})[part] = values.checked(
            f"outcomes.{key}", parse, value
        )
    for name, term in terms.items():
        if name == "duration" and set(term) != {"weight"}:
            raise DroGaitError("`outcomes.duration` takes only a weight, which prices a second")
        if set(term) | ({"penalty"} if name == "tilt" else set()) not in _FORMS:
            raise DroGaitError(f"`outcomes.{name}` takes a weight, or a limit and a penalty")
    return terms
