"""The individuals' cells in a block of a VCF's lines, and what they say of the reads."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from popdask.data.reads import scores_of
from popdask.data.text.cells import distinct_spans

_SURE_QUALITY, _SURE_PROBABILITY = 10, 0.9
"""An imputed call has no reads, and is kept if its GQ or its GP reaches these."""


class Fields:
    def __init__(self, lines: list[str], formats: list[str]) -> None:
        """`lines` hold the individuals' columns alone, and `formats` each line's FORMAT."""
        self._data = "\t".join(["", *lines, ""]).encode()
        chars = np.frombuffer(self._data, np.uint8)
        self._cuts = np.flatnonzero((chars == ord("\t")) | (chars == ord(":")))
        tabs = np.flatnonzero(chars[self._cuts] == ord("\t"))
        self._first = tabs[:-1].reshape(len(lines), -1)
        self._count = np.diff(tabs).reshape(self._first.shape)
        kinds, self._kind = np.unique(formats, return_inverse=True)
        self._formats = [kind.split(":") for kind in kinds.tolist()]

    def has(self, key: str) -> bool:
        return any(key in keys for keys in self._formats)

    def words(self, key: str, cells: Any = ...) -> tuple[list[str], np.ndarray]:
        """A field's distinct values, '' where it is absent, and each cell's index into them."""
        places = np.array([keys.index(key) if key in keys else 10**6 for keys in self._formats])
        place = np.broadcast_to(places[self._kind, None], self._first.shape)[cells]
        present = place < self._count[cells]
        cut = self._first[cells] + place * present
        starts = self._cuts[cut] + 1
        sizes = (self._cuts[cut + 1] - starts) * present
        words, index = distinct_spans(self._data, starts.ravel(), sizes.ravel())
        return words, index.reshape(starts.shape)

    def _values(self, key: str, reduce: Callable[[list[float]], float], cells: Any) -> np.ndarray:
        """NaN where the field is absent."""
        if not self.has(key):
            return np.full(self._first[cells].shape, np.nan)
        words, index = self.words(key, cells)
        return np.array([reduce(found) if (found := _numbers(w)) else np.nan for w in words])[index]

    def _filled(self, values: np.ndarray, keys: tuple[str, str], reduce: Any) -> np.ndarray:
        for key in keys:
            if self.has(key) and (unknown := np.isnan(values)).any():
                cells = ... if unknown.all() else unknown
                values[cells] = self._values(key, reduce, cells)
        return values

    @cached_property
    def depth(self) -> np.ndarray:
        """(line, sample): the number of reads, or NaN."""
        return self._filled(np.full(self._first.shape, np.nan), ("DP", "AD"), sum)

    def unread(self) -> np.ndarray:
        """(line, sample) bool: no read supports the call, nor was it surely imputed."""
        depth = self._filled(self.depth.copy(), ("PL", "GL"), _spread)
        if (unread := depth == 0).any():
            sure = self._values("GQ", max, unread) >= _SURE_QUALITY
            unread[unread] = ~(sure | (self._values("GP", _share, unread) >= _SURE_PROBABILITY))
        return unread

    def scores(self) -> np.ndarray:
        """(line, sample, 3), as `reads.scores_of` gives them; 0 where there are not three."""
        key, scale = ("PL", -0.1) if self.has("PL") else ("GL", 1.0)
        words, index = self.words(key)
        logs = [found if len(found := _numbers(word)) == 3 else [0, 0, 0] for word in words]
        return scores_of(np.nan_to_num(np.array(logs) * scale, neginf=-99))[index]


def _numbers(word: str) -> list[float]:
    try:
        return list(map(float, word.split(",")))
    except ValueError:
        return []


def _spread(values: list[float]) -> float:
    return max(values) - min(values)


def _share(values: list[float]) -> float:
    """The likeliest genotype's probability. Old files give probabilities on Phred's scale."""
    return max(values) if max(values) <= 1 else 1 / sum(10 ** (-value / 10) for value in values)
