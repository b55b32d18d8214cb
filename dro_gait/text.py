"""Aligns a table for a terminal."""

from collections.abc import Sequence


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lays out cells as lines, with the first column to the left, and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    cells = ([label.ljust(first), *map(str.rjust, rest, widths)] for label, *rest in rows)
    return ["   ".join(row).rstrip() for row in cells]
