"""Errors that a user can mend. The command line shows them without a traceback.

Here too are the ways in which any message is printed, and counts and lists things.
"""

import sys
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import groupby
from os import PathLike


class PopdaskError(Exception):
    """The base of every expected error. Its message names the cause and the remedy."""


class SettingError(PopdaskError):
    """A setting is unknown, out of bounds, or at odds with another or with the data."""


class InputError(PopdaskError):
    """A file cannot be read as it stands."""

    @classmethod
    def at(cls, path: str | PathLike[str], line: int | None, message: str) -> "InputError":
        """An error at a line of a file (counted from 1), or in the file as a whole."""
        return cls(f"{path}, line {line}: {message}" if line else f"{path}: {message}")


class StoreError(PopdaskError):
    """A store is missing, in use, damaged, or lacks what was asked of it."""


class RunError(PopdaskError):
    """A cluster could not start, or a task failed."""


def say(line: str) -> None:
    """Print at once, with escapes for letters that the output's code page lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), flush=True)


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `name`, or lists them if none is near."""
    by_folded = {option.casefold(): option for option in known}
    if near := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean {by_folded[near[0]]}?"
    return f"Choose from: {some(by_folded.values(), 20)}."


def some(items: Iterable[object], limit: int = 8) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def listed(items: Iterable[object]) -> str:
    """`a, b and c`."""
    *first, last = [*map(str, items)] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def span(ks: Iterable[int]) -> str:
    """`1 to 4, 6 and 7`."""
    parts: list[object] = []
    for _, run in groupby(enumerate(sorted(set(ks))), lambda pair: pair[1] - pair[0]):
        values = [k for _, k in run]
        parts += values if len(values) < 3 else [f"{values[0]} to {values[-1]}"]
    return listed(parts)
