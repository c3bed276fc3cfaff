"""Locking files and folders, and writing files atomically and durably."""

import fcntl
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from toolrooms.engine.failures import SetupError


class FolderInUse(SetupError):
    """Another process has claimed the data folder."""


def try_lock(file: IO[Any]) -> bool:
    """Lock a file until it is closed. Returns False at once if someone else has a lock on it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def claim(folder: Path) -> IO[str]:
    """Create the folder, private to its owner, and lock it until the returned file is closed."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        about = folder.stat()
        shared = about.st_uid != os.geteuid() or about.st_mode & stat.S_ISVTX  # Such as /tmp.
        if about.st_mode & 0o077 and not shared:
            with suppress(OSError):  # Some mounted file systems have no modes.
                folder.chmod(0o700)
        (folder / "server.lock").touch(mode=0o600)
        lock = (folder / "server.lock").open("r+")
    except OSError as error:
        raise SetupError(f"Cannot use {folder} as the data folder: {error.strerror}.") from None
    if not try_lock(lock):
        lock.close()
        raise FolderInUse(
            f"The data folder {folder} is in use by another Toolrooms process. "
            "Stop that one, or choose another folder with --data."
        )
    return lock


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def put_in_place(draft: Path, target: Path) -> None:
    """Sync the draft and rename it over the target, so that no reader sees a partial file."""
    sync(draft)
    draft.replace(target)
    sync(target.parent)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces the target if the block succeeds.

    The temporary name is fixed, so only one writer may replace a given target at a time.
    """
    draft = target.with_name(f".{target.stem}.part")
    draft.unlink(missing_ok=True)
    try:
        yield draft
        put_in_place(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, parts: Iterable[str]) -> None:
    """Replace a text file atomically."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(parts)
