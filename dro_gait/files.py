"""Where files live, and how they are read and replaced."""

import errno
import os
import uuid
from pathlib import Path

from dro_gait.errors import DroGaitError

EXAMPLE_LOG = Path(__file__).parent / "example" / "gazebo_walks.csv"
EXAMPLE_POLICY = EXAMPLE_LOG.with_name("policy.npz")
EXAMPLE_RULES = EXAMPLE_LOG.with_name("rules.csv")


def full_path(path: str | os.PathLike[str]) -> Path:
    """Returns the absolute form of a path, with `~` expanded."""
    # `Path.expanduser` would raise on a name such as `~$walks.csv`, which Excel leaves behind.
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


def policy_path(named: str, namespace: str = "") -> Path:
    """Returns the policy that the `policy` setting names, or the namespace's default one."""
    return EXAMPLE_POLICY if named == "example" else _located(named, namespace, "policy.npz")


def dataset_path(named: str, namespace: str = "") -> Path:
    """Returns the dataset that the `dataset` setting names, or the namespace's default one."""
    return _located(named, namespace, "dataset.db")


def override_path(namespace: str) -> Path:
    """Returns the file that keeps the operator's override across restarts."""
    return _located("", namespace, "override.json")


def ros_home() -> Path:
    """Returns the folder in which ROS programs keep their files."""
    return full_path(os.environ.get("ROS_HOME") or "~/.ros")


def _located(named: str, namespace: str, default: str) -> Path:
    return full_path(named or ros_home() / "dro_gait" / namespace.strip("/") / default)


def read_text(path: Path) -> str:
    """Reads a UTF-8 file, with or without a byte-order mark."""
    return decoded(path.read_bytes(), path).replace("\r\n", "\n")


def decoded(content: bytes, path: Path) -> str:
    """Returns the bytes of the file at `path` as text, or refuses them if they are not UTF-8."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise DroGaitError(f"{path} is not UTF-8 text: save it as UTF-8") from None


def make_writable_folder(folder: Path) -> None:
    """Creates a folder if need be, and raises an `OSError` that names it if it is read-only."""
    folder.mkdir(parents=True, exist_ok=True)
    check_writable(folder)


def check_writable(path: Path) -> None:
    """Raises an `OSError` with the cause if `path` exists and this user cannot write to it."""
    if path.exists() and not os.access(path, os.W_OK):
        code = errno.EROFS if os.statvfs(path).f_flag & os.ST_RDONLY else errno.EACCES
        raise OSError(code, os.strerror(code), str(path))


def write_durably(path: Path, content: bytes) -> None:
    """Replaces a file so that readers see the old one or the new, even after a power loss."""
    make_writable_folder(path.parent)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with scratch.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        move_durably(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def move_durably(source: Path, target: Path) -> None:
    """Renames a file, and returns once the new name is on disk."""
    source.replace(target)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
