"""A worker's download of one file, which goes on from where an earlier one broke off."""

import asyncio
import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from io import BufferedRandom
from pathlib import Path
from typing import Any

from toolrooms.engine.corpus.remote.files import (
    UNENCODED,
    FileClient,
    RemoteFile,
    length_of,
    may_pass,
    version_of,
)
from toolrooms.engine.failures import Failure, Outage, Refused, Rejected, SetupError, Unreachable
from toolrooms.engine.storage.disk import try_lock
from toolrooms.engine.web.response import Response

MAX_DOWNLOADS = 8
"""The most downloads at once, among all workers. Common Crawl refuses more than ten."""
HEADWAY_BYTES = 2**16
"""A try that brings this much is not counted among the retries."""
_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")


def download(file: RemoteFile, target: Path, locks: Path, http_settings: Mapping[str, Any]) -> None:
    """Download a file to `target`, or raise SetupError. All workers share the `locks` folder."""
    if target.exists():
        return
    partial = partial_path(target)

    async def fetch() -> None:
        async with FileClient.open(http_settings) as client:
            # Not in append mode: a worker that was given up for lost may be writing the same bytes.
            with open(os.open(partial, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as saved:
                await _Transfer(file, saved, client).finish()

    try:
        with _download_slot(locks):
            asyncio.run(fetch())
    except Failure as failure:
        advice = "Run the same command again to resume."
        if isinstance(failure, Refused) and file.name.startswith("hf:"):
            advice = "For a gated data set, accept its terms on its page and set HF_TOKEN."
        raise SetupError(f"Cannot fetch {file.name}: {failure.message}\n{advice}") from None
    partial.replace(target)


def partial_path(target: Path) -> Path:
    return target.with_suffix(".partial")


@contextmanager
def _download_slot(locks: Path) -> Iterator[None]:
    while True:
        for number in range(MAX_DOWNLOADS):
            with (locks / f"download-{number}.lock").open("a") as lock:
                if try_lock(lock):
                    yield
                    return
        time.sleep(0.5)


class _Transfer:
    def __init__(self, file: RemoteFile, saved: BufferedRandom, client: FileClient) -> None:
        self._file, self._saved, self._client = file, saved, client
        self._size = file.size
        self._most = saved.seek(0, os.SEEK_END)
        """The largest size that the partial file has reached."""
        self._validator = ""
        """The ETag or Last-Modified of the content that this run has begun to save."""

    async def finish(self) -> None:
        while not await self._client.retrying(self._attempt):
            pass

    async def _attempt(self) -> bool:
        """Whether the file is whole. False if it broke off after making headway."""
        try:
            await self._fetch_rest()
        except Failure as failure:
            had, self._most = self._most, max(self._most, self._saved.tell())
            if may_pass(failure) and self._most - had >= HEADWAY_BYTES:
                return False
            raise
        return True

    async def _fetch_rest(self) -> None:
        if not (self._file.version or self._validator):
            self._discard()
        have = self._saved.tell()
        if have != self._size:
            headers = {**UNENCODED, **self._file.headers}
            if have:
                headers["Range"] = f"bytes={have}-"
            if have and self._validator:
                headers["If-Range"] = self._validator
            response = await self._client.http.download(
                self._file.service, self._file.url, self._begin, headers=headers
            )
            if response.status == 416:
                self._discard()
                raise Outage("it refused to go on from where it broke off")
            if failure := self._client.failure(response):
                raise failure
        self._check()

    def _begin(self, response: Response) -> Callable[[bytes], object]:
        size = length_of(response)
        if response.status == 206:
            part = _RANGE.match(response.headers.get("content-range", ""))
            if not part or int(part[1]) != self._saved.tell():
                self._discard()
                raise Outage("it sent another part than was asked for")
            size = int(part[2])
        else:
            self._discard()
        if self._file.size is not None and size not in (None, self._file.size):
            self._discard()
            raise Rejected(f"it has {size:,} bytes now, but was listed with {self._file.size:,}")
        self._size, self._validator = self._file.size or size, version_of(response)
        return self._write

    def _write(self, chunk: bytes) -> None:
        if self._size is not None and self._saved.tell() + len(chunk) > self._size:
            self._discard()
            raise Rejected(f"it is longer than the {self._size:,} bytes that were listed")
        try:
            self._saved.write(chunk)
        # The HTTP client would report a disk's OSError as a broken connection.
        except OSError as error:
            raise SetupError(
                f"Cannot save {self._file.name}: {error.strerror}.\n"
                "Run the same command again to resume."
            ) from None

    def _check(self) -> None:
        if self._size is not None and (have := self._saved.tell()) < self._size:
            raise Unreachable(f"it ended after {have:,} of {self._size:,} bytes")
        if self._file.sha256:
            self._saved.seek(0)
            if hashlib.file_digest(self._saved, "sha256").hexdigest() != self._file.sha256:
                self._discard()
                raise Outage("its content does not match its checksum")

    def _discard(self) -> None:
        self._saved.seek(0)
        self._saved.truncate()
