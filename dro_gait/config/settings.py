"""All groups of settings as one validated object, read from ROS parameters."""

import difflib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from dro_gait.config import parameter_file, values
from dro_gait.config.command import CommandSettings
from dro_gait.config.nodes import NodeSettings
from dro_gait.config.parameter_file import flatten
from dro_gait.config.perception import PerceptionSettings
from dro_gait.config.serving import SelectorSettings
from dro_gait.config.training import TrainingSettings
from dro_gait.errors import DroGaitError
from dro_gait.files import full_path

_SECTIONS = (
    "adapt",
    "camera",
    "cloud",
    "command",
    "energy",
    "explore",
    "gait_actual",
    "joints",
    "labels",
    "speed",
    "switch",
    "tilt",
)
"""A field whose name starts with one of these is nested: `explore_rate` is `explore.rate`."""
_NESTED_KEYS = ("outcomes.energy.weight", "outcomes.tilt.limit", "outcome_radius.tilt")
"""Common keys inside tables, which are suggested for a typo as the fields are."""


@dataclass(frozen=True, kw_only=True)
class Settings(
    NodeSettings, CommandSettings, SelectorSettings, TrainingSettings, PerceptionSettings
):
    """Every key of `config/dro_gait.yaml`, validated. `explore.rate` is `explore_rate` here.

    Each part of the package asks for the one group that it reads, and mypy holds it to that.
    """

    def __post_init__(self) -> None:
        for spec in fields(self):
            key, value = _dotted(spec.name), getattr(self, spec.name)
            if "parse" not in spec.metadata:
                value = dict(flatten(values.checked(key, values.table, value)))
            elif value is not spec.default:
                value = values.checked(key, spec.metadata["parse"], value)
            object.__setattr__(self, spec.name, value)
        for name, value in self.normalised().items():
            object.__setattr__(self, name, value)
        if problem := next(self.problems(), None):
            raise DroGaitError(problem)

    def parameters(self) -> dict[str, Any]:
        """Returns the settings as ROS parameters, which `parse` reads back."""
        return dict(flatten({_dotted(key.name): getattr(self, key.name) for key in fields(self)}))

    @classmethod
    def meaning(cls, key: str) -> str:
        """Returns the one-line description of the setting with this dotted key."""
        covering = (s for s in fields(cls) if f"{key}.".startswith(f"{_dotted(s.name)}."))
        return str(next(covering).metadata["meaning"])

    @classmethod
    def parse(cls, parameters: Mapping[str, Any]) -> "Settings":
        """Builds settings from nested or dotted keys. A key without a value keeps its default."""
        known = {_dotted(spec.name): spec.name for spec in fields(cls)}
        tables = [_dotted(spec.name) for spec in fields(cls) if "parse" not in spec.metadata]
        given: dict[str, Any] = {}
        for key, value in flatten(parameters):
            if value is None or key == "use_sim_time":
                continue
            if key in known:
                given[known[key]] = value
            elif table := next((name for name in tables if key.startswith(f"{name}.")), None):
                given.setdefault(known[table], {})[key.removeprefix(f"{table}.")] = value
            else:
                _unknown_key(key, [*known, *_NESTED_KEYS])
        # A robot is never sent the default safe gait, which its owner did not choose.
        commands_robot = given.get("command_type") or given.get("command_controller_manager")
        if commands_robot and "safe_gait" not in given:
            raise DroGaitError("commanding a robot needs `gaits` and `safe_gait`: set both")
        return cls(**given)

    @classmethod
    def load(cls, path: str | Path, namespace: str | None = None) -> "Settings":
        """Reads settings from a ROS parameter file. One with several robots needs a `namespace`."""
        return cls.parse(read_parameters(full_path(path), namespace))


CHOICES: dict[str, tuple[str, ...]] = {
    spec.name: spec.metadata["options"] for spec in fields(Settings) if "options" in spec.metadata
}
"""The values that each field declared with `one_of` may take. The first is its default."""


def read_parameters(path: Path, namespace: str | None = None) -> dict[str, Any]:
    """Returns the dotted keys that a parameter file gives to the nodes in `namespace`."""
    keys = [_dotted(spec.name) for spec in fields(Settings)]
    prefixes = tuple(f"{key}." for key in keys)
    return parameter_file.read(path, lambda key: f"{key}.".startswith(prefixes), namespace)


def _dotted(name: str) -> str:
    nested = (f"{s}.{name[len(s) + 1 :]}" for s in _SECTIONS if name.startswith(f"{s}_"))
    return next(nested, name)


def _unknown_key(key: str, known: list[str]) -> None:
    """A typo is an error. Any other key may belong to another node that shares the file."""
    if close := difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.8):
        raise DroGaitError(f"`{key}` is not a setting: did you mean `{close[0]}`?")
    logging.getLogger(__name__).warning("Ignoring `%s`, which is not a dro_gait setting", key)
