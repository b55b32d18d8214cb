"""How a group of settings declares its fields, and how they are checked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from dro_gait.config import values

T = TypeVar("T")

CHOICES = {
    "device": ("auto", "cpu", "cuda"),
    "energy_source": ("joints", "battery", "fields"),
    "gradient": ("full", "sampled"),
    "labels_preset": ("none", "rugd", "rellis3d", "goose"),
    "method": ("wasserstein", "unbalanced", "kl", "erm"),
    "model": ("network", "linear"),
    "radii": ("runs", "split"),
    "source": ("auto", "outcome", "cost", "telemetry"),
    "terrain_source": ("fractions", "image", "classification"),
}
"""The values that each of these settings may take. The first is its default."""


@dataclass(frozen=True, kw_only=True)
class Group:
    """The settings that one part of the package reads. `Settings` inherits from every group."""

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from ()


def setting(default: T, parse: Callable[[Any], T], meaning: str) -> T:
    """Declares a dataclass field with its default, its parser and its meaning."""
    return field(default=default, metadata={"parse": parse, "meaning": meaning})


def one_of(key: str, meaning: str) -> str:
    """Declares a field that takes one of `CHOICES[key]`."""
    return setting(CHOICES[key][0], values.choice(CHOICES[key]), meaning)


def table_of(meaning: str) -> Any:
    """Declares a field with further keys under it, which the user names."""
    return field(default_factory=dict, metadata={"meaning": meaning})
