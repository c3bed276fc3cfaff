"""A piece's bytes and lines, however its file was compressed, encoded or ended."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from toolrooms.engine.corpus.inputs.reading import Reading, whole
from toolrooms.engine.text import encoding_of, saved_lines
from toolrooms.engine.zstd import zstd

MAX_LINE_CHARS = 16_000_000
HEAD_BYTES = 2**16
_COMPRESSIONS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip,
    b"BZh": bz2,
    b"\xfd7zX": lzma,
    b"(\xb5/\xfd": zstd,
}


class BadFile(Exception):
    """The rest of a file cannot be read."""


class BadLine(BadFile):
    """A BadFile whose message already names the line."""


class _Bytes(io.RawIOBase):
    """Up to `size` bytes of a stream, with any fault of a decompressor as BadFile."""

    def __init__(self, stream: Any, size: int = sys.maxsize) -> None:
        self._stream, self._left = stream, size

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._stream.read1(min(len(buffer), self._left))
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            raise BadFile(str(error)) from None
        buffer[: len(data)] = data
        self._left -= len(data)
        return len(data)


def compression(head: bytes) -> Any:
    """The module that unpacks a file which begins so, if any."""
    return next((module for mark, module in _COMPRESSIONS.items() if head.startswith(mark)), None)


def unpacked(member: IO[bytes]) -> io.RawIOBase:
    """The bytes of a file that is inside another."""
    module = compression(member.read(4))
    member.seek(0)
    return _Bytes(module.open(member) if module else member)


@contextmanager
def opened(reading: Reading) -> Iterator[io.RawIOBase]:
    piece = reading.piece
    with piece.path.open("rb") as file:
        module = compression(file.read(4))
        file.seek(piece.start)
        reading.file = file
        raw = _Bytes(module.open(file)) if module else _Bytes(file, piece.end - piece.start)
        try:
            yield raw
        finally:
            reading.file = None


def head_of(reading: Reading) -> bytes:
    """A file's first bytes, unpacked. Damage is ignored here; the reader will report it."""
    head = b""
    with opened(reading) as stream, suppress(BadFile):
        while len(head) < HEAD_BYTES and (more := stream.read(HEAD_BYTES - len(head))):
            head += more
    return head


def lines(reading: Reading) -> Iterator[tuple[int, str | None]]:
    """Each line with its number; None for one that is over the limit."""
    piece = reading.piece
    encoding = reading.options.encoding or encoding_of(
        head_of(Reading(whole(piece.path, piece.name), reading.options))
    )
    with opened(reading) as stream:
        buffered = io.BufferedReader(stream, HEAD_BYTES)
        parts = saved_lines(buffered, encoding, MAX_LINE_CHARS + 1, piece.first_line)
        try:
            for number, line in enumerate(parts, piece.first_line):
                if len(line) > MAX_LINE_CHARS:
                    while line and not line.endswith("\n"):
                        line = next(parts, "")
                    yield number, None
                    continue
                # Joined files have a BOM at each seam, and DOS tools end a file with Ctrl-Z.
                yield number, line.lstrip("\ufeff").rstrip("\x1a")
        except UnicodeError as error:
            raise BadLine(str(error)) from None


def whole_lines(reading: Reading) -> Iterator[str]:
    """As `lines`, but without numbers, and an overlong line raises BadLine."""
    for number, line in lines(reading):
        if line is None:
            raise BadLine(f"line {number} is over {MAX_LINE_CHARS:,} characters")
        yield line
