"""Texts to postings, a run of documents at a time."""

from itertools import chain
from urllib.parse import urlsplit

import numpy as np

from toolrooms.engine.corpus.documents import hashed
from toolrooms.engine.corpus.segments.arrays import Array, ArrayWriter, mixed, sums
from toolrooms.engine.corpus.segments.postings import PostingsWriter, TermBlock
from toolrooms.engine.tokens import Tokeniser, chunks

MAX_SPELLINGS = 500_000
SKETCH_BYTES = 32
_BESIDE = 2**31
"""Marks a term that shares the position of the word before it, and adds nothing to the length."""


def site_term(site: str) -> str:
    """The term of every version whose address is at a host, or at any of its subdomains."""
    return f"site:{site.lower().strip('.').removeprefix('www.')}"


def pair_term(term: str) -> str:
    """It stands beside a joined term, to tell a phrase that the term spans two positions."""
    return f"{term}-"


class _Spellings(dict[bytes, bytes]):
    """Each chunk of text as the ids of its terms, at 4 bytes each. A stop word's id is 0."""

    def __init__(self, language: str) -> None:
        self._tokeniser, self.terms = Tokeniser(language), {"": 0}

    def __missing__(self, chunk: bytes) -> bytes:
        packed = []
        for term, _, joined in self._tokeniser.chunk_tokens(chunk):
            if not joined:
                packed.append(self.packed(term))
            elif term:
                packed += self.packed(term, _BESIDE), self.packed(pair_term(term), _BESIDE)
        ids = b"".join(packed)
        if len(chunk) < 64:  # A longer one, such as a sentence in Chinese, will not come again.
            self[chunk] = ids
        return ids

    def packed(self, term: str, mark: int = 0) -> bytes:
        return (self.terms.setdefault(term, len(self.terms)) | mark).to_bytes(4, "little")


class Inverter:
    def __init__(self, language: str) -> None:
        self._language, self._spellings = language, _Spellings(language)
        self._texts: list[bytes] = []
        self.words = 0

    @property
    def crowded(self) -> bool:
        return len(self._spellings) + len(self._spellings.terms) > MAX_SPELLINGS

    def add(self, text: str, url: str) -> None:
        sites = [self._spellings.packed(site_term(site), _BESIDE) for site in _sites(url)]
        # A stop word comes first, so that every document has a position for its sites.
        words = map(self._spellings.__getitem__, chunks(text))
        self._texts.append(packed := b"".join(chain([bytes(4)], sites, words)))
        self.words += len(packed) // 4 + 50  # An empty document takes memory too.

    def end_run(self, out: ArrayWriter) -> None:
        """Write the postings, lengths, widths and sketches of the texts since the last call."""
        ids = np.frombuffer(b"".join(self._texts), "<u4")
        sizes = np.array([len(text) // 4 for text in self._texts], np.int64)
        spelled = list(self._spellings.terms)
        self._texts, self.words = [], 0
        if self.crowded:
            self._spellings = _Spellings(self._language)

        own = ids < _BESIDE
        ids = ids & (_BESIDE - 1)
        owners = np.repeat(np.arange(len(sizes), dtype="<u4"), sizes)
        positions = np.cumsum(own, dtype="<u4")
        positions -= np.repeat(positions[np.cumsum(sizes) - sizes], sizes)
        last = positions[np.cumsum(sizes) - 1]
        widths = (1 + sum(last >= 2**bits for bits in (8, 16, 24))) * np.ones(1, np.uint8)

        used = np.flatnonzero(np.bincount(ids, minlength=1)[1:]) + 1
        keys = np.zeros(len(spelled), np.int64)
        keys[used] = [hashed(spelled[n]) for n in used.tolist()]
        used = used[np.argsort(keys[used])]
        counted = own & (ids > 0)
        lengths = sums(counted, sizes)
        out.append("lengths", lengths.astype(np.uint32))
        out.append("widths", widths.astype(np.uint8))
        out.append("sketches", _sketches(keys.astype(np.uint32)[ids[counted]], lengths))

        # Sorting each word's term and place as one number is several times quicker than argsort.
        rank = np.zeros(len(spelled), "<u4")
        rank[used] = np.arange(len(used))
        pairs = np.empty((np.count_nonzero(ids), 2), "<u4")
        pairs[:, 0], pairs[:, 1] = np.flatnonzero(ids), rank[ids[ids > 0]]
        pairs.view("<u8").sort(axis=0)
        terms, owners, positions = pairs[:, 1], owners[pairs[:, 0]], positions[pairs[:, 0]]

        changed = np.ones(len(terms), bool)
        changed[1:] = (terms[1:] != terms[:-1]) | (owners[1:] != owners[:-1])
        starts = np.flatnonzero(changed)
        numbers, counts = owners[starts], np.diff(starts, append=len(terms))
        posted = np.bincount(terms[starts], minlength=len(used))
        spellings = [spelled[n].encode() for n in used.tolist()]
        fitting = np.array([0, 0x1, 0x101, 0x10101, 0x1010101], "<u4")[widths]
        PostingsWriter(out, 0, len(sizes)).add(
            TermBlock(
                keys[used],
                np.array(list(map(len, spellings)), np.int64),
                posted,
                sums(counts * widths[numbers], posted),
                np.frombuffer(b"".join(spellings), np.uint8),
                numbers,
                counts,
                positions.view(np.uint8).compress(fitting[owners].view(bool)),
            )
        )


def _sites(url: str) -> list[str]:
    """An address's host, and each domain above it."""
    try:
        host = url and urlsplit(url if "//" in url else f"//{url}").hostname
    except ValueError:
        return []
    labels = (host or "").strip(".").removeprefix("www.").split(".")[-8:]
    return [".".join(labels[n:]) for n in range(len(labels))] if host else []


def _sketches(words: Array, lengths: Array) -> Array:
    """MinHash of each text's runs of three terms, with each minimum cut down to a byte."""
    ends = np.cumsum(lengths)[lengths > 0]
    following = np.append(words[1:], np.uint32(0))[: len(words)]
    following[ends - 1] = 0
    shingles = words + following * np.uint32(0x9E3779B1)
    following = np.append(following[1:], np.uint32(0))[: len(words)]
    following[ends - 1] = 0
    shingles += following * np.uint32(0x85EBCA6B)
    least = np.zeros((len(ends), SKETCH_BYTES), np.uint32)
    starts, permuted = ends - lengths[lengths > 0], np.empty_like(shingles)
    for n, factor in enumerate(mixed(np.arange(SKETCH_BYTES)).astype(np.uint32) | 1):
        least[:, n] = np.minimum.reduceat(np.multiply(shingles, factor, out=permuted), starts)
    sketches = np.zeros((len(lengths), SKETCH_BYTES), np.uint8)
    sketches[lengths > 0] = least % 251
    return sketches
