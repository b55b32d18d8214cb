"""Named columns as the bytes of a CSV or Parquet file."""

import csv
import io
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from dro_gait.arrays import Floats
from dro_gait.storage.log import Labels
from dro_gait.storage.tables.headers import for_spreadsheet

Column = Floats | Labels
_BATCH = 2**15
"""Rows that one thread formats at a time, which takes about ten milliseconds."""


def as_csv(columns: Mapping[str, Column]) -> bytes:
    """Returns the columns as UTF-8 CSV, in which no cell runs as a spreadsheet's formula."""
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(map(for_spreadsheet, columns))
    text = "".join(name for c in columns.values() if isinstance(c, Labels) for name in c.names)
    # Arrow quotes all text or none.
    style = "needed" if set(text) & set(',"\r\n') else "none"
    options = arrow_csv.WriteOptions(include_header=False, quoting_style=style)

    def written(batch: Any) -> Any:
        arrow_csv.write_csv(batch, content := pa.BufferOutputStream(), options)
        return content.getvalue()

    # Arrow formats numbers on one core, but without the GIL.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        parts = pool.map(written, _table(columns, for_spreadsheet).to_batches(_BATCH))
        return b"".join([header.getvalue().encode(), *parts])


def as_parquet(columns: Mapping[str, Column]) -> bytes:
    """Returns the columns as Parquet, with NaN as null."""
    from pyarrow import parquet

    parquet.write_table(_table(columns, str), content := io.BytesIO())
    return content.getvalue()


def _table(columns: Mapping[str, Column], cell: Callable[[str], str]) -> Any:
    def array(column: Column) -> Any:
        if isinstance(column, Labels):
            return pa.array(list(map(cell, column.names)), pa.string()).take(column.codes)
        return pa.array(column, from_pandas=True)

    return pa.table({name: array(column) for name, column in columns.items()})
