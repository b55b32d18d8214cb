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
_SHADES = ((1.0, 0), (0.45, 140), (0.72, 0))
"""When the colours run out they come again paler, and then darker, as a factor and an offset."""


def colours_of(gaits: Iterable[str]) -> dict[str, str]:
    """Returns each gait's colour. A gait gets another only if an earlier name has taken its own."""
    colours: dict[str, str] = {}
    for gait in sorted(set(gaits), key=lambda gait: (column_name(gait) not in _COMMON, gait)):
        name = column_name(gait)
        first = (_COMMON.index(name) if name in _COMMON else zlib.crc32(name.encode())) % len(
            _PALETTE
        )
        choices = [
            "#" + bytes(round(factor * part + offset) for part in bytes.fromhex(colour[1:])).hex()
            for factor, offset in _SHADES
            for colour in _PALETTE[first:] + _PALETTE[:first]
        ]
        colours[gait] = next((c for c in choices if c not in colours.values()), choices[0])
    return colours
