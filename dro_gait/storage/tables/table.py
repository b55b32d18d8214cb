"""Reads named columns from a CSV or Parquet file, as spreadsheets and people write them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dro_gait.arrays import Floats, Indices
from dro_gait.config import column_name
from dro_gait.errors import DroGaitError
from dro_gait.storage.log import Labels
from dro_gait.storage.tables.headers import from_spreadsheet
from dro_gait.storage.tables.sheets import CsvSheet, ParquetSheet

_NUMBER = r"^(?i:[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan))$"
_DATE = r"^\d{4}-\d\d-\d\d"
_ZONED = r":\d\d.*(Z|[-+]\d\d(:?\d\d)?)$"
_BLANKS = ("", "na", "n/a", "#n/a", "null", "none", "-")
_TRUTHS = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


class Table:
    """The `required` and `optional` columns of a file, without its empty rows.

    `instead` is another set of columns that will do in place of `required`. `synonyms` gives other
    headings for a column. Naming the `numeric` columns only makes a CSV file quicker to read.
    """

    def __init__(
        self,
        path: Path,
        required: Sequence[str],
        optional: Sequence[str] = (),
        *,
        instead: Sequence[str] = (),
        synonyms: Mapping[str, Sequence[str]] | None = None,
        numeric: Sequence[str] = (),
    ) -> None:
        self.path = path
        layouts = [list(map(column_name, names)) for names in (required, instead or required)]
        kind = ParquetSheet if path.suffix.lower() == ".parquet" else CsvSheet
        self._sheet = kind(path, layouts)
        header = list(self._sheet.header)
        layout = next(names for names in layouts if set(names) <= set(header))
        wanted = [*layout, *map(column_name, optional)]
        for name, others in (synonyms or {}).items():
            found = [other for other in others if other in header and other not in wanted]
            if name not in header and len(found) == 1:
                header[header.index(found[0])] = name
        self.header = [name for name in header if name]
        self._indices = {name: header.index(name) for name in wanted if name in header}
        for name in self._indices:
            if header.count(name) > 1:
                raise DroGaitError(f"{path} has two columns named `{name}`: rename one")

        self._numeric = [name for name in map(column_name, numeric) if name in self._indices]
        self._sheet.load(self._indices.values(), [self._indices[name] for name in self._numeric])
        self._decimal_marks: dict[str, str] = {}
        self._rows: Indices | None = None
        """Those that are not blank, if any are."""
        filled = np.False_
        for name in self._indices:
            if (filled := filled | _is_filled(self._cells(name), kind is ParquetSheet)).all():
                break
        self._length = int(filled.sum())
        if not filled.all():
            self._rows = np.flatnonzero(filled)

    def __len__(self) -> int:
        return self._length

    def __contains__(self, name: str) -> bool:
        return column_name(name) in self._indices

    @property
    def ignored(self) -> list[str]:
        """The columns that nobody asked for."""
        return [name for name in self.header if name not in self._indices]

    def place(self, index: int) -> str:
        """Says where a spreadsheet shows the row that is `index` here."""
        row = index if self._rows is None else self._rows[index]
        return f"{self.path}, row {self._sheet.row_number(int(row))}"

    def labels(self, name: str) -> Labels:
        """Reads a column as names. An empty cell is the empty name."""
        cells = self._cells(name, trimmed=False)
        coded = cells.dictionary_encode(null_encoding="encode").combine_chunks()
        texts = coded.dictionary.cast(pa.string()).to_pylist()
        names = [from_spreadsheet((text or "").strip()) for text in texts]
        return Labels.coded(names, np.asarray(coded.indices))

    def numbers(self, name: str) -> Floats:
        """Reads a column as numbers, with NaN where a cell is empty."""
        cells = self._cells(name)
        if not pa.types.is_string(cells.type):
            return _floats(cells)
        self._look_for(".", name, cells)
        try:
            values = _floats(cells)
        except pa.ArrowInvalid:
            self._look_for(",", name, cells)
            values = self._typed_numbers(name, cells)
        if "," in self._decimal_marks:
            self._look_for_points_in_parsed_columns()
        if len(self._decimal_marks) > 1:
            raise DroGaitError(
                f"{' but '.join(dict.fromkeys(self._decimal_marks.values()))}: "
                "write numbers with one decimal mark and no thousands separator"
            )
        return values

    def matrix(self, names: Sequence[str]) -> Floats:
        """Reads columns as (rows, names), with each column in one piece of memory."""
        matrix = np.empty((len(self), len(names)), order="F")
        for column, name in enumerate(names):
            matrix[:, column] = self.numbers(name)
        return matrix

    def seconds(self, name: str) -> Floats:
        """Reads a column of seconds, or of ISO 8601 times, which are in UTC unless they say."""
        cells = self._cells(name)
        if (
            pa.types.is_string(cells.type)
            and pc.any(pc.match_substring_regex(cells, _DATE)).as_py()
        ):
            zoned = pc.match_substring_regex(cells, _ZONED)
            naive = pc.and_not(pc.not_equal(cells, ""), zoned)
            try:
                with_zone = pc.if_else(zoned, cells, None).cast(pa.timestamp("ns", "UTC"))
                without = pc.if_else(naive, cells, None).cast(pa.timestamp("ns"))
            except pa.ArrowInvalid as error:
                raise DroGaitError(f"{self.path}: `{name}` is not all ISO 8601: {error}") from None
            return np.fmax(_floats(with_zone), _floats(without))
        return self.numbers_alone(name)

    def numbers_alone(self, name: str) -> Floats:
        """Reads a column as numbers, whatever decimal mark the other columns have."""
        marks, numeric = self._decimal_marks, self._numeric
        self._decimal_marks, self._numeric = {}, []
        try:
            return self.numbers(name)
        finally:
            self._decimal_marks, self._numeric = marks, numeric

    def close(self) -> None:
        """Gives the file's memory back to the system, which Arrow would otherwise keep."""
        del self._sheet
        pa.default_memory_pool().release_unused()

    def _look_for(self, mark: str, name: str, cells: Any) -> None:
        if mark in self._decimal_marks:
            return
        if (index := pc.index(pc.match_substring(cells, mark), True).as_py()) >= 0:
            where = f"`{name}` is {cells[index].as_py()!r} at {self.place(index)}"
            self._decimal_marks[mark] = where

    def _look_for_points_in_parsed_columns(self) -> None:
        """Reads a CSV file again as text, since numbers no longer show their decimal marks."""
        names, self._numeric = self._numeric, []
        parsed = [name for name in names if not pa.types.is_string(self._cells(name).type)]
        if parsed and isinstance(self._sheet, CsvSheet):
            self._sheet.load(self._indices.values())
            for name in parsed:
                self._look_for(".", name, self._cells(name))

    def _typed_numbers(self, name: str, cells: Any) -> Floats:
        """Reads the slower way, with decimal commas, per cent signs, blanks and truth values."""
        cells = cells.combine_chunks()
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

    def _cells(self, name: str, *, trimmed: bool = True) -> Any:
        """Returns numbers and times as they are, and all else as text."""
        pa.default_memory_pool().release_unused()  # Or the last column's scratch would stay ours.
        cells = self._sheet.column(self._indices[column_name(name)])
        if self._rows is not None:
            cells = cells.take(self._rows)
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type) or _is_time(cells):
            return cells
        try:
            text = pc.fill_null(cells.cast(pa.string()), "")
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise DroGaitError(
                f"{self.path}: `{name}` holds {cells.type}, not single values"
            ) from None
        return pc.utf8_trim_whitespace(text) if trimmed else text


def _floats(cells: Any) -> Floats:
    """Copies cells into memory of NumPy's own, with times as seconds."""
    if _is_time(cells):
        return _floats(cells.cast(pa.int64())) / _PER_SECOND[cells.type.unit]
    chunks = cells.cast(pa.float64(), safe=False).chunks
    return np.concatenate([np.zeros(0), *(c.to_numpy(zero_copy_only=False) for c in chunks)])


def _is_time(cells: Any) -> bool:
    return bool(pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type))


def _is_filled(cells: Any, nan_is_empty: bool) -> Any:
    if pa.types.is_string(cells.type):
        return np.asarray(pc.not_equal(cells, "").combine_chunks())
    return ~np.asarray(pc.is_null(cells, nan_is_null=nan_is_empty).combine_chunks())
