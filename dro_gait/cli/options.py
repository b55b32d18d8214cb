"""The options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Sequence
from typing import Any

from dro_gait.config import CHOICES, Settings

POLICY_HELP = "policy file, or `example`"


def add_commands(subparsers: Any, actions: Sequence[Callable[..., object]]) -> list[ArgumentParser]:
    """Adds a command for each function, named and described by it, and returns their parsers."""
    parsers = []
    for action in actions:
        name, meaning = action.__name__.rstrip("_"), action.__doc__
        parsers.append(subparsers.add_parser(name, help=meaning, description=meaning))
        parsers[-1].set_defaults(run=action)
    return parsers


def add_workers(command: ArgumentParser) -> None:
    """Adds the options that spread work over processes or a cluster."""
    command.add_argument("--jobs", type=positive, help="processes; default: one for each core")
    command.add_argument("--scheduler", metavar="ADDRESS", help="work on this Dask cluster")


def add_setting(command: ArgumentParser, key: str, **options: Any) -> None:
    """Adds an option that overrides the setting `key`, with that setting's meaning as help."""
    meaning = Settings.meaning(key) + (f"; default: {CHOICES[key][0]}" if key in CHOICES else "")
    flag = "--" + key.replace("_", "-")
    command.add_argument(flag, choices=CHOICES.get(key), help=meaning, **options)


def names(text: str) -> list[str]:
    """Parses names that are separated by commas."""
    return text.split(",")


def whole(text: str, least: int = 0) -> int:
    """Parses a whole number that is no less than `least`."""
    if not text.isdecimal() or int(text) < least:
        raise ArgumentTypeError(f"must be {least} or more, not {text!r}")
    return int(text)


def positive(text: str) -> int:
    """Parses a whole number above zero."""
    return whole(text, 1)
