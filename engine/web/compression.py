"""Decompressing an HTTP body, with a limit on the output's size."""

import zlib
from io import BytesIO

from toolrooms.engine.failures import UnreadableContent

CODINGS = ("gzip", "x-gzip", "deflate", "br", "zstd")
_MAGIC = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}


def coding_of(data: bytes) -> str | None:
    """Detect gzip or zstd by its magic bytes. Brotli has none."""
    return next((coding for mark, coding in _MAGIC.items() if data.startswith(mark)), None)


def decompress(data: bytes, coding: str, limit: int) -> tuple[bytes, bool]:
    """At most `limit` bytes of the content, and whether there was more."""
    body, whole = {"br": _brotli, "zstd": _zstd}.get(coding, _zlib)(data, limit + 1)
    return body[:limit], len(body) > limit or not whole


def _corrupt() -> UnreadableContent:
    return UnreadableContent("its compressed body is corrupt")


def _zlib(data: bytes, most: int) -> tuple[bytes, bool]:
    for wbits in (47, -15):  # With a gzip or zlib header, then bare.
        try:
            inflater = zlib.decompressobj(wbits)
            return inflater.decompress(data, most), inflater.eof
        except zlib.error:
            continue
    raise _corrupt()


def _brotli(data: bytes, most: int) -> tuple[bytes, bool]:
    import brotli

    try:
        decoder = brotli.Decompressor()
        return decoder.process(data, output_buffer_limit=most), decoder.is_finished()
    except brotli.error:
        raise _corrupt() from None


def _zstd(data: bytes, most: int) -> tuple[bytes, bool]:
    from toolrooms.engine.zstd import zstd

    body = bytearray()
    try:
        with zstd.open(BytesIO(data)) as frames:
            while len(body) < most and (part := frames.read1(most - len(body))):
                body += part
    except EOFError:
        return bytes(body), False
    except zstd.ZstdError:
        raise _corrupt() from None
    return bytes(body), True
