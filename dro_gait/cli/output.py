"""Where commands put what they show."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from dro_gait.progress import Progress

say = partial(print, flush=True)


def folder_for(name: str, chosen: Path | None) -> Path:
    """Creates the folder that the user chose for a command's files, or else a temporary one."""
    folder = chosen or Path(tempfile.mkdtemp(prefix=f"dro_gait_{name}_"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shows progress on stderr while the block runs, if stderr is a terminal."""
    from tqdm import tqdm

    with tqdm(total=1, bar_format="{l_bar}{bar}| {elapsed}", leave=False, disable=None) as bar:

        def progress(stage: str, done: float) -> None:
            bar.set_description(stage, refresh=False)
            bar.update(done - bar.n)

        yield progress
