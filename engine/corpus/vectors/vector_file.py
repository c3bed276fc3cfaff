"""A file of vectors of one set, which never changes.

It has the `numbers` of their versions in order, the `matrix`, each row's length in `sizes`, its
hash in `checksums`, and the signs of its values as bits: the first 64 in `signs0`, and so on.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from zlib import crc32

import numpy as np

from toolrooms.engine.corpus.segments.arrays import Array, ArrayFile, array_file, matching

ROWS_AT_ONCE = 4096
Rows = tuple[Array, Array]
"""Numbers of versions, and their vectors as stored."""


class VectorFile(ArrayFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.numbers, self.matrix = self["numbers"], self["matrix"]
        self.signs = [self[f"signs{word}"] for word in range(-(-self.matrix.shape[1] // 64))]


def sign_words(matrix: Array) -> Array:
    """For each row, which values are above 0, as words of 64 bits."""
    bits = np.packbits(matrix > 0, axis=1, bitorder="little")
    return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view("<u8")


def write_vectors(path: Path, blocks: Iterable[Rows]) -> None:
    """Give at least one block, with the numbers in order."""
    with array_file(path) as out:
        for numbers, matrix in blocks:
            sizes = np.linalg.norm(matrix.astype(np.float32), axis=1)
            out.append("numbers", numbers.astype(np.uint32))
            out.append("matrix", matrix)
            out.append("sizes", np.maximum(sizes, np.float32(1e-12)))
            out.append("checksums", np.array([crc32(row.tobytes()) for row in matrix], np.uint32))
            for word, bits in enumerate(sign_words(matrix).T):
                out.append(f"signs{word}", bits)


def merged_rows(files: Sequence[VectorFile]) -> Iterator[Rows]:
    numbers = np.sort(np.concatenate([file.numbers for file in files]))
    return copied_rows(files, numbers, numbers)


def copied_rows(files: Sequence[VectorFile], sources: Array, numbers: Array) -> Iterator[Rows]:
    """The vectors of the versions `sources`, under new numbers."""
    for at in range(0, len(numbers), ROWS_AT_ONCE):
        some = sources[at : at + ROWS_AT_ONCE].astype(np.uint32)
        matrix = np.empty((len(some), files[0].matrix.shape[1]), files[0].matrix.dtype)
        for file in files:
            found, rows = matching(some, file.numbers)
            matrix[found] = file.matrix[rows]
        yield numbers[at : at + ROWS_AT_ONCE], matrix
