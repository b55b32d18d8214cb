"""Reads a ROS parameter file without ROS, as the nodes would read it."""

import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from dro_gait.errors import DroGaitError
from dro_gait.files import read_text

_NODES = ("selector_node", "logger_node", "trainer_node", "terrain_node")
_RESEMBLES_OURS = re.compile("dro.?gait|selector|logger|trainer", re.IGNORECASE)
_MARKER = "ros__parameters."

Parameters = dict[str, Any]


def read(path: Path, is_setting: Callable[[str], bool], namespace: str | None) -> Parameters:
    """Returns the dotted keys that our nodes in `namespace` get, or those of a file of plain keys.

    Without a namespace, all that the file addresses must get the same settings.
    """
    entries = _entries(path)
    if not any(key.startswith("/") or _MARKER in key for key in entries):
        return entries
    sections = _sections(path, entries)
    ours = {name: keys for name, keys in sections.items() if _node(name) in (*_NODES, "*", "**")}
    _refuse_unread_settings(path, sections, ours, is_setting)
    if namespace is not None:
        return _merged(path, {n: keys for n, keys in ours.items() if _reaches(n, namespace)})

    named = [
        home
        for name, keys in ours.items()
        if name != "/**" and "*" not in (home := name.rpartition("/")[0])
        if any(map(is_setting, keys))
    ]
    robots = {
        home or "/": _merged(path, {n: keys for n, keys in ours.items() if _reaches(n, home)})
        for home in named
    }
    first, *others = robots.values() or [_merged(path, ours)]
    for other in others:
        for key in filter(is_setting, first | other):
            if first.get(key) != other.get(key):
                raise DroGaitError(
                    f"{path} has settings for {' and '.join(robots)}, which differ in `{key}`: "
                    "give each robot a file of its own"
                )
    return first


def flatten(tree: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yields each value of nested mappings, with its dotted key."""
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


class _Loader(yaml.SafeLoader):
    """Merges a heading that is written twice, as ROS does. PyYAML would keep only the second."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        self.flatten_mapping(node)
        pairs = ((self.construct_object(k), self.construct_object(v, True)) for k, v in node.value)
        return dict(entry for key, value in pairs for entry in flatten({str(key): value}))


def _entries(path: Path) -> Parameters:
    text = read_text(path)
    try:
        tree = yaml.load(text, _Loader) or {}
    except (yaml.YAMLError, RecursionError, ValueError) as error:  # A ValueError is a bad date.
        raise DroGaitError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(tree, Mapping):
        raise DroGaitError(f"{path} must hold keys under `/**` and `ros__parameters`")
    return {key: value for key, value in tree.items() if value is not None}


def _sections(path: Path, entries: Parameters) -> dict[str, Parameters]:
    """Groups the keys by the full name of the nodes that they are for, which may have wildcards."""
    sections: dict[str, Parameters] = {}
    for entry, value in entries.items():
        heading, marker, key = entry.rpartition(_MARKER)
        if not marker:
            raise DroGaitError(f"{path}: `{entry}` must be indented under `ros__parameters`")
        name = "/".join(filter(None, re.split("[./]", heading))) or "**"
        sections.setdefault(f"/{name}", {})[key] = value
    return sections


def _refuse_unread_settings(
    path: Path,
    sections: Mapping[str, Parameters],
    ours: Mapping[str, Parameters],
    is_setting: Callable[[str], bool],
) -> None:
    """Refuses our settings under a name that no node of ours has.

    Another node's section may share a key or two with ours, such as `mass` or `autostart`.
    """
    none_read = not any(is_setting(key) for keys in ours.values() for key in keys)
    for name, keys in sections.items():
        lost = [] if name in ours else list(filter(is_setting, keys))
        all_ours = len(lost) == len(keys.keys() - {"use_sim_time"})
        if lost and (_RESEMBLES_OURS.search(name) or (all_ours and (none_read or len(lost) > 1))):
            raise DroGaitError(
                f"{path}: no node reads `{lost[0]}` under `{name[1:]}`: rename the section `/**`"
            )


def _merged(path: Path, sections: Mapping[str, Parameters]) -> Parameters:
    """Lets a later section win, as rclpy does."""
    merged: Parameters = {}
    specific: Parameters = {}
    for name, keys in sections.items():
        for key, value in keys.items() if _node(name) in _NODES else ():
            if key != "use_sim_time" and specific.setdefault(key, value) != value:
                raise DroGaitError(
                    f"{path}: `{key}` differs between nodes: set it once, under `/**`"
                )
        merged |= keys
    return merged


def _node(section: str) -> str:
    return section.rpartition("/")[2]


def _reaches(section: str, namespace: str) -> bool:
    """Says whether a section for one of our nodes, or for any node, applies in `namespace`."""
    pattern = re.escape(section).replace(r"/\*\*", r"(/\w+)*").replace(r"/\*", r"/\w+")
    home = "".join(f"/{part}" for part in namespace.split("/") if part)
    return any(re.fullmatch(pattern, f"{home}/{node}") for node in _NODES)
