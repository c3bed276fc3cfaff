"""Texts to postings, a run of documents at a time."""

from array import array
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
        self.hashes = array("q", [0])

    def __missing__(self, chunk: bytes) -> bytes:
        if (bare := chunk.rstrip(b".,")) != chunk:
            return self._kept(chunk, self[bare])
        packed = []
        for term, _, joined in self._tokeniser.chunk_tokens(chunk):
            if not joined:
                packed.append(self.packed(term))
            elif term:
                packed += self.packed(term, _BESIDE), self.packed(pair_term(term), _BESIDE)
        return self._kept(chunk, b"".join(packed))

    def _kept(self, chunk: bytes, ids: bytes) -> bytes:
        if len(chunk) < 64:  # A longer one, such as a sentence in Chinese, will not come again.
            self[chunk] = ids
        return ids

    def packed(self, term: str, mark: int = 0) -> bytes:
        if (number := self.terms.setdefault(term, len(self.terms))) == len(self.hashes):
            self.hashes.append(hashed(term))
        return (number | mark).to_bytes(4, "little")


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
        words = b"".join(map(self._spellings.__getitem__, chunks(text)))
        self._texts.append(packed := b"".join([bytes(4), *sites, words]))
        self.words += len(packed) // 4 + 10  # An empty document takes memory too.

    def end_run(self, out: ArrayWriter) -> None:
        """Write the postings, lengths, widths and sketches of the texts since the last call."""
        ids = np.frombuffer(b"".join(self._texts), "<u4")
        sizes = np.array([len(text) // 4 for text in self._texts], np.int64)
        spelled, keys = list(self._spellings.terms), np.array(self._spellings.hashes)
        self._texts, self.words = [], 0
        if self.crowded:
            self._spellings = _Spellings(self._language)

        own = ids < _BESIDE
        ids = ids & (_BESIDE - 1)
        owners = np.repeat(np.arange(len(sizes), dtype="<u4"), sizes)
        positions = np.cumsum(own, dtype="<u4")
        firsts = np.cumsum(sizes) - sizes
        positions -= np.repeat(positions[firsts], sizes)
        last = positions[firsts + sizes - 1]
        widths = np.searchsorted([0, 2**8, 2**16, 2**24], last, "right")

        used = np.flatnonzero(np.bincount(ids, minlength=1)[1:]) + 1
        used = used[np.argsort(keys[used])]
        counted = own & (ids > 0)
        lengths = np.add.reduceat(counted, firsts, dtype=np.int64)
        out.append("lengths", lengths.astype(np.uint32))
        out.append("widths", widths.astype(np.uint8))
        out.append(
            "sketches", _sketches(keys.astype(np.uint32).take(ids.compress(counted)), lengths)
        )

        # Sorting each word's term and place as one number is several times quicker than argsort.
        rank = np.zeros(len(spelled), "<u4")
        rank[used] = np.arange(len(used))
        places = np.flatnonzero(ids > 0)
        pairs = np.empty((len(places), 2), "<u4")
        pairs[:, 0], pairs[:, 1] = places, rank.take(ids.take(places))
        pairs.view("<u8").sort(axis=0)
        places[:], terms = pairs[:, 0], pairs[:, 1]
        owners, positions = owners.take(places), positions.take(places)

        changed = np.ones(len(terms), bool)
        changed[1:] = (terms[1:] != terms[:-1]) | (owners[1:] != owners[:-1])
        starts = np.flatnonzero(changed)
        numbers, counts = owners[starts], np.diff(starts, append=len(terms))
        posted = np.diff(terms[starts].searchsorted(np.arange(len(used) + 1, dtype="<u4")))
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
                positions.view(np.uint8).compress(fitting.take(owners).view(bool)),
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
