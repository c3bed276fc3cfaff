"""A segment's titles, addresses and texts, in blocks of MessagePack compressed with Zstandard."""

from collections.abc import Iterable, Iterator, Sequence

import msgpack
import numpy as np

from toolrooms.engine.corpus.segments.arrays import Array, ArrayFile, ArrayWriter
from toolrooms.engine.zstd import zstd

BLOCK_CHARS = 2**15
Stored = Sequence[str]
"""A title, an address and a text."""
_OPTIONS: dict[int, int] = {zstd.CompressionParameter.checksum_flag: 1}


def write_texts(out: ArrayWriter, texts: Iterable[Stored]) -> None:
    sizes, rows = [], []
    out.append("texts", b"")
    for block in _blocks(texts):
        out.append("texts", packed := zstd.compress(msgpack.packb(block), options=_OPTIONS))
        sizes.append(len(packed))
        rows.append(len(block))
    out.append_sizes("block_starts", np.array(sizes, np.int64))
    out.append_sizes("block_rows", np.array(rows, np.int64))


def read_block(file: ArrayFile, block: int) -> list[Stored]:
    start, end = file["block_starts"][block : block + 2]
    try:
        return list(msgpack.unpackb(zstd.decompress(file["texts"][start:end].data)))
    except zstd.ZstdError as error:
        raise ValueError(error) from None


def copy_texts(out: ArrayWriter, file: ArrayFile, kept: Array, keep_gaps: bool) -> None:
    """Copy the texts that `kept` marks. Only a block that loses a text is recompressed."""
    starts, rows = file["block_starts"], file["block_rows"]
    changed = np.unique(rows.searchsorted(np.flatnonzero(~kept), "right") - 1).tolist()
    done = 0
    for block in [*changed, len(rows) - 1]:
        out.append("texts", file["texts"][starts[done] : starts[block]])
        out.append_sizes("block_starts", np.diff(starts[done : block + 1]))
        out.append_sizes("block_rows", np.diff(rows[done : block + 1]))
        if block < len(rows) - 1:
            pairs = zip(read_block(file, block), kept[rows[block] : rows[block + 1]], strict=True)
            write_texts(
                out, (t if keep else ("", "", "") for t, keep in pairs if keep or keep_gaps)
            )
        done = block + 1


def _blocks(texts: Iterable[Stored]) -> Iterator[list[Stored]]:
    block: list[Stored] = []
    chars = 0
    for stored in texts:
        size = sum(map(len, stored)) + 100
        if block and chars + size > BLOCK_CHARS:
            yield block
            block, chars = [], 0
        block.append(stored)
        chars += size
    if block:
        yield block
