"""Adds sources to a dataset or a table: all of them or, with an error, nothing."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from dro_gait.config import Settings
from dro_gait.errors import DroGaitError
from dro_gait.parallel import Workers
from dro_gait.progress import Progress
from dro_gait.storage import dataset
from dro_gait.storage.merge import Merger
from dro_gait.storage.records import Records, check_comparable
from dro_gait.storage.sources import read_each


def import_into(
    output: Path, sources: Sequence[Path], settings: Settings, workers: Workers, progress: Progress
) -> str:
    """Returns an account of it."""
    if output.exists() and any(path.exists() and output.samefile(path) for path in sources):
        raise DroGaitError(f"{output} is also a source: leave it out, as it is added to anyway")
    known = existing(output, settings)
    merger, before, read = Merger(known), len(known.log) if known else 0, 0
    lines: list[str] = []
    added: list[Records] = []
    for path, records in read_each(sources, settings, workers, progress):
        added.append(new := merger.add(records))
        check_comparable(merger.runs, settings, path)
        lines += _account(path, replace(records, warnings=new.warnings), len(new.log))
        read += len(records.log)
    if not ((known := merger.whole()) and read):
        raise DroGaitError(f"there are no rows to import. {'. '.join(map(str.strip, lines))}")

    store(output, known, added, settings)
    total = len(known.log)
    lines += known.tilt_remarks()
    return "\n".join([*lines, f"Added {total - before:,} rows to {output}, which has {total:,}"])


def store(output: Path, whole: Records, added: Sequence[Records], settings: Settings) -> None:
    """`whole` is what `output` held, and `added`. A table is rewritten, and a dataset grows."""
    if output.suffix != ".db":
        from dro_gait.storage.tables import logs

        logs.write(output, whole, settings)
    elif fresh := [part for part in added if len(part.log)]:
        with closing(dataset.Writer(output, settings, patience=10.0)) as writer:
            writer.append(Records.concatenate(fresh))


def existing(output: Path, settings: Settings) -> Records | None:
    """What a file that is to be added to holds."""
    if output.suffix not in (".db", ".csv", ".parquet"):
        raise DroGaitError(f"{output} needs a name that ends in .db, .csv or .parquet")
    if not (output.exists() and output.stat().st_size):
        return None
    if output.suffix == ".db":
        return dataset.read(output, settings)
    from dro_gait.storage.tables import logs

    return logs.read(output, settings, exclusively=True)


def _account(path: Path, records: Records, added: int) -> Iterator[str]:
    repeats = len(records.log) - added
    yield f"{path}: {added:,} rows" + f", and {repeats:,} that were there already" * bool(repeats)
    yield from (f"  {remark}" for remark in records.remarks())
