"""Conditions on one observed number, such as `mud > 30%`, as rules and `forbid` write them."""

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

_COMPARISONS: dict[str, Callable[[Any, float], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_SPELLINGS = {"≤": "<=", "≥": ">="}
COMPARISON = re.compile(r"([<>]=?|[≤≥])\s*([-+]?(?:\d+(?:[.,]\d+)?|[.,]\d+))\s*(%?)")
"""Matches a sign, a number with either decimal mark, and an optional per cent sign."""
_SLACK = 1e-7
"""The rounding of a float32 message, which must not put 0.3 over a threshold of 0.3."""


class Condition(NamedTuple):
    """A comparison of the observed column `name` with a threshold."""

    name: str
    sign: str
    threshold: float

    @classmethod
    def of(cls, name: str, sign: str, number: str, percent: str) -> "Condition":
        """Builds a condition from a column's name and the groups that `COMPARISON` matched."""
        threshold = float(number.replace(",", ".")) / (100 if percent else 1)
        return cls(name, _SPELLINGS.get(sign, sign), round(threshold, 9))

    def holds(self, value: Any) -> Any:
        """Returns whether a number, or each number of an array, meets the condition."""
        slack = _SLACK if self.sign in (">", "<=") else -_SLACK
        return _COMPARISONS[self.sign](value, self.threshold + slack)
