"""Digests of a corpus's content, which do not depend on how it is cut into segments."""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np

from toolrooms.engine.corpus.segments.arrays import Array, mixed
from toolrooms.engine.corpus.segments.catalog import VectorSet
from toolrooms.engine.corpus.segments.segment import UNDATED
from toolrooms.engine.corpus.vectors.vector_file import VectorFile


def row_hashes(dates: Array, checksums: Array, known: Array) -> Array:
    """A hash for each version. Those of undated ones include their order, as it breaks ties."""
    undated = np.flatnonzero(known & (dates == UNDATED))
    rows = mixed(dates ^ checksums)
    rows[undated] = mixed(np.arange(len(undated)), checksums[undated])
    return rows


def documents_digest(rows: Array, known: Array) -> str:
    return sha256(_unordered(rows[known])).hexdigest()


def visible_digest(
    rows: Array, known: Array, language: str, sets: Sequence[tuple[VectorSet, Sequence[VectorFile]]]
) -> str:
    digest = sha256(language.encode() + _unordered(rows[known]))
    for vectors, files in sorted(sets, key=lambda pair: pair[0].label):
        hashes = [mixed(rows[f.numbers], f["checksums"])[known[f.numbers]] for f in files]
        if sum(map(len, hashes)):
            shape = (vectors.label, vectors.source_dims, vectors.max_chars, vectors.query_prefix)
            digest.update(ascii(shape).encode() + _unordered(np.concatenate(hashes)))
    return digest.hexdigest()


def _unordered(hashes: Array) -> bytes:
    """Combine hashes so that their order does not matter."""
    totals = [len(hashes), hashes.sum(), np.bitwise_xor.reduce(hashes)]
    return np.array(totals, "<u8").tobytes()
