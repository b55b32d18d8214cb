"""Finds the files that make up each bag.

The metadata says which files belong. It is trusted no further, since it is often wrong or missing.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import yaml

from dro_gait.errors import DroGaitError
from dro_gait.files import read_text

_STORAGE = re.compile(r"(.*)\.(mcap|db3|bag)(\.zstd|\.active)?")
_SPLITS = (
    re.compile(r"(?P<counter>\d+)_(?P<prefix>.*)_(?P<time>\d{4}_\d\d_\d\d-\d\d_\d\d_\d\d)"),
    re.compile(r"(?P<prefix>.*)_(?P<counter>\d{1,6})"),
)
"""How rosbag2 names the splits of a recording: in newer releases, and in older ones."""
_METADATA = "metadata.yaml"


@dataclass(frozen=True)
class Bag:
    """One recording, with its storage files in the order in which they were written."""

    path: Path
    files: tuple[Path, ...]
    declared: int | None = None
    """The number of messages, by its metadata."""
    missing: tuple[str, ...] = ()
    """Files that its metadata lists, and that are not there."""
    ignored: tuple[str, ...] = ()
    """Storage files in its folder that its metadata does not list."""

    @property
    def warnings(self) -> list[str]:
        """A sentence for each way in which the folder differs from its metadata."""
        lacks = f"{self.path} lacks {', '.join(self.missing)}, which its metadata lists"
        strays = (
            f"{self.path} also holds {', '.join(self.ignored)}, which its metadata does not list: "
            "to read such a file, name it"
        )
        return [lacks] * bool(self.missing) + [strays] * bool(self.ignored)


def is_bag(path: Path) -> bool:
    """Says whether a path stands for one or more bags, and not for a table or a dataset."""
    return path.is_dir() or path.name == _METADATA or bool(_STORAGE.fullmatch(path.name))


def find_bags(path: Path) -> list[Bag]:
    """Finds the bags of one file, of one bag's folder, or anywhere under a folder."""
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
    # In reverse, so that a plain file wins over a compressed one that a crash left half made.
    # Hidden files are such as the `._` twins that macOS leaves on a memory stick.
    present = {
        _unpacked(file.name): file
        for file in sorted(folder.iterdir(), reverse=True)
        if file.is_file() and _STORAGE.fullmatch(file.name) and not file.name.startswith(".")
    }
    declared, listed = _declared(folder / _METADATA)
    missing = tuple(name for name in listed if _unpacked(name) not in present)
    names = dict.fromkeys(map(_unpacked, listed))
    if files := tuple(present[name] for name in names if name in present):
        ignored = sorted(file.name for name, file in present.items() if name not in names)
        return [Bag(folder, files, declared, missing, tuple(ignored))]
    # There is no metadata, or the files were renamed after it was written.
    recordings = _recordings(present.values())
    if len(recordings) == 1:
        return [Bag(folder, recordings[0], declared)]
    return [Bag(files[0], files) for files in recordings]


def _recordings(files: Iterable[Path]) -> list[tuple[Path, ...]]:
    """Groups splits by their names alone."""
    groups: dict[str, list[tuple[int, str, Path]]] = defaultdict(list)
    for file in files:
        stem, _, kind = _unpacked(file.name).removesuffix(".active").rpartition(".")
        split = next(filter(None, (pattern.fullmatch(stem) for pattern in _SPLITS)), None)
        # ROS 1 bags are as often numbered by walk as by split, so each stands alone.
        if split and kind != "bag":
            time = split.groupdict().get("time", "")
            groups[f"{split['prefix']}_*.{kind}"].append((int(split["counter"]), time, file))
        else:
            groups[file.name].append((0, "", file))
    recordings: list[list[Path]] = []
    for _, splits in sorted(groups.items()):
        # Default names differ only in their time, so a counter that starts again is a new walk.
        if len({counter for counter, *_ in splits}) < len(splits):
            splits.sort(key=lambda split: (split[1], split[0]))
        else:
            splits.sort()
        last = None
        for counter, _, file in splits:
            if last is None or counter <= last:
                recordings.append([])
            recordings[-1].append(file)
            last = counter
    return list(map(tuple, recordings))


def _unpacked(name: str) -> str:
    return name.removesuffix(".zstd")


def _declared(metadata: Path) -> tuple[int | None, list[str]]:
    try:
        about = yaml.safe_load(read_text(metadata))["rosbag2_bagfile_information"]
        return int(about["message_count"]), [Path(f).name for f in about["relative_file_paths"]]
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError):
        return None, []
