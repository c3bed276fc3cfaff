"""The vectors nearest to a query's: a scan of their sign bits, then exact cosines of the best.

Sign bits need no training, and every vector at the cut is taken. So what is found depends on the
shown versions alone, and not on later ones or on the files that hold them.
"""

from collections.abc import Sequence

import numpy as np

from toolrooms.engine.corpus.search.visibility import Mask
from toolrooms.engine.corpus.segments.arrays import Array, Numbers, matching
from toolrooms.engine.corpus.vectors.vector_file import ROWS_AT_ONCE, VectorFile, sign_words

CANDIDATES = 4000
ONE_IN = 80
"""Exact cosines are computed for CANDIDATES vectors, or one in ONE_IN if that is more.

Vectors of fewer than 384 dimensions get proportionally more candidates.
"""
_SCANNED_AT_ONCE = 2**15
_WEAK_SHARE = 0.4
_SAMPLE = 61
_HIDDEN = 2**16 - 1


def cosines(
    files: Sequence[VectorFile], query: Array, reach: int, shown: Mask | None, also: Numbers
) -> tuple[Numbers, Array]:
    """The nearest shown versions below `reach`, and those in `also`, with their cosines."""
    query = query / (np.linalg.norm(query) or 1)
    # The sign of a value near 0 says little, so only the query's larger values are compared.
    strong = np.abs(query) >= np.quantile(np.abs(query), _WEAK_SHARE)
    signs = sign_words(np.stack([query, strong]))
    distances = [_distances(file, signs, reach, shown) for file in files]
    embedded = sum(int(np.count_nonzero(each != _HIDDEN)) for each in distances)
    wanted = max(CANDIDATES, embedded // ONE_IN) * max(1, 384 // len(query))
    numbers, found = [np.zeros(0, np.uint32)], [np.zeros(0, np.float32)]
    for file, closest in zip(files, _closest(distances, wanted), strict=True):
        rows = np.sort(np.concatenate([closest, _rows_of(file, also)]))
        rows = rows[np.diff(rows, prepend=-1) > 0]
        for at in range(0, len(rows), ROWS_AT_ONCE // 8):
            some = rows[at : at + ROWS_AT_ONCE // 8]
            matrix = file.matrix.take(some, axis=0).astype(np.float32, copy=False)
            # BLAS rounds a row by where it stands in the matrix, and einsum does not.
            found.append(np.einsum("ij,j->i", matrix, query) / file["sizes"].take(some))
        numbers.append(file.numbers.take(rows))
    return np.concatenate(numbers), np.concatenate(found)


def _rows_of(file: VectorFile, numbers: Numbers) -> Array:
    """The rows of those that the file has. Most files have no gaps, and need no searching."""
    first, last = int(file.numbers[0]), int(file.numbers[-1])
    numbers = numbers[(numbers >= first) & (numbers <= last)]
    if last - first == len(file.numbers) - 1:
        return numbers.astype(np.intp) - first
    return matching(numbers, file.numbers)[1]


def _distances(file: VectorFile, signs: Array, reach: int, shown: Mask | None) -> Array:
    """In how many signs each row below `reach` differs from the query."""
    count = int(file.numbers.searchsorted(np.uint32(reach)))
    distances = np.zeros(count, np.uint16)
    for start in range(0, count, _SCANNED_AT_ONCE):
        end = min(start + _SCANNED_AT_ONCE, count)
        for column, word, compared in zip(file.signs, *signs, strict=True):
            differing = column[start:end] ^ word
            differing &= compared
            distances[start:end] += np.bitwise_count(differing)
    if shown is not None and count:
        first, last = int(file.numbers[0]), int(file.numbers[count - 1])
        gapless = last - first == count - 1
        marks = shown[first : last + 1] if gapless else shown.take(file.numbers[:count])
        distances |= np.multiply(~marks, _HIDDEN, dtype=np.uint16)
    return distances


def _closest(distances: Sequence[Array], wanted: int) -> list[Array]:
    """For each file, its rows that are among the `wanted` closest overall, ties included."""
    sample = np.concatenate([np.zeros(0, np.uint16), *(each[::_SAMPLE] for each in distances)])
    for limit in (_kth_least(sample, 8 + 2 * wanted // _SAMPLE), _HIDDEN - 1):
        rows = [np.flatnonzero(each <= limit) for each in distances]
        if sum(map(len, rows)) >= wanted:
            near = [each.take(its) for each, its in zip(distances, rows, strict=True)]
            cut = _kth_least(np.concatenate(near), wanted)
            return [its[each <= cut] for each, its in zip(near, rows, strict=True)]
    return rows


def _kth_least(distances: Array, k: int) -> int:
    found = int(np.partition(distances, k - 1)[k - 1]) if len(distances) >= k else _HIDDEN
    return min(found, _HIDDEN - 1)
