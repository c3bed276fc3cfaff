"""A file of named arrays, which is written once and then mapped into memory.

The arrays are little-endian and start at multiples of 64 bytes. After them come their table in
JSON, its size in 8 bytes, and a mark.
"""

import json
import mmap
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from math import prod
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Numbers = NDArray[np.uint32]

_MARK = b"TROOMS03"
_ALIGNMENT = 64
_IN_MEMORY_BYTES = 2**22


class ArrayFile:
    """A memory-mapped file of arrays, which stays readable after the file is deleted.

    Raises ValueError if the file is incomplete.
    """

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if data[-8:] != _MARK:
            raise ValueError(f"{path.name} is cut short")
        table = json.loads(data[-16 - int.from_bytes(data[-16:-8], "little") : -16])
        self.path, self.size, self._data = path, len(data), data
        self.about: dict[str, Any] = table["about"]
        self._arrays: dict[str, Array] = {
            name: np.frombuffer(data, dtype, prod(shape), start).reshape(shape)
            for name, (dtype, shape, start) in table["arrays"].items()
        }

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def forget_pages(self) -> None:
        """Release the pages read so far, so that they stop counting as this process's memory."""
        self._data.madvise(mmap.MADV_DONTNEED)


class ArrayWriter:
    """Builds an ArrayFile. Each array grows in its own temporary file until `save`."""

    def __init__(self, folder: Path, spools: ExitStack) -> None:
        self._folder, self._spools = folder, spools
        self._arrays: dict[str, tuple[IO[bytes], str, list[int]]] = {}
        self._totals: dict[str, int] = {}

    def append(self, name: str, items: Array | bytes) -> None:
        """Add rows to an array. The first call for a name sets its type and row shape."""
        rows = np.frombuffer(items, np.uint8) if isinstance(items, bytes) else items
        if name not in self._arrays:
            spool = SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(self._folder))  # noqa: SIM115
            self._spools.enter_context(spool)
            self._arrays[name] = (spool, rows.dtype.newbyteorder("<").str, [0, *rows.shape[1:]])
        file, dtype, shape = self._arrays[name]
        file.write(np.ascontiguousarray(rows, dtype).reshape(-1).data)
        shape[0] += len(rows)

    def append_sizes(self, name: str, sizes: Array) -> None:
        """Store where pieces of these sizes start, and where the last one ends."""
        if name not in self._totals:
            self.append(name, np.zeros(1, np.int64))
        total = self._totals.get(name, 0)
        self.append(name, total + np.cumsum(sizes, dtype=np.int64))
        self._totals[name] = total + int(sizes.sum())

    def save(self, file: IO[bytes], about: dict[str, Any]) -> None:
        arrays = {}
        for name, (spool, dtype, shape) in self._arrays.items():
            file.write(bytes(-file.tell() % _ALIGNMENT))
            arrays[name] = (dtype, shape, file.tell())
            spool.seek(0)
            shutil.copyfileobj(spool, file, 2**20)
            spool.close()
        table = json.dumps({"about": about, "arrays": arrays}).encode()
        file.write(table + len(table).to_bytes(8, "little") + _MARK)


@contextmanager
def array_file(path: Path, **about: Any) -> Iterator[ArrayWriter]:
    with ExitStack() as spools:
        yield (writer := ArrayWriter(path.parent, spools))
        with path.open("wb") as file:
            writer.save(file, about)


def spans(starts: Array, sizes: Array) -> NDArray[np.intp]:
    """The indexes of several stretches of an array, one stretch after another."""
    sizes = sizes.astype(np.intp, copy=False)
    indexes: NDArray[np.intp] = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
    indexes += np.arange(len(indexes))
    return indexes


def sums(items: Array, sizes: Array) -> Array:
    """The total of each stretch of an array that is cut into these sizes."""
    totals, filled = np.zeros(len(sizes), np.int64), sizes > 0
    totals[filled] = np.add.reduceat(items, (np.cumsum(sizes) - sizes)[filled], dtype=np.int64)
    return totals


def matching(few: Array, many: Array) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The indexes in `few` and in `many` of the items that both have. `many` is sorted."""
    places = many.searchsorted(few)
    found = np.flatnonzero(many.take(places, mode="clip") == few) if len(many) else places[:0]
    return found, places.take(found)


def mixed(*columns: Array) -> NDArray[np.uint64]:
    """A hash of each row of some columns of integers, by the steps of SplitMix64."""
    state = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        state += column.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            state ^= state >> np.uint64(shift)
            state *= np.uint64(factor)
    return state
