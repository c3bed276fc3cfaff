"""The folder of corpora. Each use checks whether the file has changed, so a new build is seen."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from toolrooms.engine.access import Mountable, is_allowed
from toolrooms.engine.corpus import builtin
from toolrooms.engine.corpus.builtin import GAZETTE, MANUAL
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.segments.catalog import Facts, Manifest
from toolrooms.engine.corpus.segments.files import FORMAT, NAME, corpus_path, holding, read_manifest
from toolrooms.engine.failures import NotFound, SetupError, Unreadable
from toolrooms.engine.scope import current
from toolrooms.engine.settings import Settings
from toolrooms.engine.text import shorten

if TYPE_CHECKING:
    from toolrooms.engine.corpus.segments.index import Index

MAX_OPEN = 8


class _OpenIndexes:
    """A cache of the most recently used indexes. One is reopened if its file changes."""

    def __init__(self, report: Reporter) -> None:
        self._open: dict[Path, tuple[tuple[int, ...], Index]] = {}
        self._lock, self._report = threading.Lock(), report
        self._opening: dict[Path, threading.Lock] = {}

    def get(self, path: Path) -> "Index":
        from toolrooms.engine.corpus.segments.migration import open_index

        # One lock for each file, so that migrating one corpus does not block the others.
        with self._opening.setdefault(path, threading.Lock()):
            known, state = self._open.get(path), _state(path)
            if not (known and known[0] == state):
                known = state, open_index(path, self._report)
            with self._lock:
                self._open.pop(path, None)
                self._open[path] = known
                if len(self._open) > MAX_OPEN:
                    del self._open[next(iter(self._open))]
            return known[1]

    def ready(self, path: Path) -> "Index | None":
        """The file's index, if it is already open and unchanged. This never blocks."""
        known = self._open.get(path)
        return known[1] if known and known[0] == _state(path) else None

    def clear(self) -> None:
        self._open.clear()


def _state(path: Path) -> tuple[int, ...]:
    try:
        stat = path.stat()
    except OSError as error:
        raise Unreadable(f"{path.name} cannot be read: {error.strerror}") from None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


@lru_cache
def _facts(path: Path, state: tuple[int, ...]) -> Facts:
    return read_manifest(path)[0].facts


class CorpusDirectory:
    """Finds and opens corpora by name. Methods block unless they say otherwise."""

    def __init__(self, settings: Settings, report: Reporter | None = None) -> None:
        report = report or Reporter(warn=logging.getLogger(__name__).warning)
        self.folder = settings.corpus_dir.expanduser()
        # Reading the manual should leave no folder behind in the working directory.
        self._create = "corpus_dir" in settings.model_fields_set
        self._restricted = {name.casefold() for name in settings.corpus_mounted_only}
        self._open, self._indexing = _OpenIndexes(report), threading.Lock()
        self._unsaved: dict[str, Index] = {}

    def names(self) -> list[str]:
        """The names of the corpora that the current caller is allowed to use."""
        found = {path.stem for path in self.folder.glob("*.db") if NAME.fullmatch(path.stem)}
        return sorted(n for n in {*found, *builtin.SOURCES} if is_allowed(Mountable.corpus(n)))

    def is_built_in(self, name: str) -> bool:
        """Whether a name means a built-in corpus. A user's own `gazette` replaces ours."""
        return name == MANUAL or (name == GAZETTE and not os.path.isfile(self.path(name)))

    def is_restricted(self, name: str) -> bool:
        """Whether the operator has limited a corpus to the rooms that mount it."""
        every = "*" in self._restricted and not self.is_built_in(name)
        return every or name.casefold() in self._restricted

    def is_dated(self, name: str) -> bool:
        """Whether a corpus has dates. Safe on the event loop: it reads at most one row."""
        return name == GAZETTE if self.is_built_in(name) else bool(self.facts(name).span)

    def facts(self, name: str) -> Facts:
        if self.is_built_in(name):
            return self.open(name).facts
        path = self.path(name)
        return _facts(path, _state(path))

    def describe(self, name: str) -> tuple[Manifest, int, int]:
        """Its manifest, format and bytes. An older format is not migrated for this."""
        if not self.is_built_in(name):
            manifest, found = read_manifest(path := self.path(name))
            if found < FORMAT:
                return manifest, found, path.stat().st_size
        index = self.open(name)
        return index.manifest, FORMAT, index.size

    def path(self, name: str) -> Path:
        """Where a corpus is, or NotFound."""
        path = corpus_path(self.folder, name)
        if name not in builtin.SOURCES and not os.path.isfile(path):
            scope = current()
            # List no others under a time lock: a corpus's name may tell of later events.
            if scope.locked:
                raise NotFound(f"There is no corpus {name}.")
            shown = (n for n in self.names() if not (scope.entity and self.is_restricted(n)))
            raise NotFound(f"There is no corpus {name}. Corpora: {shorten(', '.join(shown), 400)}.")
        return path

    def already_open(self, name: str) -> "Index | None":
        """A corpus's index if it is open already, or else None. Safe on the event loop."""
        return None if self.is_built_in(name) else self._open.ready(self.path(name))

    def open(self, name: str) -> "Index":
        path = self.path(name)
        if not self.is_built_in(name):
            return self._open.get(path)
        with self._indexing:
            if name == MANUAL and (self._create or self.folder.is_dir()):
                # The folder is read-only, or another process is writing the manual.
                with suppress(SetupError):
                    return self._saved_manual(path)
            index = self._unsaved.get(name)
            if not (index and builtin.is_current(name, index.facts)):
                index = self._unsaved[name] = _unsaved_index(name)
            return index

    @contextmanager
    def hold(self, name: str) -> Iterator["Index"]:
        """Open a corpus, and keep writers from deleting its files so that workers can read it."""
        with ExitStack() as held:
            while True:
                index = self.open(name)
                try:
                    held.enter_context(holding(index.path, index.manifest))
                    break
                except FileNotFoundError:
                    if self.open(name) is index:  # It has no files, and only this process has it.
                        break
            yield index

    def writable(self, name: str) -> Path:
        """The path of a corpus to change, once it is migrated and (if the manual) saved."""
        if name == GAZETTE and self.is_built_in(name):
            copy = f"toolrooms corpus build {name} {builtin.files(name)[0]}"
            raise SetupError(f"The built-in {name} cannot be changed. Make a copy first: {copy}")
        self._create = True
        if self.open(name).path != self.path(name):
            raise SetupError(f"Cannot write {self.path(name)}.")
        return self.path(name)

    def close(self) -> None:
        self._open.clear()
        self._unsaved.clear()

    def _saved_manual(self, path: Path) -> "Index":
        with suppress(Unreadable):
            if builtin.is_current(MANUAL, (index := self._open.get(path)).facts):
                return index
        builtin.write(MANUAL, path)
        return self._open.get(path)


def _unsaved_index(name: str) -> "Index":
    """Index a built-in corpus in a temporary folder, which is deleted once it is open."""
    from toolrooms.engine.corpus.segments.index import Index

    try:
        with TemporaryDirectory(prefix="toolrooms-corpora-") as folder:
            builtin.write(name, path := corpus_path(Path(folder), name))
            return Index.latest(path)
    except (SetupError, OSError) as error:
        raise Unreadable(f"the {name} could not be indexed: {error}") from None
