"""Gives each gait a colour by its name, so that reports can be laid side by side."""

import zlib
from collections.abc import Iterable

from dro_gait.config import column_name

_PALETTE = (
    *("#56b4e9", "#e69f00", "#2fb590", "#cc79a7", "#e6d84a", "#4a80d0", "#e0703a"),
    *("#a3c95a", "#a58be0", "#8fdad5", "#b08d6a", "#f2b3bd"),
)
"""The first seven follow Okabe and Ito's for the colour-blind. All are light enough for black text,
and show on a white and on a dark page."""
_COMMON = ("crawl", "trot", "high_step", "walk", "run", "pace", "bound")
"""These names always get the first colours, in this order."""


def colours_of(gaits: Iterable[str]) -> dict[str, str]:
    """Returns each gait's colour. It yields to another gait only if both names hash to it."""
    names = sorted(set(gaits), key=lambda gait: (column_name(gait) not in _COMMON, gait))
    colours: dict[str, str] = {}
    for count, gait in enumerate(names):
        name = column_name(gait)
        first = _COMMON.index(name) if name in _COMMON else zlib.crc32(name.encode())
        # Once every colour is in use, a new round starts.
        taken = list(colours.values())[count - count % len(_PALETTE) :]
        choices = (_PALETTE[(first + step) % len(_PALETTE)] for step in range(len(_PALETTE)))
        colours[gait] = next(colour for colour in choices if colour not in taken)
    return colours
