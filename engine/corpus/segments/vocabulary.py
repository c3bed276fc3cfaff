"""Texts to the ids of their terms, which an inverter then sorts."""

from array import array
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from toolrooms.engine.corpus.documents import hashed
from toolrooms.engine.corpus.segments.arrays import Array, spans
from toolrooms.engine.tokens import Tokeniser

MAX_ENTRIES = 500_000
BESIDE = 2**31
"""Marks a term that shares the position of the word before it, and adds nothing to the length."""
_KEY_BYTES = 16
_KEY_MASKS = (255 * np.tri(_KEY_BYTES + 1, _KEY_BYTES, -1, np.uint8)).view(np.uint64)
"""Row n keeps the first n bytes of a key."""
_SLOT_BITS = 18


def pair_term(term: str) -> str:
    """It stands beside a joined term, to tell a phrase that the term spans two positions."""
    return f"{term}-"


class Vocabulary(dict[bytes, bytes]):
    """Each chunk of text as the ids of its terms, at 4 bytes each. A stop word's id is 0.

    Nearly every chunk is short and has one term. Those are also in a direct-mapped cache, in
    which NumPy looks up a whole batch several times faster than Python looks up each.
    """

    def __init__(self, language: str) -> None:
        self._tokeniser = Tokeniser(language)
        self.clear()

    def clear(self) -> None:
        super().clear()
        self.terms, self.hashes = {"": 0}, array("q", [0])
        self._cached_keys = np.zeros((2**_SLOT_BITS, 2), np.uint64)
        self._cached_ids = np.zeros(2**_SLOT_BITS, "<u4")

    @property
    def fullness(self) -> float:
        """At 1, it takes as much memory as it may."""
        return (len(self) + len(self.terms)) / MAX_ENTRIES

    def ids_of(self, texts: Sequence[bytes]) -> tuple[Array, Array]:
        """The ids in some texts from `blank_separated`, and how many each text has."""
        data = b" ".join([b"", *texts, b" " * _KEY_BYTES])
        blank = np.frombuffer(data, np.uint8) == ord(" ")
        edges = np.flatnonzero(blank[1:] != blank[:-1]) + 1
        starts, ends = edges[::2], edges[1::2]
        keys, slots = _keys(data, starts, ends)
        differences = self._cached_keys.take(slots, axis=0) ^ keys
        missed = np.flatnonzero((differences[:, 0] | differences[:, 1]) != 0)

        bounds = zip(starts[missed].tolist(), ends[missed].tolist(), strict=True)
        found = [self[data[start:end]] for start, end in bounds]
        counts = np.fromiter(map(len, found), np.intp, len(found)) // 4
        sizes = np.ones(len(starts), np.intp)
        sizes[missed] = counts
        firsts = np.zeros(len(starts) + 1, np.intp)
        np.cumsum(sizes, out=firsts[1:])
        ids = self._cached_ids.take(slots).repeat(sizes)
        ids[spans(firsts[missed], counts)] = np.frombuffer(b"".join(found), "<u4")

        # A key that is full may be cut short, so none is cached.
        new = missed[(counts == 1) & (ends[missed] - starts[missed] < _KEY_BYTES)]
        new = new[np.unique(slots[new], return_index=True)[1]]
        self._cached_keys[slots[new]], self._cached_ids[slots[new]] = keys[new], ids[firsts[new]]
        offsets = list(accumulate((len(text) + 1 for text in texts), initial=0))
        return ids, np.diff(firsts[starts.searchsorted(offsets)])

    def packed(self, term: str, mark: int = 0) -> bytes:
        if (number := self.terms.setdefault(term, len(self.terms))) == len(self.hashes):
            self.hashes.append(hashed(term))
        return (number | mark).to_bytes(4, "little")

    def __missing__(self, chunk: bytes) -> bytes:
        if (bare := chunk.rstrip(b".,")) != chunk:
            return self._kept(chunk, self[bare])
        packed = []
        for term, _, joined in self._tokeniser.chunk_tokens(chunk):
            if not joined:
                packed.append(self.packed(term))
            elif term:
                packed += self.packed(term, BESIDE), self.packed(pair_term(term), BESIDE)
        return self._kept(chunk, b"".join(packed))

    def _kept(self, chunk: bytes, ids: bytes) -> bytes:
        if len(chunk) < 64:  # A longer one, such as a sentence in Chinese, will not come again.
            self[chunk] = ids
        return ids


def _keys(data: bytes, starts: Array, ends: Array) -> tuple[Array, Array]:
    """Each chunk's first bytes as two integers, padded with zeros, and its slot in the cache."""
    windows: Array = np.ndarray(len(data) - _KEY_BYTES + 1, f"V{_KEY_BYTES}", data, strides=(1,))
    keys = windows[starts].view(np.uint64).reshape(-1, 2)
    keys &= _KEY_MASKS.take(ends - starts, axis=0, mode="clip")
    mixed = keys[:, 0] * np.uint64(0x9E3779B97F4A7C15) + keys[:, 1] * np.uint64(0xBF58476D1CE4E5B9)
    return keys, (mixed >> np.uint64(64 - _SLOT_BITS)).view(np.int64)
