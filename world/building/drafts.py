"""New contents for a world's files, kept in memory until all of them can be put in place."""

import codecs
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from toolrooms.engine.failures import SetupError
from toolrooms.engine.storage.disk import put_in_place, sync
from toolrooms.engine.text import encoding_of
from toolrooms.world.loading.yaml_file import read_bytes

# Python's own utf-16 and utf-32 would write this machine's byte order, and not the file's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


class Drafts:
    def __init__(self) -> None:
        self._found: dict[Path, bytes] = {}
        self._drafted: dict[Path, bytes] = {}

    def read(self, path: Path) -> bytes:
        """The draft, or else the file as it was when first read. Raises OSError."""
        path = path.resolve()
        if path not in self._found:
            self._found[path] = read_bytes(path)
        return self._drafted.get(path, self._found[path])

    def rewrite(self, path: Path, change: Callable[[str], str], errors: str = "strict") -> None:
        """Draft a file in the encoding that it has. Raises UnicodeError if that cannot hold it."""
        data = self.read(path)
        mark = next(filter(data.startswith, _MARKS), b"")
        encoding = _MARKS.get(mark) or encoding_of(data)
        text = data.removeprefix(mark).decode(encoding)
        self._drafted[path.resolve()] = mark + change(text).encode(encoding, errors)

    def commit(self) -> list[Path]:
        """Replace the files that differ, and name them. Raises SetupError, with none changed."""
        new = {path: data for path, data in self._drafted.items() if data != self._found[path]}
        replaced = []
        try:
            for path, data in new.items():
                _write_beside(path, data)
            for path, data in self._found.items():
                if read_bytes(path) != data:
                    raise SetupError(f"{path} was changed meanwhile. Save again.")
            for path in new:
                _beside(path).replace(path)
                replaced.append(path)
            for path in new:
                sync(path.parent)
        except OSError as error:
            for one in replaced:
                _write_beside(one, self._found[one])
                put_in_place(_beside(one), one)
            raise SetupError(f"Cannot write {path}: {error.strerror}.") from None
        finally:
            for path in new:
                with suppress(OSError):
                    _beside(path).unlink()
        return replaced


def _beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.part")


def _write_beside(path: Path, data: bytes) -> None:
    path.open("r+b").close()  # A rename would pass over a file that is read-only.
    draft, about = _beside(path), path.stat()
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600, exist_ok=False)
    draft.write_bytes(data)
    with suppress(OSError):  # Only root may give a file away.
        os.chown(draft, about.st_uid, about.st_gid)
    shutil.copymode(path, draft)
    sync(draft)
