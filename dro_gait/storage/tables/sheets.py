"""Finds the header and the cells of a file."""

import csv
import io
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from pyarrow import csv as arrow_csv

from dro_gait.config import column_name
from dro_gait.errors import DroGaitError
from dro_gait.files import read_text

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_FORMULA = ("=", "+", "-", "@")


class Sheet(NamedTuple):
    header: list[str]
    column: Callable[[int], Any]
    row_number: Callable[[int], int]
    """Where a viewer shows the row with this index."""


def for_spreadsheet(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.lstrip("'").startswith(_FORMULA) else text


def from_spreadsheet(text: str) -> str:
    return text.removeprefix("'") if text.lstrip("'").startswith(_FORMULA) else text


def read_parquet(path: Path, required: list[str]) -> Sheet:
    from pyarrow import parquet

    def column(index: int) -> Any:
        try:
            return file.read([names[index]]).column(0).combine_chunks()
        except (pa.ArrowException, OSError) as error:
            raise DroGaitError(f"{path} is damaged: {' '.join(str(error).split())}") from None

    path.stat()
    try:
        file = parquet.ParquetFile(path)
    except (pa.ArrowException, OSError):
        raise DroGaitError(f"{path} is cut short, or is not Parquet: save it again") from None
    names = file.schema_arrow.names
    header = list(map(_header_name, names))
    if not set(required) <= set(header):
        raise _lacking(path, required, header)
    return Sheet(header, column, lambda index: index + 1)


def read_csv(path: Path, required: list[str]) -> Sheet:
    text = read_text(path)
    skipped, separator, header = _find_header(path, text, required)
    blanks: list[int] = []
    ragged = []

    def on_ragged(row: Any) -> str:
        if row.text.strip(f"{separator} \t"):
            ragged.append(row)
            return "error"
        blanks.append(row.number)
        return "skip"

    def row_number(index: int) -> int:
        row = skipped + 1 + index
        for blank in blanks:
            row += blank <= row
        return row

    names = [str(index) for index in range(len(header))]
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer((text + "\n").encode()),
            # On one thread, since only then are rows numbered.
            arrow_csv.ReadOptions(use_threads=False, skip_rows=skipped, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise DroGaitError(f"{path} has a broken quote: {error}") from None
        raise DroGaitError(
            f"{path}, row {ragged[0].number}: {ragged[0].actual_columns} cells under a "
            f"header of {len(header)}: correct or remove the row"
        ) from None
    return Sheet(header, lambda index: table.column(index).combine_chunks(), row_number)


def _find_header(path: Path, text: str, required: list[str]) -> tuple[int, str, list[str]]:
    """The first line that names the required columns: its number, its separator and its names."""
    best: tuple[int, int] = (0, 0)
    found: list[str] = []
    for number, line in enumerate(itertools.islice(io.StringIO(text[: 2**16]), _HEADER_WITHIN), 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line.replace("\0", "")], delimiter=separator))
            names = list(map(_header_name, cells))
            score = (sum(name in names for name in required), len(names))
            if score[0] == len(required):
                return number, separator, names
            if score > best:
                best, found = score, names
    raise _lacking(path, required, found)


def _header_name(cell: str) -> str:
    return column_name(from_spreadsheet(cell.strip().strip('"')))


def _lacking(path: Path, required: list[str], found: list[str]) -> DroGaitError:
    missing = ", ".join(name for name in required if name not in found)
    seen = ", ".join(filter(None, found))[:200] or "nothing"
    return DroGaitError(
        f"{path} has no column for {missing} (its header has {seen}): "
        "rename the columns, or set `terrains`"
    )
