"""Keeps a bag's compressed files unpacked from when they are listed until they are played."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path

from dro_gait.storage.bags.storage import Storage, opened

Opener = Callable[[Path], AbstractContextManager[Storage]]

_MOST_KEPT = 200
"""Each kept file holds a descriptor, and a process usually has 1,024."""


@contextmanager
def unpacking_once() -> Iterator[Opener]:
    """Gives a stand-in for `opened` that leaves .zstd files open until the block ends.

    Once they have taken half of the free scratch space, further files are unpacked at each use.
    """
    kept: dict[Path, Storage] = {}
    reserve = _free_space() / 2
    with ExitStack() as stack:

        def open_file(path: Path) -> AbstractContextManager[Storage]:
            if path not in kept:
                if path.suffix != ".zstd" or len(kept) >= _MOST_KEPT or _free_space() < reserve:
                    return opened(path)
                kept[path] = stack.enter_context(opened(path))
            return nullcontext(kept[path])

        yield open_file


def _free_space() -> int:
    return shutil.disk_usage(tempfile.gettempdir()).free
