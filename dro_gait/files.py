"""Where files live, and how they are read and replaced."""

import os
import uuid
from pathlib import Path

from dro_gait.errors import DroGaitError

EXAMPLE_LOG = Path(__file__).parent / "example" / "gazebo_walks.csv"
EXAMPLE_POLICY = EXAMPLE_LOG.with_name("policy.npz")
EXAMPLE_RULES = EXAMPLE_LOG.with_name("rules.csv")


def full_path(path: str | os.PathLike[str]) -> Path:
    return Path(path).expanduser().absolute()


def policy_path(named: str, namespace: str = "") -> Path:
    return EXAMPLE_POLICY if named == "example" else _located(named, namespace, "policy.npz")


def dataset_path(named: str, namespace: str = "") -> Path:
    return _located(named, namespace, "dataset.db")


def override_path(namespace: str) -> Path:
    return _located("", namespace, "override.json")


def ros_home() -> Path:
    return full_path(os.environ.get("ROS_HOME") or "~/.ros")


def _located(named: str, namespace: str, default: str) -> Path:
    return full_path(named or ros_home() / "dro_gait" / namespace.strip("/") / default)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DroGaitError(f"{path} is not UTF-8 text: save it as UTF-8") from None


def write_durably(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, never a part, even after a power loss."""
    path.parent.mkdir(parents=True, exist_ok=True)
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
    source.replace(target)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
