"""The settings that define the cost."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dro_gait.config import values
from dro_gait.config.group import table_of
from dro_gait.config.robot import RobotSettings
from dro_gait.config.values import column_name
from dro_gait.errors import DroGaitError

FLAGS = ("fell", "stuck")
ROW_COLUMNS = ("id", "run", "stamp", "duration", "gait", "propensity")


@dataclass(frozen=True)
class Limit:
    """Reaching `limit` adds `penalty` to a segment's cost."""

    limit: float
    penalty: float


@dataclass(frozen=True, kw_only=True)
class CostSettings(RobotSettings):
    """The terms that the cost of a segment is made of."""

    outcomes: Mapping[str, Mapping[str, float]] = table_of("A term of the cost, in its own unit")

    @property
    def weights(self) -> dict[str, float]:
        return {name: term["weight"] for name, term in self.outcomes.items() if term.get("weight")}

    @property
    def limits(self) -> dict[str, Limit]:
        """The limit on `tilt` defines a fall; `fell` and `stuck` share its penalty."""
        return {name: Limit(**term) for name, term in self.outcomes.items() if "limit" in term}

    @property
    def outcome_names(self) -> tuple[str, ...]:
        return (*self.outcomes, *FLAGS, "cost")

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
    """From keys such as `slip.weight`."""
    terms = {"energy": {"weight": 1.0}, "tilt": {"limit": 0.6, "penalty": 20.0}}
    for key, value in given.items():
        name, _, part = key.partition(".")
        if column_name(name) in (*ROW_COLUMNS, *FLAGS, "cost", "terrain"):
            raise DroGaitError(
                f"`outcomes.{name}` is reserved; `outcomes.tilt.penalty` prices falls"
            )
        parse = values.number(0) if part == "penalty" else values.number()
        terms.setdefault(column_name(name), {})[part] = values.checked(
            f"outcomes.{key}", parse, value
        )
    for name, term in terms.items():
        if set(term) not in ({"weight"}, {"limit", "penalty"}):
            raise DroGaitError(f"`outcomes.{name}` takes a weight, or a limit and a penalty")
    return terms


def outcome_radii(given: Mapping[str, float], outcomes: Mapping[str, Any]) -> dict[str, float]:
    known, radii = [*outcomes, "cost"], {}
    for name, radius in given.items():
        if column_name(name) not in known:
            raise DroGaitError(f"`outcome_radius.{name}` names no outcome: use {', '.join(known)}")
        radii[column_name(name)] = values.checked(
            f"outcome_radius.{name}", values.number(0), radius
        )
    return radii
