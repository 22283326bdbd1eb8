"""Cells of text held as small integers, so that a file of 200 million cells fits in memory.

Genotype files repeat a few words very many times. Each distinct word is looked at once, in
Python; everything that touches every cell is NumPy.
"""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from popdask.data.encoding import index_type
from popdask.data.genotypes import blocks
from popdask.errors import InputError

AS_SPACES = str.maketrans(',;"', "   ")
"""What a spreadsheet adds to a file whose words are parted by spaces."""
_LONG_LINE = 1200
_BYTE_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_INVISIBLE = str.maketrans({"\ufeff": "", "\u200b": "", "\xa0": " ", "\u2212": "-", "\n": " "})


def clean(word: str) -> str:
    """A cell without the padding and look-alike characters that spreadsheets bring."""
    if word.isascii() and "\n" not in word:
        return word.strip()
    return unicodedata.normalize("NFC", word).translate(_INVISIBLE).strip()


@dataclass(frozen=True, eq=False)
class Row:
    """One line of a file: cell j is `words[index[j]]`."""

    line: int
    words: list[str]
    index: np.ndarray

    @classmethod
    def of(cls, line: int, cells: Iterable[str]) -> "Row":
        seen: dict[str, int] = {}
        index = [seen.setdefault(cell, len(seen)) for cell in cells]
        return cls(line, [clean(word) for word in seen], np.array(index, index_type(len(seen))))

    @classmethod
    def split(cls, line: int, text: str, separator: str | None) -> "Row":
        """Split at a separator or, with None, at runs of white space."""
        if len(text) < _LONG_LINE or (separator is None and "\xa0" in text):
            return cls.of(line, text.split(separator))
        edge = separator or " "
        data = f"{edge}{text}{edge}".encode()
        chars = np.frombuffer(data, np.uint8)
        cuts = np.flatnonzero(chars == ord(separator) if separator else chars <= ord(" "))
        starts, sizes = cuts[:-1] + 1, np.diff(cuts) - 1
        if separator is None and not sizes.all():
            starts, sizes = starts[sizes > 0], sizes[sizes > 0]
        words, index = distinct_spans(data, starts, sizes)
        return cls(line, [clean(word) for word in words], index.astype(index_type(len(words))))

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, column: int | np.integer) -> str:
        """A cell, or '' past the end of the row."""
        return self.words[self.index[column]] if column < len(self.index) else ""

    def cells(self, columns: slice | np.ndarray = slice(None)) -> list[str]:
        return [self.words[code] for code in self.index[columns].tolist()]

    def filled(self) -> np.ndarray:
        """(column,) bool: which cells are not blank."""
        if "" not in self.words:
            return np.ones(len(self), bool)
        return np.array([bool(word) for word in self.words])[self.index]

    def values(self) -> list[str]:
        """The cells that are not blank."""
        return self.cells(self.filled())

    @cached_property
    def count(self) -> int:
        """How many cells are not blank."""
        return int(np.count_nonzero(self.filled()))

    @cached_property
    def extent(self) -> int:
        """The width without blank cells at the end."""
        return len(self) - int(self.filled()[::-1].argmax()) if self.count else 0


def distinct_spans(
    data: bytes, starts: np.ndarray, sizes: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """The distinct words among these spans of UTF-8, and each span's index into them."""
    # A word of up to eight bytes is its own key, read as one integer.
    windows = np.ndarray(len(data) + 1, "<u8", data + bytes(8), strides=1)
    keys = windows[starts] & _BYTE_MASKS.take(sizes, mode="clip")
    long = np.flatnonzero(sizes > 8)
    keys[long] = 0
    index, distinct = pd.factorize(keys, size_hint=64)
    words = [key.to_bytes(8, "little").rstrip(b"\0") for key in distinct.tolist()]
    places = {word: place for place, word in enumerate(words)}
    spans = zip(starts[long].tolist(), sizes[long].tolist(), strict=True)
    index[long] = [places.setdefault(data[at : at + size], len(places)) for at, size in spans]
    return [word.decode() for word in places], index


@dataclass(frozen=True, eq=False)
class Cells:
    """A block of a file's cells: `words[codes[row, ...]]`. Words may repeat."""

    path: Path | str
    lines: np.ndarray
    words: list[str]
    codes: np.ndarray
    sideways: bool = False
    """Whether `lines` go with the second axis of `codes`, and not the first."""

    @classmethod
    def gather(
        cls, path: Path | str, rows: Sequence[Row], columns: Sequence[int] | np.ndarray
    ) -> "Cells":
        """These columns, in rising order, of rows that are all wide enough."""
        wanted = np.asarray(columns)
        unbroken = len(wanted) and wanted[-1] - wanted[0] == len(wanted) - 1
        picked = slice(wanted[0], wanted[-1] + 1) if unbroken else wanted
        seen: dict[str, int] = {}
        codes = np.empty((len(rows), len(wanted)), np.int8)
        for position, row in enumerate(rows):
            index = row.index[picked].astype(np.intp)
            used = np.zeros(len(row.words), bool)
            used[index] = True
            table = [
                seen.setdefault(word, len(seen)) if is_used else 0
                for word, is_used in zip(row.words, used.tolist(), strict=True)
            ]
            codes = codes.astype(index_type(len(seen)), copy=False)
            codes[position] = np.array(table, codes.dtype).take(index)
        return cls(path, np.array([row.line for row in rows]), list(seen), codes)

    def transposed(self) -> "Cells":
        return replace(self, codes=self.codes.T.copy(), sideways=not self.sideways)

    def lookup(self, value: Callable[[str], object], dtype: type = bool) -> np.ndarray:
        """A function of the word, for every cell."""
        return translate(self.codes, np.array([value(word) for word in self.words], dtype))

    def expand(self, parts: Sequence[Sequence[str]]) -> "Cells":
        """Put each word's parts along a new last axis, padded with ''."""
        size = max(1, *map(len, parts))
        padded = np.array([[*part, *[""] * (size - len(part))] for part in parts], object)
        table, words = pd.factorize(padded.ravel())
        codes = translate(self.codes, table.reshape(-1, size).astype(index_type(len(words))))
        return replace(self, words=list(words), codes=codes)

    def refuse(self, bad: Sequence[bool] | np.ndarray, explain: Callable[[str, int], str]) -> None:
        """Stop at the first cell that holds a bad word. `explain` gets the word and its column."""
        bad = np.asarray(bad, bool)
        if not bad.any():
            return
        for row, codes in enumerate(self.codes):
            if len(places := np.argwhere(bad[codes])):
                word = self.words[codes[tuple(places[0])]]
                line = int(self.lines[places[0][0] if self.sideways else row])
                raise InputError.at(self.path, line, explain(word[:40], int(places[0][0])))


def translate(codes: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`table[codes]`, without NumPy's eight-byte copy of every code."""
    out = np.empty(codes.shape + table.shape[1:], table.dtype)
    for rows in blocks(len(codes), codes[:1].size):
        out[rows] = table.take(codes[rows], axis=0)
    return out
