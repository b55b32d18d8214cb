"""Adds sources to a dataset or a table: all of them or, with an error, nothing."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dro_gait.config import Settings
from dro_gait.config.cost import CostSettings
from dro_gait.errors import DroGaitError
from dro_gait.parallel import Workers
from dro_gait.progress import Progress
from dro_gait.storage import dataset
from dro_gait.storage.merge import Merger
from dro_gait.storage.records import Records, check_comparable
from dro_gait.storage.sources import read_each


class Source(NamedTuple):
    """What one table, dataset or bag brought to an import."""

    path: Path
    added: int
    repeats: int
    """Rows that the output or an earlier source already had."""
    remarks: tuple[str, ...]


class Imported(NamedTuple):
    """The result of an import."""

    output: Path
    total: int
    sources: list[Source]
    remarks: tuple[str, ...]
    """About the output as a whole."""


def import_into(
    output: Path, sources: Sequence[Path], settings: Settings, workers: Workers, progress: Progress
) -> Imported:
    """Adds to `output` the rows of `sources` that it does not have yet."""
    if output.exists() and any(path.exists() and output.samefile(path) for path in sources):
        raise DroGaitError(f"{output} is also a source: leave it out, as it is added to anyway")
    merger = Merger(existing(output, settings))
    read: list[Source] = []
    added: list[Records] = []
    for path, records in read_each(sources, settings, workers, progress):
        added.append(new := merger.add(records))
        check_comparable(merger.runs, settings, path)
        remarks = tuple(replace(records, warnings=new.warnings).remarks())
        read.append(Source(path, len(new.log), len(records.log) - len(new.log), remarks))
    if not ((known := merger.whole()) and any(s.added or s.repeats for s in read)):
        why = (". ".join((f"{source.path}: 0 rows", *source.remarks)) for source in read)
        raise DroGaitError(f"there are no rows to import. {'. '.join(why)}")

    store(output, known, added, settings)
    return Imported(output, len(known.log), read, tuple(known.tilt_remarks()))


def store(output: Path, whole: Records, added: Sequence[Records], settings: CostSettings) -> None:
    """Appends `added` to a dataset, or rewrites a table with `whole`: its old rows and `added`."""
    if output.suffix != ".db":
        from dro_gait.storage.tables import logs

        logs.write(output, whole, settings)
    elif fresh := [part for part in added if len(part.log)]:
        with closing(dataset.Writer(output, settings, patience=10.0)) as writer:
            writer.append(Records.concatenate(fresh))


def existing(output: Path, settings: CostSettings) -> Records | None:
    """Reads a file that is to be added to, or returns None if it is yet to be made."""
    if output.suffix not in (".db", ".csv", ".parquet"):
        raise DroGaitError(f"{output} needs a name that ends in .db, .csv or .parquet")
    if not (output.exists() and output.stat().st_size):
        return None
    if output.suffix == ".db":
        return dataset.read(output, settings)
    from dro_gait.storage.tables import logs

    return logs.read(output, settings, exclusively=True)
