"""A file as lines of text, whatever its compression, encoding and line ends."""

import bz2
import gzip
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from popdask.data.limits import MAX_LINE
from popdask.errors import InputError

_HEAD_BYTES = 1 << 22
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}
# In order of preference. Left a free choice, the library takes two accents for Big5.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


class TextFile:
    """A file that can be read more than once, a line at a time."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        with self._open() as stream:
            self.start: bytes = stream.read(_HEAD_BYTES)

    def error(self, line: int | None, message: str) -> InputError:
        return InputError.at(self.path, line, message)

    @cached_property
    def head(self) -> list[str]:
        """The lines of the first few megabytes, which for most files are all of them."""
        lines, size = [], 0
        for _, line in self.lines():
            lines.append(line)
            size += len(line)
            if size > _HEAD_BYTES and len(lines) >= 8:
                break
        if not lines:
            raise self.error(None, "the file is empty. Check the path, or save the file again.")
        if "\0" in lines[0]:
            raise self.error(None, "this is not a text file. Save it as CSV, in UTF-8.")
        return lines

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each line that is not blank, with its number."""
        with self._open() as stream:
            text = io.TextIOWrapper(stream, self._encoding)
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise self.error(number, f"the line passes the limit of {MAX_LINE:,} letters.")
                if line.strip(" \t\n\x1a\ufeff"):
                    yield number, line.strip("\n\x1a\ufeff")

    @cached_property
    def _encoding(self) -> str:
        whole = len(self.start) < _HEAD_BYTES
        sample = self.start if whole else self.start.rsplit(b"\n", 1)[0]
        fitting = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10)
        if not fitting:
            raise self.error(None, "this is not a text file. Save it as CSV, in UTF-8.")
        return min((match.encoding for match in fitting), key=_ENCODINGS.index)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            if self.path.exists() and not self.path.is_file():
                raise self.error(None, "this is a folder or a pipe. Give the path of a file.")
            with self.path.open("rb") as raw:
                magic = raw.peek(8)
                opener = next((o for m, o in _OPENERS.items() if magic.startswith(m)), None)
                yield opener(raw) if opener else raw
        except UnicodeError:
            raise self.error(None, "the file mixes encodings. Save it as UTF-8.") from None
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile):
            raise self.error(None, "the file is cut short or damaged. Copy it again.") from None
        except OSError as error:
            raise self.error(None, f"{error.strerror or error}. Check the path.") from None
