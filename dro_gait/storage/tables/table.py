"""Reads named columns from a CSV or Parquet file, as spreadsheets and people write them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dro_gait.arrays import Floats, Indices
from dro_gait.config import column_name
from dro_gait.errors import DroGaitError
from dro_gait.storage.log import Labels
from dro_gait.storage.tables.sheets import from_spreadsheet, read_csv, read_parquet

_NUMBER = r"^(?i:[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan))$"
_BLANKS = ("", "na", "n/a", "#n/a", "null", "none", "-")
_TRUTHS = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}


class Table:
    def __init__(self, path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> None:
        self.path = path
        read = read_parquet if path.suffix.lower() == ".parquet" else read_csv
        sheet = read(path, list(map(column_name, required)))
        header, self._row_number = sheet.header, sheet.row_number
        self.header = [name for name in header if name]
        wanted = [name for name in map(column_name, (*required, *optional)) if name in header]
        for name in wanted:
            if header.count(name) > 1:
                raise DroGaitError(f"{path} has two columns named `{name}`: rename one")

        # A column is read when it is asked for, so that a large file is never in memory twice.
        self._columns = {name: partial(sheet.column, header.index(name)) for name in wanted}
        self._rows: Indices | None = None
        """Those that are not blank, if any are."""
        filled = np.False_
        for name in wanted:
            if (filled := filled | np.asarray(_is_filled(self._cells(name)))).all():
                break
        else:
            self._rows = np.flatnonzero(filled)
        self._decimal_marks: dict[str, str] = {}

    def __contains__(self, name: str) -> bool:
        return column_name(name) in self._columns

    def place(self, index: int) -> str:
        """Where a spreadsheet shows the row that is `index` here."""
        row = index if self._rows is None else self._rows[index]
        return f"{self.path}, row {self._row_number(int(row))}"

    def labels(self, name: str) -> Labels:
        coded = self._cells(name).dictionary_encode(null_encoding="encode")
        texts = coded.dictionary.cast(pa.string()).to_pylist()
        names = [from_spreadsheet(text or "") for text in texts]
        return Labels.coded(names, np.asarray(coded.indices))

    def numbers(self, name: str) -> Floats:
        """NaN where a cell is empty."""
        cells = self._cells(name)
        if not pa.types.is_string(cells.type):
            return np.asarray(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
        self._look_for(".", name, cells)
        try:
            values = np.asarray(cells.cast(pa.float64()))
        except pa.ArrowInvalid:
            self._look_for(",", name, cells)
            values = self._typed_numbers(name, cells)
        if len(self._decimal_marks) > 1:
            raise DroGaitError(
                f"{' but '.join(dict.fromkeys(self._decimal_marks.values()))}: "
                "write numbers with one decimal mark and no thousands separator"
            )
        return values

    def matrix(self, names: Sequence[str]) -> Floats:
        """(rows, names), with each column in one piece of memory."""
        first = self.numbers(names[0])
        matrix = np.empty((len(first), len(names)), order="F")
        for column, name in enumerate(names):
            matrix[:, column] = self.numbers(name) if column else first
        return matrix

    def numbers_if_any(self, name: str) -> Floats:
        """For a column that training does not need, such as a `stamp` that holds dates."""
        marks = dict(self._decimal_marks)
        try:
            return self.numbers(name)
        except DroGaitError:
            return np.full(len(self._cells(name)), np.nan)
        finally:
            self._decimal_marks = marks

    def _look_for(self, mark: str, name: str, cells: Any) -> None:
        if mark in self._decimal_marks:
            return
        if (index := pc.index(pc.match_substring(cells, mark), True).as_py()) >= 0:
            where = f"`{name}` is {cells[index].as_py()!r} at {self.place(index)}"
            self._decimal_marks[mark] = where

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

    def _cells(self, name: str) -> Any:
        """Numbers as they are, and all else as trimmed text."""
        pa.default_memory_pool().release_unused()  # Or the last column's scratch would stay ours.
        cells = self._columns[column_name(name)]()
        if self._rows is not None:
            cells = cells.take(self._rows)
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
            return cells
        try:
            return pc.utf8_trim_whitespace(pc.fill_null(cells.cast(pa.string()), ""))
        except pa.ArrowException:
            raise DroGaitError(
                f"{self.path}: `{name}` holds {cells.type}, not single values"
            ) from None


def _is_filled(cells: Any) -> Any:
    if pa.types.is_string(cells.type):
        return pc.not_equal(cells, "")
    return pc.invert(pc.is_null(cells, nan_is_null=True))
