"""The columns of a CSV or Parquet file, as Arrow arrays."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from dro_gait.errors import DroGaitError
from dro_gait.storage.tables.headers import (
    CsvFile,
    Layouts,
    fits,
    header_name,
    lacking,
    refuse_other_formats,
)

_PLAIN_NUMBER = re.compile(r"[-+.\deE ]*")


class ParquetSheet:
    """A Parquet file. Each column is read when asked for, so it is never in memory twice."""

    def __init__(self, path: Path, layouts: Layouts) -> None:
        from pyarrow import parquet

        self._path = path
        with path.open("rb") as file:
            start = file.read(16)
        if not start.startswith(b"PAR1"):
            refuse_other_formats(path, start)
        try:
            self._file = parquet.ParquetFile(path)
        except (pa.ArrowException, OSError):
            raise DroGaitError(f"{path} is cut short, or is not Parquet: save it again") from None
        self.header = list(map(header_name, self._file.schema_arrow.names))
        if not fits(self.header, layouts):
            raise lacking(path, layouts[0], self.header)

    def load(self, wanted: Collection[int], numeric: Collection[int] = ()) -> None:
        """Does nothing, since the file has types and can be read by column."""

    def column(self, index: int) -> Any:
        """Returns the cells of a column, as an Arrow chunked array."""
        try:
            return self._file.read([self._file.schema_arrow.names[index]]).column(0)
        except MemoryError:
            raise
        except (pa.ArrowException, OSError) as error:
            raise DroGaitError(f"{self._path} is damaged: {' '.join(str(error).split())}") from None

    def row_number(self, index: int) -> int:
        """Returns the number under which a viewer shows the row with this index."""
        return index + 1


class CsvSheet(CsvFile):
    """A CSV file of any size, which may have empty rows."""

    def load(self, wanted: Collection[int], numeric: Collection[int] = ()) -> None:
        """Parses the `wanted` columns as text, but the `numeric` ones as numbers where it can.

        A file that a program wrote is parsed once, on every core. Any other is parsed again on one
        core, where Arrow numbers the rows.
        """
        self._blanks: list[int] = []
        types = dict.fromkeys(wanted, pa.string())
        plain = (i for i, cell in enumerate(self.first_row) if _PLAIN_NUMBER.fullmatch(cell))
        if numbers := {index: pa.float64() for index in plain if index in numeric}:
            with suppress(pa.ArrowInvalid):
                self._table = self._parse(self.content, types | numbers)
                return
        ragged = []

        def on_ragged(row: Any) -> str:
            if row.text.strip(f"{self.separator} \t"):
                ragged.append(row)
                return "error"
            self._blanks.append(row.number)
            return "skip"

        try:
            # Arrow refuses a file with nothing under its header.
            content = self.content if self.first_row else self.content + b"\n\n"
            self._table = self._parse(content, types, on_ragged)
        except pa.ArrowInvalid as error:
            if not ragged:
                raise DroGaitError(f"{self.path} has a broken quote: {error}") from None
            raise self.ragged(ragged[0].number, ragged[0].actual_columns) from None

    def column(self, index: int) -> Any:
        """Returns the cells of a loaded column, as an Arrow chunked array."""
        return self._table.column(str(index))

    def row_number(self, index: int) -> int:
        """Returns the number under which a spreadsheet shows the row with this index."""
        row = self.header_row + 1 + index
        for blank in self._blanks:
            row += blank <= row
        return row

    def _parse(self, content: bytes, types: dict[int, Any], on_ragged: Any = None) -> Any:
        # A copy of Arrow's own. Its threads would need the GIL to release Python's bytes, and
        # would abort the process if it were already exiting.
        copy = pa.allocate_buffer(len(content))
        pa.FixedSizeBufferWriter(copy).write(content)
        table = arrow_csv.read_csv(
            copy,
            arrow_csv.ReadOptions(
                use_threads=not on_ragged,
                skip_rows=self.header_row,
                column_names=list(map(str, range(len(self.header)))),
            ),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=b'"' in content,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types={str(index): kind for index, kind in types.items()},
                include_columns=list(map(str, types)),
                null_values=[""],
            ),
        )
        self.check_quotes(table.num_rows + len(self._blanks))
        return table
