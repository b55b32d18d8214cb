"""Finds the header of a table, and reads a small CSV file with the standard library alone."""

import codecs
import csv
import io
import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from dro_gait.config import column_name
from dro_gait.errors import DroGaitError
from dro_gait.files import decoded

Layouts = Sequence[Sequence[str]]
"""Sets of column names, of which a header must hold one. An error names the first."""

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
"""Lines of a title that may stand above the header."""
_FORMULA = ("=", "+", "-", "@")
_WORKBOOK = "a spreadsheet's workbook or an archive, not a table: save the sheet as CSV (UTF-8)"
_SIGNATURES = {
    b"PK\x03\x04": _WORKBOOK,
    b"\xd0\xcf\x11\xe0": _WORKBOOK,
    b"\x1f\x8b": "compressed: unpack it with gunzip",
    b"PAR1\x15": "Parquet: give it a name that ends in .parquet",
    b"SQLite format 3\0": "an SQLite file: a dataset needs a name that ends in .db",
}
"""How files start that are given in place of a CSV file, and what each of them is."""


def for_spreadsheet(text: str) -> str:
    """Escapes text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip("'").startswith(_FORMULA) else text


def from_spreadsheet(text: str) -> str:
    """Undoes `for_spreadsheet`."""
    return text.removeprefix("'") if text.lstrip("'").startswith(_FORMULA) else text


class CsvFile:
    """A UTF-8 file of separated values, whose header may have a title above it."""

    def __init__(self, path: Path, layouts: Layouts) -> None:
        self.path, content = path, path.read_bytes()
        refuse_other_formats(path, content)
        if not content.isascii():
            decoded(content, path)
        self.content = content.removeprefix(codecs.BOM_UTF8)
        start = io.StringIO(self.content[: 2**16].decode(errors="ignore"), newline=None)
        lines = list(itertools.islice(start, _HEADER_WITHIN))
        self.header_row, self.separator, self.header = _find_header(path, lines, layouts)
        self.first_row = _split("".join(lines[self.header_row :][:1]), self.separator)

    def rows(self, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
        """Yields the number and cells of each row. `strict` refuses a quote that is left open."""
        text = io.StringIO(self.content.decode(), newline=None)
        lines, row = itertools.islice(text, self.header_row, None), self.header_row
        try:
            for cells in csv.reader(lines, delimiter=self.separator, strict=strict):
                yield (row := row + 1), cells
        except csv.Error:
            raise DroGaitError(
                f"{self.path}, row {row + 1} has a broken quote: close it, or remove it"
            ) from None

    def check_quotes(self, rows_found: int) -> None:
        """Refuses an open quote in the last column, which swallows the rows below it unseen."""
        if b'"' in self.content and self.content.count(b"\n") > self.header_row + rows_found:
            deque(self.rows(strict=True), maxlen=0)

    def ragged(self, row: int, cells: int) -> DroGaitError:
        """Returns the error for a row with more or fewer cells than the header."""
        return DroGaitError(
            f"{self.path}, row {row}: {cells} cells under a header of {len(self.header)}: "
            "correct or remove the row"
        )


def read_small_csv(
    path: Path, required: Sequence[str]
) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Returns a file's header, and the number and trimmed cells of each row that is not empty."""
    file = CsvFile(path, [list(map(column_name, required))])
    rows, found = [], list(file.rows(strict=False))
    file.check_quotes(len(found))
    for row, cells in found:
        if any(trimmed := [from_spreadsheet(cell.strip()) for cell in cells]):
            if len(cells) != len(file.header):
                raise file.ragged(row, len(cells))
            rows.append((row, trimmed))
    return file.header, rows


def refuse_other_formats(path: Path, content: bytes) -> None:
    """Says what a file is, if its first bytes show that it is not a table of the expected kind."""
    for signature, what in _SIGNATURES.items():
        if content.startswith(signature):
            raise DroGaitError(f"{path} is {what}")


def _find_header(path: Path, lines: list[str], layouts: Layouts) -> tuple[int, str, list[str]]:
    """Finds the first line that names the required columns: its number, separator and names."""
    best: tuple[int, int] = (0, 0)
    found: list[str] = []
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            names = list(map(header_name, _split(line, separator)))
            if fits(names, layouts):
                return number, separator, names
            if (score := (sum(name in names for name in layouts[0]), len(names))) > best:
                best, found = score, names
    raise lacking(path, layouts[0], found)


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line.replace("\0", "")], delimiter=separator), [])


def fits(header: list[str], layouts: Layouts) -> bool:
    """Says whether a header has all the columns of one of the layouts."""
    return any(set(required) <= set(header) for required in layouts)


def header_name(cell: str) -> str:
    """Returns the name of the column that a cell of a header stands for."""
    return column_name(from_spreadsheet(cell.strip().strip('"')))


def lacking(path: Path, required: Sequence[str], found: list[str]) -> DroGaitError:
    """Returns the error for a header that lacks some of the required columns."""
    missing = ", ".join(name for name in required if name not in found)
    seen = ", ".join(filter(None, found))[:200] or "nothing"
    return DroGaitError(
        f"{path} has no column for {missing} (its header has {seen}): "
        "rename the columns, or set `terrains`"
    )
