"""How a group of settings declares its fields, and how they are checked."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from dro_gait.config import values

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Group:
    """The settings that one part of the package reads. `Settings` inherits from every group."""

    def normalised(self) -> dict[str, Any]:
        """Returns the values that replace this group's fields once every field is parsed.

        An override adds its own to `super().normalised()`. A table arrives with dotted keys, and
        `dataclasses.replace` passes the result through again, so that must change nothing.
        """
        return {}

    def problems(self) -> Iterator[str]:
        """Yields a message for each way in which these settings contradict one another."""
        yield from ()


def setting(default: T, parse: Callable[[Any], T], meaning: str) -> T:
    """Declares a dataclass field with its default, its parser and its meaning."""
    return field(default=default, metadata={"parse": parse, "meaning": meaning})


def one_of(options: tuple[str, ...], meaning: str) -> str:
    """Declares a field that takes one of `options`, of which the first is the default."""
    metadata = {"parse": values.choice(options), "meaning": meaning, "options": options}
    return field(default=options[0], metadata=metadata)


def table_of(meaning: str) -> Any:
    """Declares a field with further keys under it, which the user names."""
    return field(default_factory=dict, metadata={"meaning": meaning})
