"""STRUCTURE's parameter files: each `#define NAME value`, with the line that it stands on."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from popdask.compat.names import NAMES
from popdask.data.text.decoding import TextFile
from popdask.errors import InputError, suggest

_DEFINE = re.compile(r"#define[ \t\xa0]+([^\s/]+)((?:(?!//|#define).)*)")
_PATHS = ("INFILE", "OUTFILE")
_TRUTHS = {"false": "0", "true": "1"}
_KINDS = {bool: "0 or 1", int: "a whole number", float: "a number with a decimal point, if any"}


@dataclass(frozen=True)
class Definition:
    name: str
    text: str
    path: Path
    line: int | None = None
    commented: bool = False
    """Whether it follows `//`, which does not stop STRUCTURE from reading it."""

    def __str__(self) -> str:
        return f"{self.name} {self.text} ({self.path}, line {self.line})"

    def error(self, message: str) -> InputError:
        return InputError.at(self.path, self.line, message)

    @property
    def value(self) -> Any:
        """Worked out late: wrappers leave placeholders where a flag will override the file."""
        kind = NAMES[self.name].kind
        if kind is str:
            if not self.text:
                raise self.error(f"{self.name} has no value. Give one, or remove the line.")
            return self.text
        try:
            number = float(_TRUTHS.get(self.text.lower(), self.text) if kind is bool else self.text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number) or kind(number) != number:
            found = self.text or "nothing"
            raise self.error(f"{self.name} takes {_KINDS[kind]}, not {found}. Mend the line.")
        return int(self.text) if kind is int and self.text.isdecimal() else kind(number)


def definitions_in(path: Path) -> Iterator[Definition]:
    """A file's definitions in order. All other text is ignored, as STRUCTURE ignores it."""
    file = TextFile(path)
    for number, line in file.lines() if file.start else ():
        for match in _DEFINE.finditer(line):
            name, rest = match[1], match[2].strip()
            if name not in NAMES:
                raise file.error(number, f"STRUCTURE has no {name}. {suggest(name, NAMES)}")
            text = rest.strip('"') if name in _PATHS else "".join(rest.split()[:1])
            yield Definition(name, text, file.path, number, "//" in line[: match.start()])
