"""Texts to postings, a run of documents at a time."""

from itertools import pairwise
from urllib.parse import urlsplit

import numpy as np

from toolrooms.engine.corpus.segments.arrays import Array, ArrayWriter, mixed, sums
from toolrooms.engine.corpus.segments.postings import PostingsWriter, TermBlock
from toolrooms.engine.corpus.segments.vocabulary import BESIDE, Vocabulary
from toolrooms.engine.tokens import blank_separated

SKETCH_BYTES = 32
BATCH_BYTES = 2**18
"""Of text that is turned into ids at once. Its arrays fit the processor's cache."""
_BYTES_A_WORD = 6


def site_term(site: str) -> str:
    """The term of every version whose address is at a host, or at any of its subdomains."""
    return f"site:{site.lower().strip('.').removeprefix('www.')}"


class Inverter:
    def __init__(self, vocabulary: Vocabulary) -> None:
        if vocabulary.fullness > 2 / 3:  # It would soon cut a run short.
            vocabulary.clear()
        self._vocabulary = vocabulary
        self._batch: list[tuple[str, bytes]] = []
        self._batch_bytes = self._words = 0
        self._texts: list[bytes] = []

    def is_full(self, words: int) -> bool:
        """Whether the run has about so many words, or too many different ones."""
        so_far = self._words + self._batch_bytes // _BYTES_A_WORD
        return so_far > words or self._vocabulary.fullness > 1

    def add(self, text: str, url: str) -> None:
        self._batch.append((url, separated := blank_separated(text)))
        self._batch_bytes += len(separated)
        self._words += 10  # An empty document takes memory too.
        if self._batch_bytes > BATCH_BYTES:
            self._end_batch()

    def _end_batch(self) -> None:
        ids, sizes = self._vocabulary.ids_of([text for _, text in self._batch])
        words, bounds = ids.tobytes(), pairwise([0, *(4 * sizes.cumsum()).tolist()])
        for (url, _), (start, end) in zip(self._batch, bounds, strict=True):
            # A stop word comes first, so that every document has a position for its sites.
            sites = self._site_ids(url) if url else b""
            self._texts.append(bytes(4) + sites + words[start:end])
        self._batch, self._batch_bytes = [], 0
        self._words += len(ids)

    def _site_ids(self, url: str) -> bytes:
        return b"".join(self._vocabulary.packed(site_term(site), BESIDE) for site in _sites(url))

    def end_run(self, out: ArrayWriter) -> None:
        """Write the postings, lengths, widths and sketches of the texts since the last call."""
        self._end_batch()
        ids = np.frombuffer(b"".join(self._texts), "<u4")
        sizes = np.array([len(text) // 4 for text in self._texts], np.int64)
        spelled, keys = list(self._vocabulary.terms), np.array(self._vocabulary.hashes)
        self._texts, self._words = [], 0
        if self._vocabulary.fullness > 1:
            self._vocabulary.clear()

        own = ids < BESIDE
        ids = ids & (BESIDE - 1)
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
