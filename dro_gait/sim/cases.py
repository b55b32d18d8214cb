"""`sim collect --every-gait`: a table in which every gait walked every course.

Such a table says what any policy would have paid on each course, with no estimator.
"""

import csv
import gzip
import io
import zlib
from functools import partial
from pathlib import Path

import numpy as np

from dro_gait.errors import DroGaitError
from dro_gait.files import write_durably
from dro_gait.parallel import Workers
from dro_gait.progress import Progress
from dro_gait.sim.collection import SAVED_EVERY, Collected
from dro_gait.sim.course import GROUNDS
from dro_gait.sim.gaits import GAITS
from dro_gait.sim.gazebo import bindings
from dro_gait.sim.series import Series

_OUTCOMES = ("energy", "tilt", "fell", "stuck")
HEADER = ["case", "run", *GROUNDS, "gait", *_OUTCOMES, "duration"]
_VIEWS = 33
"""Places, 5 cm apart on a segment of the default length, whose views make a course's terrain."""

Row = list[str]


def collect_cases(
    output: Path, cases: int, series: Series, workers: Workers, progress: Progress
) -> Collected:
    """Adds to a .csv or .csv.gz file those of the first `cases` courses that it lacks."""
    rows = _existing(output, series)
    missing = range(len(rows) // len(GAITS), cases)
    bindings()
    for done, walked in enumerate(workers.map(partial(_walk, series), missing), 1):
        rows += walked
        if done % SAVED_EVERY == 0 or done == len(missing):
            _write(output, rows)
        progress("walking", done / len(missing))
    return Collected(len(missing), cases - len(missing), len(rows))


def _walk(series: Series, case: int) -> list[Row]:
    course, _ = series.draw(case)
    # The logger's terrain ends where a walk ends, which would tell a policy who fell.
    places = np.linspace(0, series.settings.segment_length, _VIEWS)
    terrain = [_cell(share) for share in np.mean([course.view(x) for x in places], 0)]
    rows = []
    for gait in GAITS:
        segment = series.walk(course, gait)
        numbers = *(segment.outcomes.get(name, np.nan) for name in _OUTCOMES), segment.duration
        rows.append([str(case), series.run(case), *terrain, gait, *map(_cell, numbers)])
    return rows


def _cell(number: float) -> str:
    return "" if np.isnan(number) else f"{round(number, 3):g}"


def _existing(output: Path, series: Series) -> list[Row]:
    if not output.name.endswith((".csv", ".csv.gz")):
        raise DroGaitError(f"--every-gait writes a table: end {output} in .csv or .csv.gz")
    if not (output.exists() and (content := output.read_bytes())):
        return []
    try:
        content = gzip.decompress(content) if output.suffix == ".gz" else content
        header, *rows = filter(None, csv.reader(io.StringIO(content.decode("utf-8-sig"))))
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, csv.Error):
        header, rows = [], []
    cases = range(len(rows) // len(GAITS))
    expected = [[str(case), series.run(case), gait] for case in cases for gait in GAITS]
    gait = HEADER.index("gait")
    if header != HEADER or [row[:2] + row[gait : gait + 1] for row in rows] != expected:
        raise DroGaitError(
            f"{output} is not the table that --every-gait writes for this --shift and --seed: "
            "name a new file"
        )
    return rows


def _write(output: Path, rows: list[Row]) -> None:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows([HEADER, *rows])
    content = text.getvalue().encode()
    write_durably(output, gzip.compress(content, mtime=0) if output.suffix == ".gz" else content)
