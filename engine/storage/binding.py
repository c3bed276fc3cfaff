"""The record of which world a store belongs to, so that no other world opens it by mistake.

A world is identified by its origin (a file, a shipped name or a program), so editing it never
changes its identity. Its outline is compared only when the origin is new, as after a rename.
"""

import os
from contextlib import closing, suppress
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from toolrooms.engine.failures import SetupError
from toolrooms.engine.storage.store import Store, StoreError, Transaction, snapshot

FORMAT = 1
_KEY = ("meta", "world")


class Origin(NamedTuple):
    """A world that is about to be opened. It has one of `shipped`, `file` and `program`."""

    name: str = ""
    outline: str = ""
    """A digest of its name and rooms."""
    shipped: str = ""
    file: Path | None = None
    program: str = ""
    """What identifies a world that was made in Python."""


class Binding(NamedTuple):
    """The record in a store. A world that is opened from a file and from Python has both."""

    name: str
    outline: str
    shipped: str = ""
    file: str = ""
    relative: str = ""
    """The file's path relative to the data folder, which survives moving the whole project."""
    program: str = ""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.shipped or self.file or 'made in Python'})"

    def names(self, origin: Origin, folder: Path) -> bool:
        """Whether the world comes from where it did before."""
        if origin.shipped:
            return origin.shipped == self.shipped
        if origin.file is None:
            return origin.program == self.program
        known = (Path(self.file), folder.resolve() / self.relative) if self.file else ()
        return any(path.resolve() == origin.file.resolve() for path in known)

    def resembles(self, origin: Origin, folder: Path) -> bool:
        """Whether this is the same world, moved. A copy whose original still exists is not."""
        if origin.outline != self.outline:
            return False
        original_remains = self.shipped or (self.file and (folder / self.relative).exists())
        return bool(origin.program) or not original_remains


def binding_in(folder: Path) -> Binding | None:
    """The folder's binding. None if the store is unreadable: opening it will report why."""
    with suppress(StoreError), snapshot(folder) as txn:
        return _read(txn)
    return None


async def bind(store: Store, origin: Origin) -> None:
    """Bind the store to this world. Raises SetupError if it belongs to another."""
    folder = store.folder
    with store.reading() as txn:
        old = _read(txn)
    if old and not (old.names(origin, folder) or old.resembles(origin, folder)):
        raise SetupError(_refusal(old, folder))
    new = (old or Binding("", ""))._replace(name=origin.name, outline=origin.outline)
    if origin.file:
        relative = os.path.relpath(origin.file.resolve(), folder.resolve())
        new = new._replace(file=os.path.abspath(origin.file), relative=relative)
    elif origin.shipped:
        new = new._replace(shipped=origin.shipped)
    else:
        new = new._replace(program=origin.program)
    if new != old:
        # As bytes, since a path need not be valid UTF-8.
        fields = {name: os.fsencode(value) for name, value in new._asdict().items()}
        await store.put(_KEY, {"format": FORMAT, **fields})


def unbind(folder: Path) -> Binding | None:
    """Clear the binding, so that any world may open the store. Returns the old binding."""
    with closing(Store(folder, create=False)) as store:
        with store.reading() as txn:
            old = _read(txn)
        store.submit(lambda txn: txn.delete(_KEY)).result()
    return old


def _read(txn: Transaction) -> Binding | None:
    if (record := txn.get(_KEY)) is None:
        return None
    if record.pop("format") > FORMAT:
        raise StoreError("A newer release has recorded its world. Upgrade Toolrooms.")
    return Binding(**{name: os.fsdecode(value) for name, value in record.items()})


def _refusal(binding: Binding, folder: Path) -> str:
    source = binding.shipped or binding.file
    opening = f"To open that world, add: --world {quote(source)}\n" if source else ""
    return (
        f"The store in {folder} belongs to another world: {binding.label}. Nothing was changed.\n"
        f"{opening}To start this one afresh, name another folder with --data, or none.\n"
        f"If they are the same world, first run: toolrooms unbind --data {quote(str(folder))}"
    )
