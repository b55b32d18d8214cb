"""The raw messages of one storage file."""

import shlex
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
    # Without its last byte an mcap has no index, and `_salvage` reads it as far as the damage.
    ".mcap": "head -c -1 {0} > repaired.mcap",
    # With this pragma SQLite reads a file that is shorter than its header says.
    ".db3": "sqlite3 {0} 'PRAGMA writable_schema=ON' '.clone repaired.db3'",
    ".bag": "cp {0} repaired.bag && rosbag reindex repaired.bag",
}
_SIGNATURES = {".mcap": b"\x89MCAP", ".db3": b"SQLite format 3", ".bag": b"#ROSBAG"}


class Topic(NamedTuple):
    """A topic of a bag, with the number of its messages."""

    name: str
    type: str
    definition: str
    """Its .msg or IDL text. Old bags have none."""
    messages: int


class Storage(NamedTuple):
    """An open storage file of any format."""

    topics: list[Topic]
    messages: Callable[[Collection[str]], Iterator[tuple[Any, int, bytes]]]
    """Yields the named topics' messages: an object with a `topic`, the arrival (ns), the bytes."""
    is_ros1: bool = False
    cut_short: bool = False


@contextmanager
def opened(path: Path) -> Iterator[Storage]:
    """Opens a storage file, and never writes to it or beside it."""
    suffix = Path(path.name.removesuffix(".zstd").removesuffix(".active")).suffix
    with ExitStack() as stack:
        plain = Path(stack.enter_context(tempfile.TemporaryDirectory()), f"storage{suffix}")
        with _explained(path, plain):
            _make_plain(path, plain)
            storage = _open(plain, suffix, stack)

        def messages(names: Collection[str]) -> Iterator[tuple[Any, int, bytes]]:
            with _explained(path, plain):
                yield from storage.messages(names)

        yield storage._replace(messages=messages)


@contextmanager
def _explained(path: Path, plain: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The readers, and the decompressors under them, share no base.
        if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno):
            raise
        cause = " ".join(str(error).replace(str(plain), path.name).split())[:200]
        advice = _advice(path, plain, cause)
        raise DroGaitError(
            f"{path} is damaged ({cause or type(error).__name__}): {advice}"
        ) from None


def _advice(path: Path, plain: Path, cause: str) -> str:
    """Names a command that saves what is intact, if there is one for this kind of damage."""
    with plain.open("rb") as file:
        recognised = file.read(16).startswith(_SIGNATURES[plain.suffix])
    # `rosbag reindex` mends the bag of a recorder that was killed, but not one that was cut later.
    if not recognised or (plain.suffix == ".bag" and "not indexed" not in cause):
        return "copy it from the robot again"
    command = _REPAIRS[plain.suffix].format(shlex.quote(str(path)))
    if path.suffix == ".zstd":
        unpacked = f"unpacked{plain.suffix}"
        command = f"zstd -dc {shlex.quote(str(path))} > {unpacked}; "
        command += _REPAIRS[plain.suffix].format(unpacked)
    return f"copy it again, or save what is intact with `{command}`"


def _make_plain(path: Path, plain: Path) -> None:
    """Puts the file at `plain` as the reader needs it, with a name that suits an SQLite URI."""
    log = path.with_name(f"{path.name}-wal")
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
    """Reads an mcap file that has no index from its start, for as long as it is intact."""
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
