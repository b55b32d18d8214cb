"""Reads values out of a robot's own message types, by the dotted paths that settings give."""

from typing import Any

import numpy as np

from dro_gait.arrays import Floats
from dro_gait.errors import DroGaitError


def full_type(name: str) -> str:
    """Returns a message type as `package/msg/Name`, which is how bags and DDS spell it."""
    return name.replace("/", "/msg/") if name.count("/") == 1 else name


class Field:
    """One field of a message, such as `imu_state.quaternion`.

    A number in the path picks an element of an array. A name after an array of messages gives
    that field of each, as in `motor_state.tau_est`.
    """

    def __init__(self, path: str, stream: str, key: str) -> None:
        """`stream` and the setting `key` are named if a message turns out to lack the field."""
        parts = path.replace("[", ".").replace("]", "").split(".")
        self._parts = [int(part) if part.isdecimal() else part for part in parts if part]
        self._complaint = f"`{stream}` has no usable field `{path}`: set `{key}`"

    def __call__(self, message: Any) -> Any:
        """Returns the field's value."""
        try:
            for part in self._parts:
                if isinstance(part, int):
                    message = message[part]
                elif isinstance(message, list):
                    message = [getattr(each, part) for each in message]
                else:
                    message = getattr(message, part)
        except (AttributeError, LookupError, TypeError):
            raise self.error() from None
        return message

    def numbers(self, message: Any) -> Floats:
        """Returns the field as an array, which has no axes for a single number."""
        try:
            return np.asarray(self(message), float)
        except (TypeError, ValueError):
            raise self.error() from None

    def components(self, message: Any, order: str) -> list[float]:
        """Returns a vector or a quaternion, whether it is an array or has fields named `order`."""
        value = self(message)
        try:
            named = hasattr(value, order[0])
            parts = [getattr(value, axis) for axis in order] if named else list(map(float, value))
        except (AttributeError, TypeError, ValueError):
            raise self.error() from None
        if len(parts) != len(order):
            raise self.error()
        return parts

    def error(self) -> DroGaitError:
        """Returns the error for a field that is absent, or of the wrong shape."""
        return DroGaitError(self._complaint)
