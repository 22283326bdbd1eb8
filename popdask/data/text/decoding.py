"""A file as lines of text, whatever its compression, encoding and line ends."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from os import SEEK_END, PathLike
from pathlib import Path
from typing import Any

import numpy as np
from charset_normalizer import from_bytes
from xopen import xopen

from popdask.data.limits import MAX_LINE
from popdask.errors import InputError, some

_HEAD_BYTES = 1 << 22
_BGZIP = re.compile(rb"(?s)\x1f\x8b\x08\x04.{8}BC\x02\x00")
_BGZIP_END = b"BC\x02\x00\x1b\x00\x03" + bytes(9)
_STARTS_A_ROW = ~np.isin(np.arange(256), list(b"\0\n\r\t,;#"))
"""By first byte. Spreadsheets can write a million empty rows."""
_OTHERS = "cp1250 (Central Europe), cp1251 (Cyrillic), shift_jis or mac_roman"


class TextFile:
    """A file that can be read more than once, a line at a time.

    `encoding` is what it is in, should it not be Unicode.
    """

    def __init__(self, path: str | PathLike[str], encoding: str | None = None) -> None:
        self.path, self._stated = Path(path).expanduser(), encoding
        with self.open() as stream:
            self.start: bytes = stream.read(_HEAD_BYTES)
        self.is_long = len(self.start) == _HEAD_BYTES
        self._require_end_block()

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
        with self.open() as stream:
            text = io.TextIOWrapper(stream, self._encoding)
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise self.error(number, f"the line passes the limit of {MAX_LINE:,} letters.")
                if line.strip(" \t\n\x1a\ufeff"):
                    yield number, line.strip("\n\x1a\ufeff")

    def counts(self, separator: str | None = "") -> Iterator[tuple[int, int]]:
        """Running lower bounds on the rows and cells, at the speed of the disk.

        A file past a limit is refused by these, before any of it is held. A `separator` of None is
        white space, and with '' no cells are counted.
        """
        rows = cells = 0
        with self.open() as stream:
            while self.is_long and (block := stream.read(1 << 18)):
                chars = np.frombuffer(block, np.uint8)
                firsts = chars[1:][chars[:-1] == ord("\n")]
                rows += int(np.count_nonzero(_STARTS_A_ROW[firsts]))
                if separator is None:
                    filled = chars > ord(" ")
                    cells += int(np.count_nonzero(filled[1:] > filled[:-1]))
                elif separator:
                    cells += int(np.count_nonzero(chars == ord(separator)))
                yield rows, cells

    def notes(self) -> list[str]:
        """The names that rest on an assumed encoding, so that a reader can see them garbled."""
        if self._stated or self._encoding.startswith("utf"):
            return []
        lines = (line for line in self.head if not line.isascii())
        words = (word for line in lines for word in re.split(r'[\s,;"]+', line))
        names = dict.fromkeys(word[:30] for word in words if not word.isascii())
        return [
            f"{self.path.name} is not in UTF-8, and is read as Western European. If names such as "
            f"{some(names, 4)} look wrong, give --encoding, such as {_OTHERS}."
        ]

    @cached_property
    def _encoding(self) -> str:
        # In order of preference. Left a free choice, the library takes two accents for Big5.
        others = [self._stated] if self._stated else ["cp1252", "latin_1"]
        known = ["utf_8", "utf_16", "utf_32", *(codecs.lookup(name).name for name in others)]
        sample = self.start.rsplit(b"\n", 1)[0] if self.is_long else self.start
        fitting = {
            codecs.lookup(name).name
            for match in from_bytes(sample, cp_isolation=known, threshold=10)
            for name in match.could_be_from_charset
        }
        return next((name for name in known if codecs.lookup(name).name in fitting), known[-1])

    def _require_end_block(self) -> None:
        """bgzip writes whole blocks, so a file that was cut short still unpacks without a fault."""
        with self.path.open("rb") as raw:
            if _BGZIP.match(raw.read(16)):
                raw.seek(-len(_BGZIP_END), SEEK_END)
                if raw.read() != _BGZIP_END:
                    raise self.error(
                        None, "the file is cut short: bgzip's end block is missing. Copy it again."
                    )

    @contextmanager
    def open(self) -> Iterator[Any]:
        """The bytes, unpacked."""
        try:
            if self.path.exists() and not self.path.is_file():
                raise self.error(None, "this is a folder or a pipe. Give the path of a file.")
            # Given no name, the library goes by the contents. Browsers unpack a file and keep .gz.
            with (
                self.path.open("rb") as named,
                open(named.fileno(), "rb", closefd=False) as raw,
                xopen(raw, "rb", threads=0) as stream,
            ):
                yield stream
        except UnicodeError:
            message = f"this is not {self._encoding} text throughout. Save it as UTF-8."
            raise self.error(None, message) from None
        except Exception as error:
            if isinstance(error, OSError) and error.errno:
                raise self.error(None, f"{error.strerror}. Check the path.") from None
            if not isinstance(error, OSError | EOFError) and not _from_unpacking(error):
                raise
            raise self.error(None, "the file is cut short or damaged. Copy it again.") from None


def _from_unpacking(error: Exception) -> bool:
    """The libraries behind xopen differ by platform, and their errors share no base class."""
    return type(error).__name__ in ("error", "IsalError", "LZMAError", "ZstdError")
