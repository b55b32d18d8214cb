"""Message and service types that are only known at run time."""

import re
from array import array
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
from rclpy.serialization import deserialize_message, serialize_message

from dro_gait.errors import DroGaitError

_SEQUENCE = re.compile(r"sequence<([^,]+)(?:, \d+)?>|(.+)\[\d+\]")


def resolve(name: str, kind: str = "msg") -> Any:
    """Imports the type named `package/msg/Name` or `package/Name`, where `kind` is msg or srv."""
    if not (found := re.fullmatch(rf"(\w+)/(?:{kind}/)?([A-Z]\w*)", name, re.ASCII)):
        raise DroGaitError(f"{name!r} is not the name of a type: write package/{kind}/Name")
    try:
        return getattr(import_module(f"{found[1]}.{kind}"), found[2])
    except (ImportError, AttributeError):
        raise DroGaitError(f"there is no type {name}: install {found[1]} and source it") from None


def build(kind: Any, fields: Mapping[str, Any]) -> Any:
    """Returns a message with the dotted `fields` set, each checked, as a bad one aborts rclpy."""
    message = kind()
    for path, value in fields.items():
        parent, name, declared = locate(message, path)
        try:
            if sequence := _SEQUENCE.fullmatch(declared):
                items = value if isinstance(value, list | tuple) else [value]
                value = [_converted(item, sequence[1] or sequence[2]) for item in items]
                if sequence[2] and len(value) != len(getattr(parent, name)):
                    raise ValueError(path)
            else:
                value = _converted(value, declared)
            if isinstance(default := getattr(parent, name), array):
                value = array(default.typecode, value)
            setattr(parent, name, value)
        except (AssertionError, OverflowError, TypeError, ValueError):
            raise DroGaitError(f"`{path}` is a {declared}, and cannot be {value!r}") from None
    return deserialize_message(serialize_message(message), kind)


def locate(message: Any, path: str) -> tuple[Any, str, str]:
    """Returns the message that holds a dotted field, the field's name, and its declared type."""
    parent, child = None, message
    for name in path.split("."):
        known: dict[str, str] = getattr(child, "get_fields_and_field_types", dict)()
        if name not in known:
            has = ", ".join(known) or "no fields"
            raise DroGaitError(f"there is no field `{path}`: {type(child).__name__} has {has}")
        parent, child = child, getattr(child, name)
    return parent, name, known[name]


def _converted(value: Any, declared: str) -> Any:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if declared == "boolean" and isinstance(value, bool):
        return value
    if declared.startswith(("string", "wstring")) and isinstance(value, str):
        return value
    if declared in ("float", "double") and is_number:
        return float(value)
    if re.fullmatch(r"u?int\d+|octet", declared) and is_number and value == int(value):
        limits = np.iinfo(declared.replace("octet", "uint8"))
        if limits.min <= value <= limits.max:
            return bytes([int(value)]) if declared == "octet" else int(value)
    raise TypeError(declared)
