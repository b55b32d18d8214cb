"""Which files make up a bag. Metadata is only compared with them, since it is often wrong."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import yaml

from dro_gait.errors import DroGaitError
from dro_gait.files import read_text

_STORAGE = re.compile(r"(.*?)(?:_(\d{1,6}))?\.(mcap|db3|bag)(\.zstd|\.active)?")
_METADATA = "metadata.yaml"


@dataclass(frozen=True)
class Bag:
    path: Path
    files: tuple[Path, ...]
    declared: int | None = None
    """The number of messages, by its metadata."""
    missing: tuple[str, ...] = ()
    """Files that its metadata lists, and that are not there."""


def is_bag(path: Path) -> bool:
    return path.is_dir() or path.name == _METADATA or bool(_STORAGE.fullmatch(path.name))


def find_bags(path: Path) -> list[Bag]:
    """One file, one bag's folder, or a folder with many bags anywhere under it."""
    path.stat()
    if path.name == _METADATA:
        path = path.parent
    if not path.is_dir():
        return [Bag(path, (path,))]
    folders = [path, *sorted(child for child in path.rglob("*") if child.is_dir())]
    if not (bags := [bag for folder in folders for bag in _bags_in(folder)]):
        raise DroGaitError(f"there is no .mcap, .db3 or .bag file under {path}: check the path")
    return bags


def _bags_in(folder: Path) -> list[Bag]:
    recordings: dict[str, dict[int, Path]] = defaultdict(dict)
    # In reverse, so that a plain file wins over a compressed one that a crash left half made.
    for file in sorted(folder.iterdir(), reverse=True):
        if file.is_file() and (found := _STORAGE.fullmatch(file.name)):
            # ROS 1 bags are as often numbered by walk as by split, so each stands alone.
            stem = file.name if found[3] == "bag" else f"{found[1]}.{found[3]}"
            recordings[stem][int(found[2] or -1)] = file
    splits = [tuple(parts[n] for n in sorted(parts)) for _, parts in sorted(recordings.items())]
    if len(splits) != 1:
        return [Bag(files[0], files) for files in splits]
    declared, listed = _declared(folder / _METADATA)
    present = {file.name.removesuffix(".zstd") for file in splits[0]}
    missing = tuple(name for name in listed if name.removesuffix(".zstd") not in present)
    return [Bag(folder, splits[0], declared, missing)]


def _declared(metadata: Path) -> tuple[int | None, list[str]]:
    try:
        about = yaml.safe_load(read_text(metadata))["rosbag2_bagfile_information"]
        return int(about["message_count"]), [Path(f).name for f in about["relative_file_paths"]]
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError):
        return None, []
