"""Every setting, with its default, its meaning and its checks."""

import difflib
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from dro_gait.config import values
from dro_gait.config.parameter_file import flatten, read_parameters
from dro_gait.config.values import column_name
from dro_gait.errors import DroGaitError
from dro_gait.files import full_path

MAX_TERRAINS = 12
MAX_GAITS = 32
MAX_CONTEXT = 4
CHOICES = {
    "device": ("auto", "cpu", "cuda"),
    "gradient": ("full", "sampled"),
    "method": ("wasserstein", "unbalanced", "kl", "erm"),
    "model": ("network", "linear"),
    "radii": ("runs", "split"),
}
"""The first of each is its default."""
FLAGS = ("fell", "stuck")
ROW_COLUMNS = ("id", "run", "stamp", "duration", "gait", "propensity")

_NESTED_KEYS = ("outcomes.energy.weight", "outcomes.tilt.limit", "outcome_radius.tilt")

T = TypeVar("T")


@dataclass(frozen=True)
class Limit:
    """Reaching `limit` adds `penalty` to a segment's cost."""

    limit: float
    penalty: float


def _key(default: T, parse: Callable[[Any], T], meaning: str) -> T:
    return field(default=default, metadata={"parse": parse, "meaning": meaning})


def _choice(key: str, meaning: str) -> str:
    return _key(CHOICES[key][0], values.choice(CHOICES[key]), meaning)


@dataclass(frozen=True)
class Settings:
    """Every key of `config/dro_gait.yaml`, validated. `explore.rate` is `explore_rate` here."""

    terrains: tuple[str, ...] = _key(
        ("sand", "gravel", "mud", "rock"),
        values.names(2, MAX_TERRAINS),
        "Terrain classes, in the order of the `terrain` topic",
    )
    context: tuple[str, ...] = _key(
        (), values.names(0, MAX_CONTEXT), "Numbers that the choice also depends on, such as speed"
    )
    gaits: tuple[str, ...] = _key(
        (), values.names(0, MAX_GAITS), "The robot's gaits; if empty, those of the data or policy"
    )
    safe_gait: str = _key("crawl", values.name, "Served whenever no better answer can be trusted")
    robot: str = _key("", values.text, "Name stored with each run; if empty, the namespace")
    mass: float = _key(12.0, values.number(1e-3), "Mass of the robot, stored with each run (kg)")
    segment_length: float = _key(1.6, values.number(1e-3), "Distance that one row stands for (m)")
    policy: str = _key(
        "", values.text, "Served policy file, or `example`; if empty, under $ROS_HOME"
    )
    dataset: str = _key("", values.text, "Dataset file; if empty, under $ROS_HOME")
    autostart: bool = _key(
        True, values.switch, "Configure and activate without a lifecycle manager"
    )
    terrain_timeout: float = _key(
        1.0, values.number(0.1), "Silence after which terrain is stale (s)"
    )
    explore_gaits: tuple[str, ...] = _key(
        (),
        values.names(0, MAX_GAITS),
        "Gaits that may be tried on any terrain, with or without a policy",
    )
    explore_rate: float | None = _key(
        None,
        values.number(0, 1),
        "Share of segments that explore; if unset, 0, or 0.5 with gaits listed",
    )
    explore_hold: float = _key(
        5.0, values.number(0), "How long a draw lasts until the robot first reports an outcome (s)"
    )
    max_fall_rate: float = _key(
        0.01, values.number(0, 1), "Highest chance of a fall in one segment"
    )
    method: str = _choice("method", "The ball to train against")
    gradient: str = _choice("gradient", "Full, or sampled as in BSGD")
    radii: str = _choice("radii", "Unset radii are distances between runs, or across a split")
    terrain_radius: float | None = _key(
        None, values.number(0), "Root mean square shift of terrain; if unset, from the data"
    )
    perception_radius: float = _key(
        0.0, values.number(0, 1), "How far the ground may differ from any one observation"
    )
    kl_budget: float = _key(
        0.1, values.number(1e-6), "Reweighting that `kl` and `unbalanced` withstand (nats)"
    )
    model: str = _choice("model", "Form of the policy")
    device: str = _choice("device", "Where to train")
    seed: int = _key(0, values.count, "Seed of the policy's initial weights")
    train_after_rows: int = _key(0, values.count, "Train after this many new rows; 0 is never")
    outcomes: Mapping[str, Mapping[str, float]] = field(
        default_factory=dict, metadata={"meaning": "A term of the cost, in the outcome's unit"}
    )
    outcome_radius: Mapping[str, float] = field(
        default_factory=dict, metadata={"meaning": "Root mean square shift, in the outcome's unit"}
    )

    def __post_init__(self) -> None:
        for spec in fields(self):
            value = getattr(self, spec.name)
            if "parse" in spec.metadata and value is not spec.default:
                value = values.checked(_dotted(spec.name), spec.metadata["parse"], value)
                object.__setattr__(self, spec.name, value)
        object.__setattr__(self, "outcomes", _cost_terms(self.outcomes))
        object.__setattr__(self, "outcome_radius", _radii(self.outcome_radius, self.outcomes))

        taken = [*ROW_COLUMNS, *self.outcome_names]
        for key, names in {"terrains": self.terrains, "context": self.context}.items():
            for name in names:
                if column_name(name) in taken:
                    raise DroGaitError(
                        f"`{key}` cannot hold {name!r}: another column has that name"
                    )
                taken.append(column_name(name))
        for name in self.context:
            if not (name.isascii() and name.isidentifier()) or name != name.lower():
                raise DroGaitError(f"`context` names topics, so write {name!r} like `payload_kg`")
        if self.gradient == "sampled" and self.method in ("kl", "erm"):
            raise DroGaitError(f"`{self.method}` has no sampled gradient: set `gradient` to full")
        for gait in (self.safe_gait, *self.explore_gaits):
            if self.gaits and gait not in self.gaits:
                key = "safe_gait" if gait == self.safe_gait else "explore.gaits"
                raise DroGaitError(f"`{key}` names {gait!r}: add it to `gaits`, or change `{key}`")

    @property
    def weights(self) -> dict[str, float]:
        return {name: term["weight"] for name, term in self.outcomes.items() if term.get("weight")}

    @property
    def limits(self) -> dict[str, Limit]:
        """The limit on `tilt` defines a fall; `fell` and `stuck` share its penalty."""
        return {name: Limit(**term) for name, term in self.outcomes.items() if "limit" in term}

    @property
    def observed(self) -> tuple[str, ...]:
        """The columns of an observation."""
        return (*self.terrains, *self.context)

    @property
    def outcome_names(self) -> tuple[str, ...]:
        return (*self.outcomes, *FLAGS, "cost")

    def parameters(self) -> dict[str, Any]:
        """The settings as ROS parameters, which `parse` reads back."""
        return dict(flatten({_dotted(key.name): getattr(self, key.name) for key in fields(self)}))

    @classmethod
    def meaning(cls, key: str) -> str:
        meanings = {_dotted(spec.name): spec.metadata["meaning"] for spec in fields(cls)}
        return str(meanings.get(key) or meanings[key.partition(".")[0]])

    @classmethod
    def parse(cls, parameters: Mapping[str, Any]) -> "Settings":
        """From nested or dotted keys. A key without a value keeps its default."""
        known = {_dotted(spec.name): spec.name for spec in fields(cls)}
        given: dict[str, Any] = {}
        for key, value in flatten(parameters):
            if value is None or key == "use_sim_time":
                continue
            match key.split("."):
                case ["outcomes", name, part]:
                    given.setdefault("outcomes", {}).setdefault(name, {})[part] = value
                case ["outcome_radius", name]:
                    given.setdefault("outcome_radius", {})[name] = value
                case _ if key in known:
                    given[known[key]] = value
                case _:
                    _unknown_key(key, [*known, *_NESTED_KEYS])
        return cls(**given)

    @classmethod
    def load(cls, path: str | Path) -> "Settings":
        """From a ROS parameter file."""
        return cls.parse(read_parameters(full_path(path)))


def _dotted(name: str) -> str:
    return name.replace("explore_", "explore.")


def _unknown_key(key: str, known: list[str]) -> None:
    """A typo is an error. Any other key may belong to another node that shares the file."""
    if close := difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.8):
        raise DroGaitError(f"`{key}` is not a setting: did you mean `{close[0]}`?")
    logging.getLogger(__name__).warning("Ignoring `%s`, which is not a dro_gait setting", key)


def _cost_terms(given: Mapping[str, Mapping[str, float]]) -> dict[str, dict[str, float]]:
    if not isinstance(given, Mapping) or not all(isinstance(t, Mapping) for t in given.values()):
        raise DroGaitError("`outcomes` must be like {slip: {weight: 2.0}}")
    terms = {"energy": {"weight": 1.0}, "tilt": {"limit": 0.6, "penalty": 20.0}}
    for name, parts in given.items():
        if column_name(name) in (*ROW_COLUMNS, *FLAGS, "cost", "terrain"):
            raise DroGaitError(
                f"`outcomes.{name}` is reserved; `outcomes.tilt.penalty` prices falls"
            )
        term = terms.setdefault(column_name(name), {})
        for part, value in parts.items():
            parse = values.number(0) if part == "penalty" else values.number()
            term[part] = values.checked(f"outcomes.{name}.{part}", parse, value)
        if set(term) not in ({"weight"}, {"limit", "penalty"}):
            raise DroGaitError(
                f"`outcomes.{name}` takes a weight, or a limit and a penalty, not {', '.join(term)}"
            )
    return terms


def _radii(given: Mapping[str, float], outcomes: Mapping[str, Any]) -> dict[str, float]:
    if not isinstance(given, Mapping):
        raise DroGaitError("`outcome_radius` is set for each outcome, as in `outcome_radius.tilt`")
    known, radii = [*outcomes, "cost"], {}
    for name, radius in given.items():
        if column_name(name) not in known:
            raise DroGaitError(f"`outcome_radius.{name}` names no outcome: use {', '.join(known)}")
        radii[column_name(name)] = values.checked(
            f"outcome_radius.{name}", values.number(0), radius
        )
    return radii
