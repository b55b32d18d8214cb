"""Reads a table of rules from a file as a person writes it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from dro_gait.config import MAX_GAITS, column_name, spelled_as
from dro_gait.config.conditions import COMPARISON, Condition
from dro_gait.config.robot import RobotSettings
from dro_gait.errors import DroGaitError
from dro_gait.serving.rules import Rule, Rules
from dro_gait.storage.tables.headers import read_small_csv

MAX_RULES = 1000
"""Far more than a person writes. A decision may have to try each of them."""
_MAX_BYTES = 1000 * MAX_RULES
_ANYTHING = ("", "*", "-", "any")


def names_rules(path: Path) -> bool:
    """Returns whether a path that is given as a policy is that of a table of rules."""
    return path.suffix.lower() == ".csv"


def read_rules(path: Path, settings: RobotSettings, gaits: Sequence[str] = ()) -> Rules:
    """Reads rules that may name `gaits` or `settings.gaits`, or any gait if both are empty."""
    header, lines = _read_lines(path, settings)
    at = header.index("gait")
    choices = list(dict.fromkeys((*gaits, *settings.gaits)))
    spellings = choices or [*(cells[at] for _, cells in reversed(lines)), settings.safe_gait]
    columns = {
        n: header.index(column_name(n)) for n in settings.observed if column_name(n) in header
    }
    rows = []
    for number, cells in lines:
        place, name = f"{path}, row {number}", cells[at]
        if not name or not name.isprintable():
            raise DroGaitError(f"{place}: `gait` must be a name")
        if not (gait := spelled_as(name, spellings)):
            raise DroGaitError(f"{place}: there is {', '.join(choices)}, but no {name!r}")
        conditions: list[Condition] = []
        for column, index in columns.items():
            cell = f"{place}: `{column}` is {cells[index]!r}"
            conditions += _parse(cells[index], column, column in settings.terrains, cell)
        rows.append(Rule(gait, tuple(conditions)))
    if all(rule.conditions for rule in rows):
        raise DroGaitError(f"{path} needs a last row with only a gait, for all other terrain")
    if len((rules := Rules(settings.observed, tuple(rows))).gaits) > MAX_GAITS:
        raise DroGaitError(f"{path} has {len(rules.gaits)} gaits, and the limit is {MAX_GAITS}")
    return rules


def _read_lines(
    path: Path, settings: RobotSettings
) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Returns the header, and the number and the cells of each row that holds more than a note."""
    # Looked at first, since reading a huge file or a pipe would hold up the selector.
    if path.stat().st_size > _MAX_BYTES or not path.is_file():
        raise DroGaitError(f"{path} is not a table of rules: it is over 1 MB, or no file")
    header, lines = read_small_csv(path, ["gait"])
    known = list(map(column_name, settings.observed))
    used = [index for index, name in enumerate(header) if name in ("gait", *known)]
    for index, name in enumerate(header):
        if index in used and header.count(name) > 1:
            raise DroGaitError(f"{path} has two columns named `{name}`: rename one")
        # Ignoring a misspelt class would widen its rules without a word.
        if index not in used and any(COMPARISON.match(cells[index]) for _, cells in lines):
            raise DroGaitError(
                f"{path} has a column `{name}`: use {', '.join(known)}, "
                "or set `terrains` or `context`"
            )
    lines = [line for line in lines if any(line[1][index] for index in used)]
    if len(lines) > MAX_RULES:
        raise DroGaitError(f"{path} has {len(lines):,} rules, and the limit is {MAX_RULES:,}")
    return header, lines


def _parse(cell: str, name: str, is_fraction: bool, place: str) -> Iterator[Condition]:
    if cell.lower() in _ANYTHING:
        return
    found = COMPARISON.findall(cell)
    if not found or COMPARISON.sub("", cell).strip(" &").lower() not in ("", "and"):
        raise DroGaitError(f"{place}: write a condition, such as >0.3, <=30% or >0.2 <0.5")
    for groups in found:
        condition = Condition.of(name, *groups)
        if is_fraction and condition.threshold > 1:
            raise DroGaitError(f"{place}: a fraction is at most 1, so add a % sign")
        yield condition
