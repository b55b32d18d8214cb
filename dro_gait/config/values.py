"""Parsers of single settings. Each raises a ValueError that says what it expected."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from dro_gait.errors import DroGaitError

T = TypeVar("T")


def column_name(name: str) -> str:
    """Returns the form in which names match, whatever their case, spacing and Unicode form."""
    return "_".join(unicodedata.normalize("NFKC", name).lower().rstrip(".").split())


def spelled_as(name: str, known: Iterable[str]) -> str | None:
    """Returns the one of `known` that `name` means, if any."""
    return {column_name(each): each for each in known}.get(column_name(name))


def number(low: float = -math.inf, high: float = math.inf) -> Callable[[Any], float]:
    """Returns a parser of finite numbers from `low` to `high`."""

    def parse(value: Any) -> float:
        try:
            # Through text, since YAML reads 1e-2 as a string and `true` is no number.
            parsed = float(str(value))
        except ValueError:
            parsed = math.nan
        if not math.isfinite(parsed):
            raise ValueError("a number")
        if not low <= parsed <= high:
            raise ValueError(f"from {low:g} to {high:g}" if high < math.inf else f"{low:g} or more")
        return parsed

    return parse


amount = number(0)
share = number(0, 1)


def count(value: Any) -> int:
    """Parses a whole number that is not negative."""
    parsed = number(0, 2**53)(value)
    if not parsed.is_integer():
        raise ValueError("a whole number")
    return int(parsed)


def switch(value: Any) -> bool:
    """Parses true or false."""
    if not isinstance(value, bool):
        raise ValueError("true or false")
    return value


def text(value: Any) -> str:
    """Parses any text, without the spaces around it."""
    if isinstance(value, bool) or not isinstance(value, str | int | Path):
        raise ValueError("text, in quotes if need be")
    return str(value).strip()


def name(value: Any) -> str:
    """Parses text that is not empty and fits on one line."""
    parsed = text(value)
    if not parsed or not parsed.isprintable():
        raise ValueError("a name")
    return parsed


def names(fewest: int, most: int) -> Callable[[Any], tuple[str, ...]]:
    """Returns a parser of lists of `fewest` to `most` different names."""

    def parse(value: Any) -> tuple[str, ...]:
        if not isinstance(value, list | tuple) or not fewest <= len(value) <= most:
            raise ValueError(f"a list of {fewest} to {most} names, such as [a, b]")
        parsed = tuple(map(name, value))
        if len(set(map(column_name, parsed))) < len(parsed):
            raise ValueError("a list without repeats")
        return parsed

    return parse


def vector(size: int, each: Callable[[Any], float]) -> Callable[[Any], tuple[float, ...]]:
    """Returns a parser of lists of `size` numbers, each of which `each` parses."""

    def parse(value: Any) -> tuple[float, ...]:
        if not isinstance(value, list | tuple) or len(value) != size:
            raise ValueError(f"a list of {size} numbers")
        return tuple(map(each, value))

    return parse


def table(value: Any) -> Mapping[str, Any]:
    """Checks that a setting has further keys under it."""
    if not isinstance(value, Mapping):
        raise ValueError("followed by a name for each value, as config/dro_gait.yaml shows")
    return value


def topic(value: Any) -> str:
    """Parses the name of a ROS topic or service."""
    if not re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", str(value), re.ASCII):
        raise ValueError("a ROS name, such as /imu/data")
    return str(value)


def optional(parse: Callable[[Any], str]) -> Callable[[Any], str]:
    """Returns a parser that also takes the empty string."""
    return lambda value: "" if value == "" else parse(value)


def choice(options: tuple[str, ...]) -> Callable[[Any], str]:
    """Returns a parser that takes only the given options."""

    def parse(value: Any) -> str:
        if value not in options:
            raise ValueError(" or ".join(options))
        return str(value)

    return parse


def checked(key: str, parse: Callable[[Any], T], value: Any) -> T:
    """Parses the value of the setting `key`, and words a failure for the user."""
    try:
        return parse(value)
    except ValueError as error:
        raise DroGaitError(f"`{key}` must be {error}, not {value!r}") from None
