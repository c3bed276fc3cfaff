"""The durable store: msgpack records in LMDB, committed in groups by one writer thread.

A key is a table name and text parts, joined by NUL. A value is a CRC-32 and then msgpack.
"""

import asyncio
import errno
import hashlib
import queue
import secrets
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from itertools import takewhile
from operator import gt
from pathlib import Path
from typing import Any, TypeVar

import lmdb
import msgpack

from toolrooms.engine.failures import Failure, SetupError
from toolrooms.engine.observability.logs import log
from toolrooms.engine.observability.readiness import Check
from toolrooms.engine.storage.disk import claim

FORMAT = 1
DATA_FILE = "data.mdb"
ID_KEY = ("meta", "id")
"""A random id that stays with a store through moves, backups and restores."""
FIRST_MAP_BYTES = 16 * 2**20
_LONGEST_PART = 150  # Three such parts and a table name fit LMDB's 511 bytes.

T = TypeVar("T")
Key = tuple[str, ...]
_Job = tuple[Callable[["Transaction"], Any], "Future[Any]"]


class StoreError(Failure):
    """The store could not be read or written. Nothing in it was changed."""


class Damaged(StoreError):
    def __init__(self, key: Key) -> None:
        super().__init__(
            f"The record {'/'.join(key)} in the store is damaged. It was left as it is; "
            "restore the data folder from a backup."
        )


def _encode(key: Key) -> bytes:
    """A part that is long or holds a NUL is replaced by its hash."""
    whole = "\0".join(key).encode(errors="surrogatepass")
    if len(whole) <= _LONGEST_PART and whole.count(0) < len(key):
        return whole
    parts = (part.encode(errors="surrogatepass") for part in key)
    return b"\0".join(
        hashlib.sha256(part).hexdigest().encode()
        if len(part) > _LONGEST_PART or 0 in part
        else part
        for part in parts
    )


def _decode(raw: bytes) -> Key:
    return tuple(raw.decode(errors="replace").split("\0"))


def _unpack(key: Key, raw: bytes) -> Any:
    try:
        if zlib.crc32(raw[4:]).to_bytes(4) == raw[:4]:
            return msgpack.unpackb(raw[4:], timestamp=3, strict_map_key=False)
    except (ValueError, TypeError):
        pass
    raise Damaged(key)


def with_checksum(packed: bytes) -> bytes:
    """A value in msgpack, as it is stored."""
    return zlib.crc32(packed).to_bytes(4) + packed


def read_raw(key: bytes, value: bytes) -> tuple[Key, Any]:
    """Decode a record from `Transaction.raw_items`. Raises Damaged."""
    return _decode(key), _unpack(_decode(key), value)


class KeyList:
    """Keys in order. Each is decoded only when it is used, so a long list is cheap to count."""

    def __init__(self, encoded: list[bytes]) -> None:
        self._encoded = encoded

    def __len__(self) -> int:
        return len(self._encoded)

    def __getitem__(self, index: int) -> Key:
        return _decode(self._encoded[index])

    def __iter__(self) -> Iterator[Key]:
        return map(_decode, self._encoded)

    def count_with(self, part: str) -> int:
        """How often this is one of a key's parts, other than its first or last."""
        return b"\n".join(self._encoded).count(b"\0" + _encode((part,)) + b"\0")


class Transaction:
    def __init__(self, txn: lmdb.Transaction) -> None:
        self._txn = txn

    @cached_property
    def _packer(self) -> Any:
        return msgpack.Packer(datetime=True)

    def get(self, key: Key, default: Any = None) -> Any:
        raw = self._txn.get(_encode(key))
        return default if raw is None else _unpack(key, bytes(raw))

    def keys(self, prefix: Key) -> Iterator[Key]:
        """The keys under a prefix, in order. Do not write while iterating."""
        return map(_decode, self._encoded_keys(prefix))

    def key_list(self, prefix: Key, last: Key | None = None) -> KeyList:
        """The keys under a prefix; with `last`, only as far as those under that longer prefix."""
        return KeyList(list(self._encoded_keys(prefix, last)))

    def _encoded_keys(self, prefix: Key, last: Key | None = None) -> Iterator[bytes]:
        cursor = self._txn.cursor()
        if not cursor.set_range(_encode(prefix) + b"\0" if prefix else b""):
            return iter(())
        keys = map(bytes, cursor.iternext(values=False))
        # Parts are joined by NUL, so this sorts just after every key under the prefix.
        end = _encode(last or prefix) + b"\1"
        return takewhile(partial(gt, end), keys) if prefix else keys

    def items(self, prefix: Key) -> Iterator[tuple[Key, Any]]:
        return ((key, self.get(key)) for key in self.keys(prefix))

    def put(self, key: Key, value: Any) -> None:
        self._txn.put(_encode(key), with_checksum(self._packer.pack(value)))

    def delete(self, key: Key) -> None:
        self._txn.delete(_encode(key))

    def clear(self, prefix: Key) -> None:
        """Delete every key under a prefix."""
        for raw in list(self._encoded_keys(prefix)):
            self._txn.delete(raw)

    def trim(self, prefix: Key, keep: int) -> None:
        """Delete all but the last `keep` keys under a prefix."""
        for raw in list(self._encoded_keys(prefix))[:-keep]:
            self._txn.delete(raw)

    def raw_items(self) -> Iterator[tuple[bytes, bytes]]:
        """Every record as it is stored, for copying."""
        return ((bytes(key), bytes(value)) for key, value in self._txn.cursor())

    def put_raw(self, records: Iterable[tuple[bytes, bytes]]) -> None:
        for key, value in records:
            self._txn.put(key, value)


def require_store(folder: Path) -> None:
    if not (folder / DATA_FILE).is_file():
        raise SetupError(f"There is no world in {folder}. Name its data folder with --data.")


@contextmanager
def snapshot(folder: Path) -> Iterator[Transaction]:
    """The store at one instant, for a process other than the one that may be writing to it."""
    try:
        with lmdb.open(str(folder), readonly=True, create=False, mode=0o700) as env:
            _check_length(env, folder)
            while True:
                try:
                    txn = env.begin()
                    break
                except lmdb.MapResizedError:
                    env.set_mapsize(0)  # Adopts the size that the writer grew it to.
            with txn:
                yield Transaction(txn)
    except lmdb.Error as error:
        raise StoreError(f"The store cannot be read: {error}") from None


def _check_length(env: lmdb.Environment, folder: Path) -> None:
    # Reading a page beyond the end of a cut file would kill the process with SIGBUS.
    needed = env.info()["last_pgno"] * env.stat()["psize"]
    if (folder / DATA_FILE).stat().st_size < needed:
        raise StoreError(f"{DATA_FILE} is cut short. Restore it from a backup.")


class Store:
    """Reads are immediate. A write resolves once it is synced to disk."""

    def __init__(self, folder: Path, *, create: bool = True) -> None:
        if not create:
            require_store(folder)
        self.folder = folder
        self._resizing = threading.RLock()  # Growing the map invalidates open readers.
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._closed = False
        self.fault = ""
        """Why the last write failed, if it did."""
        with ExitStack() as held:
            held.enter_context(claim(folder))
            try:
                self._env = lmdb.open(str(folder), map_size=FIRST_MAP_BYTES, mode=0o700)
                held.callback(self._env.close)
                self._check()
            except (lmdb.Error, StoreError) as error:
                raise SetupError(
                    f"The store in {folder} is damaged or cannot be opened: {error}"
                ) from None
            self._held = held.pop_all()
        self._writer = threading.Thread(target=self._write_forever, name="store", daemon=True)
        self._writer.start()

    def _check(self) -> None:
        _check_length(self._env, self.folder)
        found = self.get(("meta", "format"))
        if found is None and not self._env.stat()["entries"]:
            with self._env.begin(write=True) as txn:
                Transaction(txn).put(("meta", "format"), FORMAT)
        elif not isinstance(found, int):
            raise StoreError("it has no format version, so it is not a Toolrooms store.")
        elif found > FORMAT:
            raise SetupError(
                f"The store in {self.folder} has format {found}, which is newer than this "
                f"release reads ({FORMAT}). Upgrade Toolrooms. Nothing was changed."
            )
        if self.get(ID_KEY) is None:
            with self._env.begin(write=True) as txn:
                Transaction(txn).put(ID_KEY, secrets.token_hex(16))

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        """A snapshot. Never hold one across an await."""
        try:
            with self._resizing, self._env.begin() as txn:
                yield Transaction(txn)
        except lmdb.Error as error:
            raise StoreError(f"The store cannot be read: {error}") from None

    def get(self, key: Key, default: Any = None) -> Any:
        with self.reading() as txn:
            return txn.get(key, default)

    def items(self, prefix: Key) -> list[tuple[Key, Any]]:
        with self.reading() as txn:
            return list(txn.items(prefix))

    def submit(self, change: Callable[[Transaction], T]) -> "Future[T]":
        """Queue a change. It runs atomically on the writer thread, and may be retried."""
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()
        if self._closed:
            future.set_exception(StoreError("The server is stopping; nothing was saved."))
        else:
            self._jobs.put((change, future))
        return future

    async def write(self, change: Callable[[Transaction], T]) -> T:
        return await asyncio.wrap_future(self.submit(change))

    async def put(self, key: Key, value: Any) -> None:
        await self.write(lambda txn: txn.put(key, value))

    async def delete(self, key: Key) -> None:
        await self.write(lambda txn: txn.delete(key))

    async def try_again(self) -> None:
        """Make a write that changes nothing, to bring `fault` up to date."""
        with suppress(StoreError):
            await self.write(lambda txn: txn.put(("meta", "format"), txn.get(("meta", "format"))))

    def checks(self) -> Iterator[Check]:
        if self.fault:
            fix = "Free some space, or check the disk. No restart is needed."
            yield Check(name="store", state="degraded", detail=self.fault, fix=fix)

    def close(self) -> None:
        """Finish the queued writes, then unlock the folder."""
        if not self._closed:
            self._closed = True
            self._jobs.put(None)
            self._writer.join()
            self._held.close()

    def _write_forever(self) -> None:
        while True:
            waiting = [self._jobs.get()]
            while not self._jobs.empty() and len(waiting) < 1000:
                waiting.append(self._jobs.get())
            jobs = [job for job in waiting if job]
            for (_, future), outcome in zip(jobs, self._commit(jobs), strict=True):
                if isinstance(outcome, Exception):
                    future.set_exception(outcome)
                else:
                    future.set_result(outcome)
            if None in waiting:
                return

    def _commit(self, jobs: list[_Job]) -> list[Any]:
        try:
            while True:
                try:
                    with self._env.begin(write=True) as txn:
                        outcomes = [self._apply(change, txn) for change, _ in jobs]
                        number = txn.id()
                    # Something was written.
                    if self.fault and self._env.info()["last_txnid"] == number:
                        self.fault = ""
                        log.info("the store can be written again")
                    return outcomes
                except lmdb.MapFullError:
                    self._env.reader_check()  # A killed backup would pin old pages for ever.
                    with self._resizing:
                        self._env.set_mapsize(self._env.info()["map_size"] * 2)
        except lmdb.Error as error:
            # LMDB reports a write that stopped short as EIO.
            full = getattr(error, "code", 0) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)
            cause = "the disk is full or failing" if full else "the store cannot be written"
            if not self.fault:
                log.error("nothing can be saved", cause=cause, error=str(error))
            self.fault = cause
            return [StoreError(f"Nothing was saved: {cause} ({error}).") for _ in jobs]

    def _apply(self, change: Callable[[Transaction], Any], group: lmdb.Transaction) -> Any:
        try:
            with self._env.begin(write=True, parent=group) as txn:
                return change(Transaction(txn))
        except lmdb.Error:
            raise
        except Exception as error:  # It fails alone: the rest of the group still commits.
            return error
