"""Commands written so that they can be pasted into the shell from which popdask was started."""

import re
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

_SHELLS = {"cmd": "cmd", "powershell": "powershell", "pwsh": "powershell", "bash": "sh", "sh": "sh"}


@cache
def users_shell() -> str:
    """`sh`, `cmd` or `powershell`. In doubt on Windows it is cmd, whose quotes PowerShell reads."""
    if sys.platform != "win32":
        return "sh"
    import psutil

    with suppress(psutil.Error, OSError):
        for parent in psutil.Process().parents():
            if shell := _SHELLS.get(parent.name().lower().removesuffix(".exe")):
                return shell
    return "cmd"


def shell_line(words: Iterable[object], shell: str | None = None) -> str:
    r"""
    >>> for shell in ("sh", "cmd", "powershell"):
    ...     print(shell_line(["resume", r"C:\Ann's cats.zarr"], shell))
    resume 'C:\Ann'"'"'s cats.zarr'
    resume "C:\Ann's cats.zarr"
    resume 'C:\Ann''s cats.zarr'
    """
    return " ".join(_quoted(str(word), shell or users_shell()) for word in words)


def _quoted(word: str, shell: str) -> str:
    if shell == "sh":
        return shlex.quote(word)
    if re.fullmatch(r"[\w.:\\/+-]+", word):
        return word
    if shell == "powershell":  # It takes curly quotes for straight ones.
        return "'" + re.sub("(['\u2018-\u201b])", r"\1\1", word) + "'"
    # A program on Windows halves the backslashes before a quote, and reads "" as one quote.
    return '"' + re.sub(r'(\\*)("|$)', r"\1\1\2\2", word) + '"'
