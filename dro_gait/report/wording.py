"""Numbers, ground and rules in the words of the page."""

from collections.abc import Iterable, Sequence

import numpy as np

from dro_gait.config.conditions import Condition
from dro_gait.config.robot import ObservationSettings

_NAMED_SHARE = 0.05
"""A class with less of the ground than this is left out of its description."""
_ALMOST = {"0%": "<1%", "100%": ">99%"}
_SIGNS = {"<": "under", "<=": "up to", ">": "over", ">=": "at least"}


def number(value: float, digits: int = 3) -> str:
    """Returns a number with this many significant digits, and never with an exponent."""
    if not value or not np.isfinite(value):
        return "0" if value == 0 else "unknown"
    magnitude = int(f"{value:.{digits - 1}e}".partition("e")[2])
    return f"{value:,.{max(0, digits - 1 - magnitude)}f}"


def plain(value: float, digits: int = 4) -> str:
    """Returns a number as someone would type it, with no zeros after its last digit."""
    text = number(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text else text


def rate(falls: float) -> str:
    """Returns falls per kilometre to one decimal, as the verdict does, or to two if it is small."""
    return "<0.01" if falls < 0.005 else f"{falls:,.{2 if falls < 0.095 else 1}f}"


def percent(share: float) -> str:
    """Returns a share in whole per cent, of which 0% and 100% are kept for none and all."""
    text, share = f"{share:.0%}", round(share, 9)
    return _ALMOST.get(text, text) if 0 < share < 1 else text.lstrip("-")


def amount(name: str, value: float, settings: ObservationSettings) -> str:
    """Returns the value of an observed column, which is in per cent if the column is a class."""
    return plain(value) if name in settings.context else f"{plain(100 * value)}%"


def ground(observation: Sequence[float], settings: ObservationSettings) -> str:
    """Returns an observation as, for example, `70% rock, 30% mud, slope 0.2`."""
    classes = len(settings.terrains)
    shares = sorted(zip(observation, settings.terrains, strict=False), reverse=True)
    parts = [
        f"{share:.0%}\N{NO-BREAK SPACE}{name}" for share, name in shares if share >= _NAMED_SHARE
    ]
    context = zip(settings.context, observation[classes:], strict=True)
    return ", ".join([*parts * (classes > 1), *(f"{name} {plain(v, 2)}" for name, v in context)])


def conditions(clauses: Iterable[Condition], settings: ObservationSettings) -> str:
    """Returns conditions as, for example, `rock over 25% and slope under 0.2`."""
    return " and ".join(f"{n} {_SIGNS[sign]} {amount(n, v, settings)}" for n, sign, v in clauses)


def setting(value: object) -> str:
    """Returns the value of a setting."""
    if isinstance(value, list | tuple):
        return ", ".join(map(setting, value))
    if isinstance(value, bool):
        return str(value).lower()
    return plain(value).replace(",", "") if isinstance(value, float) else str(value)
