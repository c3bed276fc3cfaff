"""Backing a store up to one file, and restoring it.

Format 1 is gzip around MAGIC and then msgpack: a header, a [key, value] pair for each record as it
is stored, and the number of records. It does not depend on LMDB's pages or the machine's.
"""

import gzip
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgpack

from toolrooms.engine.bounds import iso
from toolrooms.engine.failures import SetupError
from toolrooms.engine.storage.disk import claim, put_in_place
from toolrooms.engine.storage.store import (
    DATA_FILE,
    FORMAT,
    ID_KEY,
    Damaged,
    Key,
    Store,
    StoreError,
    Transaction,
    read_raw,
    require_store,
    snapshot,
    with_checksum,
)

BACKUP_FORMAT = 1
MAGIC = b"toolrooms backup\n"
BATCH_BYTES = 8 * 2**20
# The server itself treats a damaged record of these tables as absent.
_DISPENSABLE = (b"cache\0", b"journal\0")
_RANDOMLY_KEYED = ("board", "journal", "token")
# A URL's query may hold an API key, so cached pages with one are left out of backups.
_PAGE_WITH_QUERY = re.compile(rb'\{.*?"url":"[^"?#]*[?#]', re.DOTALL)

Record = tuple[bytes, bytes]
Edit = Callable[[Key, Any], Any]
"""Maps a record to the value to back up, or to None to leave the record out."""


class Summary(NamedTuple):
    records: int
    taken: str
    skipped: int = 0
    """Damaged cache and trace records that were left out."""
    replaced: Path | None = None
    """Where a restore moved the previous store."""


def back_up(folder: Path, file: Path, edit: Edit | None = None) -> Summary:
    """Write the file whole or not at all. It may replace only a backup of the same store."""
    try:
        require_store(folder)
        if file.exists() and not _replaceable(file):
            raise SetupError(f"{file} exists and is not a backup. Choose another name.")
        with TemporaryDirectory(prefix=".backup-", dir=file.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.touch(mode=0o600)
            with snapshot(folder) as txn, gzip.GzipFile(draft, "wb", compresslevel=3) as out:
                if file.exists() and file.stat().st_size and not _is_backup_of(file, txn):
                    raise SetupError(
                        f"{file} is a backup of another world than the one in {folder}, so it was "
                        "left alone. Choose another name, or another folder with --data."
                    )
                summary = _write(txn, out, edit)
            put_in_place(draft, file)
    except StoreError as error:
        raise SetupError(f"No backup was made of {folder}. {error}") from None
    except OSError as error:
        raise SetupError(f"Cannot back up {folder} to {file}: {error.strerror}.") from None
    return summary


def restore(file: Path, folder: Path, *, overwrite: bool) -> Summary:
    """Verify, build the store aside, and only then swap it in. The old one is kept beside it."""
    summary, target = verify(file), folder / DATA_FILE
    try:
        with claim(folder):
            if target.exists() and not overwrite:
                raise SetupError(
                    f"{folder} already holds a world. Add --force to replace it, "
                    "or choose another folder with --data."
                )
            with TemporaryDirectory(prefix=".restore-", dir=folder) as scratch:
                with closing(Store(Path(scratch))) as store:
                    for batch in _batches(_Reading(file).records()):
                        store.submit(partial(Transaction.put_raw, records=batch)).result()
                if target.exists():
                    summary = summary._replace(replaced=_keep_aside(target))
                (folder / "lock.mdb").unlink(missing_ok=True)
                put_in_place(Path(scratch, DATA_FILE), target)
    except StoreError as error:
        raise SetupError(f"Cannot restore into {folder}. {error}") from None
    except OSError as error:
        raise SetupError(f"Cannot restore into {folder}: {error.strerror}.") from None
    return summary


def _keep_aside(store: Path) -> Path:
    """Keep the old store under an unused name, so that a second restore does not overwrite it."""
    suffixes = (".replaced" if n == 1 else f".replaced-{n}" for n in count(1))
    paths = (store.with_name(store.name + suffix) for suffix in suffixes)
    kept = next(path for path in paths if not path.exists())
    try:
        os.link(store, kept)  # A link, so that a crash never leaves the folder without a store.
    except OSError:
        store.rename(kept)
    return kept


def verify(file: Path) -> Summary:
    """Read the whole backup, checking each record. Raises SetupError."""
    reading = _Reading(file)
    return Summary(sum(1 for _ in reading.records()), reading.taken)


def _write(txn: Transaction, out: gzip.GzipFile, edit: Edit | None) -> Summary:
    taken, store_format = iso(datetime.now(UTC)), txn.get(("meta", "format"))
    if not isinstance(store_format, int):
        raise StoreError("It has no format version, so it is not a Toolrooms store.")
    out.write(MAGIC)
    header = {"format": BACKUP_FORMAT, "store": store_format, "taken": taken, "id": txn.get(ID_KEY)}
    out.write(msgpack.packb(header))
    written = skipped = 0
    for record in txn.raw_items():
        try:
            key, value = read_raw(*record)
        except Damaged:
            if not record[0].startswith(_DISPENSABLE):
                raise
            skipped += 1
            continue
        if edit and (edited := edit(key, value)) is not value:
            if edited is None:
                continue
            record = (record[0], with_checksum(msgpack.packb(edited)))
        if not (key[0] == "cache" and _PAGE_WITH_QUERY.match(value[1])):
            out.write(msgpack.packb(record))
            written += 1
    out.write(msgpack.packb(written))
    return Summary(written, taken, skipped)


class _Reading:
    def __init__(self, file: Path) -> None:
        self._file, self.taken = file, ""
        self.store_id: str | None = None

    def records(self) -> Iterator[Record]:
        try:
            with gzip.open(self._file) as source:
                if not _has_magic(source):
                    raise SetupError(f"{self._file} is not a Toolrooms backup.")
                yield from self._checked(msgpack.Unpacker(source))
        except (
            gzip.BadGzipFile,
            zlib.error,
            msgpack.UnpackException,
            Damaged,
            EOFError,
            LookupError,
            TypeError,
            ValueError,
        ):
            raise SetupError(
                f"The backup {self._file} is damaged or cut short. Nothing was changed."
            ) from None
        except OSError as error:
            raise SetupError(f"Cannot read {self._file}: {error.strerror}.") from None

    def _checked(self, entries: msgpack.Unpacker) -> Iterator[Record]:
        header = entries.unpack()
        if header["format"] > BACKUP_FORMAT or header["store"] > FORMAT:
            raise SetupError(
                f"The backup {self._file} is from a newer release. Upgrade Toolrooms. "
                "Nothing was changed."
            )
        self.taken, self.store_id, read = str(header["taken"]), header.get("id"), 0
        while not isinstance(entry := entries.unpack(), int):
            key, value = map(bytes, entry)
            read_raw(key, value)
            read += 1
            yield key, value
        # Reading to the end is what makes gzip compare its checksum.
        if entry != read or entries.read_bytes(1):
            raise EOFError


def _has_magic(source: gzip.GzipFile) -> bool:
    with suppress(gzip.BadGzipFile):
        return source.read(len(MAGIC)) == MAGIC
    return False


def _replaceable(file: Path) -> bool:
    if not file.is_file():
        return False
    with suppress(EOFError, zlib.error), gzip.open(file) as source:
        return not file.stat().st_size or _has_magic(source)
    return False


def _is_backup_of(file: Path, txn: Transaction) -> bool:
    """Whether the file is a backup of this store, judged by the store's id.

    Release 0.1 wrote no id, so its backups are judged by whether they share a password hash or a
    random key.
    """
    reading, own_id, distinctive = _Reading(file), txn.get(ID_KEY), False
    for record in reading.records():
        if reading.store_id and own_id:
            return bool(reading.store_id == own_id)
        key, value = read_raw(*record)
        if key[0] == "entity" and value.get("password"):
            shared = txn.get(key, {}).get("password") == value["password"]  # The hash is salted.
        elif key[0] in _RANDOMLY_KEYED:
            shared = txn.get(key) is not None
        else:
            continue
        if shared:
            return True
        distinctive = True
    return not distinctive


def _batches(records: Iterator[Record]) -> Iterator[list[Record]]:
    batch, size = [], 0
    for record in records:
        batch.append(record)
        size += len(record[0]) + len(record[1])
        if size > BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch
