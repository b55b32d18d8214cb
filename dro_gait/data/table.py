"""Reads named columns from a CSV file, as spreadsheets and people write them."""

import csv
import io
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from dro_gait.config import column_name
from dro_gait.data.log import Labels
from dro_gait.errors import DroGaitError
from dro_gait.files import read_text
from dro_gait.terrain.fractions import Floats

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_NUMBER = r"^(?i:[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan))$"
_BLANKS = ("", "na", "n/a", "#n/a", "null", "none", "-")
_TRUTHS = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}


class Table:
    def __init__(self, path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> None:
        self.path = path
        text = read_text(path)
        skipped, separator, header = _find_header(path, text, list(map(column_name, required)))
        self.header = [name for name in header if name]
        wanted = [name for name in map(column_name, (*required, *optional)) if name in header]
        for name in wanted:
            if header.count(name) > 1:
                raise DroGaitError(f"{path} has two columns named `{name}`: rename one")

        self._first_row = skipped + 1
        cells = self._read(text, skipped, separator, len(header))
        columns = {name: pc.utf8_trim_whitespace(cells[header.index(name)]) for name in wanted}
        filled = np.any([np.asarray(pc.binary_length(c)) > 0 for c in columns.values()], axis=0)
        self._rows = np.flatnonzero(filled)
        self._columns = (
            columns if filled.all() else {k: c.take(self._rows) for k, c in columns.items()}
        )
        self._decimal_marks: dict[str, str] = {}

    def __contains__(self, name: str) -> bool:
        return column_name(name) in self._columns

    def place(self, index: int) -> str:
        """Where a spreadsheet shows the row that is `index` here."""
        row = self._first_row + int(self._rows[index])
        for skipped in self._ragged_blanks:
            row += skipped <= row
        return f"{self.path}, row {row}"

    def labels(self, name: str) -> Labels:
        coded = self._columns[column_name(name)].dictionary_encode()
        return Labels.coded(coded.dictionary.to_pylist(), np.asarray(coded.indices))

    def numbers(self, name: str) -> Floats:
        """NaN where a cell is empty."""
        cells = self._columns[column_name(name)]
        for mark in ".,":
            if (index := pc.index(pc.match_substring(cells, mark), True).as_py()) >= 0:
                where = f"`{name}` is {cells[index].as_py()!r} at {self.place(index)}"
                self._decimal_marks.setdefault(mark, where)
        try:
            values = np.asarray(cells.cast(pa.float64()))
        except pa.ArrowInvalid:
            values = self._typed_numbers(name, cells)
        if len(self._decimal_marks) > 1:
            raise DroGaitError(
                f"{' but '.join(dict.fromkeys(self._decimal_marks.values()))}: "
                "write numbers with one decimal mark and no thousands separator"
            )
        return values

    def _typed_numbers(self, name: str, cells: Any) -> Floats:
        """The slower way, for decimal commas, per cent signs, blanks and truth values."""
        plain = pc.replace_substring(pc.utf8_rtrim(cells, "% \xa0\u202f"), ",", ".")
        plain = pc.replace_substring(plain, "\u2212", "-")
        numeric = pc.match_substring_regex(plain, _NUMBER)
        values = np.array(pc.if_else(numeric, plain, "nan").cast(pa.float64()))
        values[np.asarray(pc.ends_with(cells, "%"))] /= 100

        others = np.flatnonzero(~np.asarray(numeric))
        words = pc.utf8_lower(cells.take(others)).dictionary_encode()
        codes = np.asarray(words.indices)
        for code, word in enumerate(words.dictionary.to_pylist()):
            rows = others[codes == code]
            if word not in _TRUTHS and word not in _BLANKS:
                cell = cells[rows[0]].as_py()
                raise DroGaitError(f"{self.place(rows[0])}: `{name}` is {cell!r}, not a number")
            values[rows] = _TRUTHS.get(word, np.nan)
        return values

    def _read(self, text: str, skipped: int, separator: str, width: int) -> list[Any]:
        self._ragged_blanks: list[int] = []
        ragged = []

        def on_ragged(row: Any) -> str:
            if row.text.strip(f"{separator} \t"):
                ragged.append(row)
                return "error"
            self._ragged_blanks.append(row.number)
            return "skip"

        names = [str(index) for index in range(width)]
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
                raise DroGaitError(f"{self.path} has a broken quote: {error}") from None
            raise DroGaitError(
                f"{self.path}, row {ragged[0].number}: {ragged[0].actual_columns} cells under a "
                f"header of {width}: correct or remove the row"
            ) from None
        return [column.combine_chunks() for column in table.columns]


def _find_header(path: Path, text: str, required: list[str]) -> tuple[int, str, list[str]]:
    """The first line that names the required columns: its number, its separator and its names."""
    best: tuple[int, int] = (0, 0)
    found: list[str] = []
    for number, line in enumerate(itertools.islice(io.StringIO(text[: 2**16]), _HEADER_WITHIN), 1):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line.replace("\0", "")], delimiter=separator))
            names = [column_name(cell.strip().strip('"')) for cell in cells]
            score = (sum(name in names for name in required), len(names))
            if score[0] == len(required):
                return number, separator, names
            if score > best:
                best, found = score, names
    missing = ", ".join(name for name in required if name not in found)
    seen = ", ".join(filter(None, found))[:200] or "nothing"
    raise DroGaitError(
        f"{path} has no column for {missing} (its header has {seen}): "
        "rename the columns, or set `terrains`"
    )
