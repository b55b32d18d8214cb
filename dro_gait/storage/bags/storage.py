"""The raw messages of one storage file."""

import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import zstandard
from rosbags import rosbag1, rosbag2

from dro_gait.errors import DroGaitError

_REPAIRS = {
    ".mcap": "`mcap recover {0} -o repaired.mcap`",
    ".db3": "`sqlite3 {0} .recover | sqlite3 repaired.db3`",
    ".bag": "`rosbag reindex` on a copy of it",
}


class Topic(NamedTuple):
    name: str
    type: str
    definition: str
    """Its .msg or IDL text. Old bags have none."""
    messages: int


class Storage(NamedTuple):
    topics: list[Topic]
    messages: Callable[[Collection[str]], Iterator[tuple[Any, int, bytes]]]
    """Of the named topics: something with a `topic`, the nanosecond of arrival, and the bytes."""
    is_ros1: bool = False
    cut_short: bool = False


@contextmanager
def opened(path: Path) -> Iterator[Storage]:
    """Never writes to `path` or beside it."""
    suffix = Path(path.name.removesuffix(".zstd").removesuffix(".active")).suffix
    with ExitStack() as stack:
        with _explained(path, suffix):
            plain = _plain(path, suffix, Path(stack.enter_context(tempfile.TemporaryDirectory())))
            storage = _open(plain, suffix, stack)

        def messages(names: Collection[str]) -> Iterator[tuple[Any, int, bytes]]:
            with _explained(path, suffix):
                yield from storage.messages(names)

        yield storage._replace(messages=messages)


@contextmanager
def _explained(path: Path, suffix: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The readers, and the decompressors under them, share no base.
        if isinstance(error, OSError) and error.errno:
            raise
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        repair = _REPAIRS[suffix].format(path.name)
        raise DroGaitError(f"{path} is damaged ({cause}): run {repair}") from None


def _plain(path: Path, suffix: str, scratch: Path) -> Path:
    """The file as the reader needs it, under a name that is safe in an SQLite URI."""
    plain, log = scratch / f"storage{suffix}", path.with_name(f"{path.name}-wal")
    if path.suffix == ".zstd":
        with path.open("rb") as packed, plain.open("wb") as unpacked:
            zstandard.ZstdDecompressor().copy_stream(packed, unpacked)
    elif log.exists() and log.stat().st_size:
        # The reader would silently skip the messages that a crash left in the write-ahead log.
        shutil.copyfile(path, plain)
        shutil.copyfile(log, f"{plain}-wal")
        with closing(sqlite3.connect(plain)) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    else:
        plain.symlink_to(path.absolute())
    return plain


def _open(path: Path, suffix: str, stack: ExitStack) -> Storage:
    reader = rosbag1.Reader(path) if suffix == ".bag" else rosbag2.Reader(path)
    try:
        stack.enter_context(reader)
    except Exception:
        if suffix == ".mcap":
            return _salvage(path)
        raise

    def messages(names: Collection[str]) -> Iterator[tuple[Any, int, bytes]]:
        wanted = [connection for connection in reader.connections if connection.topic in names]
        return reader.messages(wanted) if wanted else iter(())

    topics = [Topic(c.topic, c.msgtype, c.msgdef.data, c.msgcount) for c in reader.connections]
    return Storage(topics, messages, is_ros1=suffix == ".bag")


def _salvage(path: Path) -> Storage:
    """An mcap file with no index, read from its start for as long as it is intact."""
    from mcap.records import Channel, Message, Schema
    from mcap.stream_reader import StreamReader

    def records() -> Iterator[Any]:
        with path.open("rb") as file:
            begun = False
            try:
                for record in StreamReader(file, validate_crcs=True).records:
                    begun = True
                    yield record
            except Exception:
                # An empty file is a split that had only just begun.
                if not begun and path.stat().st_size:
                    raise

    schemas: dict[int, Any] = {}
    channels: dict[int, Any] = {}
    counts: Counter[int] = Counter()
    for record in records():
        if isinstance(record, Message):
            counts[record.channel_id] += 1
        elif isinstance(record, Schema | Channel):
            (schemas if isinstance(record, Schema) else channels)[record.id] = record

    def messages(names: Collection[str]) -> Iterator[tuple[Any, int, bytes]]:
        wanted = {number: channel for number, channel in channels.items() if channel.topic in names}
        for record in records():
            if isinstance(record, Message) and record.channel_id in wanted:
                yield wanted[record.channel_id], record.log_time, record.data

    topics = [
        Topic(channel.topic, schema.name, schema.data.decode(), counts[number])
        for number, channel in channels.items()
        if (schema := schemas.get(channel.schema_id))
    ]
    return Storage(topics, messages, cut_short=True)
