"""Reads a table of rules from a file as a person writes it."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from dro_gait.config import MAX_GAITS, column_name, spelled_as
from dro_gait.config.conditions import COMPARISON, Condition
from dro_gait.config.robot import RobotSettings
from dro_gait.errors import DroGaitError
from dro_gait.serving.rules import Rule, Rules
from dro_gait.storage.tables.table import Table

MAX_RULES = 1000
_ANYTHING = ("", "*", "-", "any")


def read_rules(path: Path, settings: RobotSettings, gaits: Sequence[str] = ()) -> Rules:
    """Reads rules that may name `gaits` or `settings.gaits`, or any gait if both are empty."""
    table = Table(path, ["gait"], Table(path, ["gait"]).header)
    known = list(map(column_name, settings.observed))
    # Ignoring a misspelt class would widen its rules without a word.
    for name in (name for name in table.header if name not in known):
        if any(map(COMPARISON.match, table.labels(name).names)):
            raise DroGaitError(
                f"{path} has a column `{name}`: use {', '.join(known)}, "
                "or set `terrains` or `context`"
            )
    named = _cells(table, "gait")
    if len(named) > MAX_RULES:
        raise DroGaitError(f"{path} has {len(named):,} rules, and the limit is {MAX_RULES:,}")
    choices = list(dict.fromkeys((*gaits, *settings.gaits)))
    spellings = choices or [*reversed(named), settings.safe_gait]
    rows = []
    columns = {name: _cells(table, name) for name in settings.observed if name in table}
    for row, name in enumerate(named):
        if not name or not name.isprintable():
            raise DroGaitError(f"{table.place(row)}: `gait` must be a name")
        if not (gait := spelled_as(name, spellings)):
            raise DroGaitError(
                f"{table.place(row)}: there is {', '.join(choices)}, but no {name!r}"
            )
        conditions: list[Condition] = []
        for column, cells in columns.items():
            place = f"{table.place(row)}: `{column}` is {cells[row]!r}"
            conditions += _parse(cells[row], column, column in settings.terrains, place)
        rows.append(Rule(gait, tuple(conditions)))
    if all(rule.conditions for rule in rows):
        raise DroGaitError(f"{path} needs a last row with only a gait, for all other terrain")
    if len((rules := Rules(settings.observed, tuple(rows))).gaits) > MAX_GAITS:
        raise DroGaitError(f"{path} has {len(rules.gaits)} gaits, and the limit is {MAX_GAITS}")
    return rules


def _cells(table: Table, name: str) -> list[str]:
    labels = table.labels(name)
    return [labels.names[code] for code in labels.codes]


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
