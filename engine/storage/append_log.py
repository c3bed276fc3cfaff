"""An append-only JSON Lines file. Each line has a format version; a torn last line is dropped."""

import asyncio
import json
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toolrooms.engine.failures import SetupError
from toolrooms.engine.storage.disk import sync, try_lock

Record = dict[str, Any]


def read_log(path: Path, version: int) -> Iterator[tuple[int, Record]]:
    """Each whole record, with its offset. Raises SetupError."""
    offset = 0
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                record = json.loads(line)
                newer = record["format"] > version
            except (ValueError, KeyError, TypeError):
                if not line.endswith(b"\n"):
                    return
                raise SetupError(f"{path} is damaged at line {number}.") from None
            if newer:
                raise SetupError(f"{path} has format {record['format']}: upgrade Toolrooms.")
            yield offset, record
            offset += len(line)


def read_at(path: Path, offset: int) -> Record:
    with path.open("rb") as file:
        file.seek(offset)
        record: Record = json.loads(file.readline())
    return record


def log_line(record: Record, version: int) -> str:
    return json.dumps({"format": version} | record, allow_nan=False) + "\n"


class AppendLog:
    """An open log. A file lock keeps a second process from writing to it."""

    def __init__(self, path: Path, version: int) -> None:
        self.path, self._version, self._writing = path, version, threading.Lock()
        self._file = path.open("a+b", buffering=0)
        if not try_lock(self._file):
            self._file.close()
            raise SetupError(f"Another process is writing {path}.")
        self._mend()
        sync(path.parent)

    async def append(self, *records: Record) -> None:
        """Append and sync the records. On OSError, none of them is kept."""
        data = "".join(log_line(record, self._version) for record in records).encode()
        await asyncio.shield(asyncio.to_thread(self._write, data))

    def close(self) -> None:
        with self._writing:
            self._file.close()

    def _write(self, data: bytes) -> None:
        with self._writing:
            end = self._file.seek(0, os.SEEK_END)
            try:
                while data:
                    data = data[self._file.write(data) :]
                os.fsync(self._file.fileno())
            except OSError:
                self._file.truncate(end)
                raise

    def _mend(self) -> None:
        start, last = 0, b"\n"
        with self.path.open("rb") as file:
            for last in file:
                start = file.tell() - len(last)
        if not last.endswith(b"\n"):
            try:
                json.loads(last)
            except ValueError:
                self._file.truncate(start)
            else:
                self._file.write(b"\n")
