"""`Corpus`: what the `toolrooms corpus` commands do, for Python."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from datetime import datetime
from pathlib import Path
from typing import Any

from toolrooms.engine.bounds import as_of, show
from toolrooms.engine.corpus.builtin import MANUAL
from toolrooms.engine.corpus.corpora import Corpora, require_dates
from toolrooms.engine.corpus.directory import CorpusDirectory
from toolrooms.engine.corpus.documents import Document, show_date
from toolrooms.engine.corpus.inputs.options import InputOptions
from toolrooms.engine.corpus.inputs.pipeline import BuildRequest, Ingested, ingest
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.search.results import Results, SearchRequest
from toolrooms.engine.corpus.segments.catalog import VectorSet
from toolrooms.engine.corpus.segments.files import corpus_path
from toolrooms.engine.corpus.vectors.writing import Shape, embed, import_vectors
from toolrooms.engine.failures import NotFound, SetupError, Unreadable
from toolrooms.engine.scope import within
from toolrooms.engine.settings import Settings, load_settings
from toolrooms.engine.storage.folders import is_named
from toolrooms.engine.storage.store import DATA_FILE, Store, require_store
from toolrooms.engine.text import one_line, shorten
from toolrooms.engine.tools import Tools
from toolrooms.gateways.operator import orders
from toolrooms.gateways.operator.door import send_order
from toolrooms.world.loading.origin import data_folder


class Corpus:
    """A corpus by its name in the corpus folder. `report` is told of progress and bad input."""

    def __init__(
        self, name: str, settings: Settings | None = None, report: Reporter | None = None
    ) -> None:
        self.name, self._report = name, report or Reporter()
        self._settings = (settings or load_settings()).model_copy(update={"corpus_workers": 0})

    @classmethod
    def listed(cls, settings: Settings | None = None) -> Iterator[dict[str, Any]]:
        """What each corpus says of itself, or the `error` that keeps it from opening."""
        with closing(CorpusDirectory(settings or load_settings())) as directory:
            for name in directory.names():
                try:
                    index = directory.open(name)
                except (Unreadable, NotFound) as failure:
                    yield {"name": name, "error": failure.message}
                    continue
                keys = ("documents", "versions", "undated", "source", "built", "span")
                facts = {key: getattr(index.facts, key) for key in keys}
                for key, moment in (("first", index.facts.first), ("last", index.facts.last)):
                    facts[key] = show_date(moment) if moment else None
                facts |= {"format": index.format, "digest": index.facts.digest or None}
                vectors = [stored.label for stored in index.vector_sets]
                yield {"name": name, **facts, "bytes": index.size, "vectors": vectors}

    @property
    def path(self) -> Path:
        return corpus_path(self._settings.corpus_dir.expanduser(), self.name)

    def build(
        self,
        inputs: Sequence[Path],
        options: InputOptions | None = None,
        *,
        source: str = "",
        replace: bool = False,
        workers: int | None = None,
        scheduler: str = "",
    ) -> Ingested:
        if self.name.lower() == MANUAL:
            raise SetupError(f"The name {MANUAL} belongs to the built-in corpus. Choose another.")
        label = one_line(source or shorten(", ".join(path.resolve().name for path in inputs), 100))
        request = BuildRequest(
            inputs, options or InputOptions(), label, replace, workers=workers, scheduler=scheduler
        )
        return ingest(self.path, request, self._report)

    def add(
        self,
        inputs: Sequence[Path],
        options: InputOptions | None = None,
        *,
        workers: int | None = None,
        scheduler: str = "",
    ) -> Ingested:
        request = BuildRequest(
            inputs, options or InputOptions(), append=True, workers=workers, scheduler=scheduler
        )
        with self._directory() as directory:
            if directory.is_built_in(self.name):
                raise SetupError(
                    f"{self.name} is built in. Make your own with toolrooms corpus build."
                )
            return ingest(directory.open(self.name).path, request, self._report)

    def read(
        self, docid: str, before: datetime | None = None, after: datetime | None = None
    ) -> Document:
        with self._directory() as directory:
            index = directory.open(self.name)
            require_dates(index.facts, before, bool(after))
            found = index.find(docid, before)
        if found is None or (after and not (found.date and found.date >= after)):
            since = f" dated {show(after)} or later" if after else ""
            raise NotFound(f"The corpus {self.name} has no document {docid}{since}{as_of(before)}.")
        return found

    async def search_each(
        self, request: SearchRequest, queries: Iterable[str]
    ) -> AsyncGenerator[Results]:
        """One request, with each text as its query."""
        async with self._corpora(may_embed=request.vectors) as corpora:
            for text in queries:
                yield await corpora.search(self.name, request._replace(text=text))

    def vector_sets(self) -> list[VectorSet]:
        with self._directory() as directory:
            return directory.open(self.name).vector_sets

    def embed(self, shape: Shape, retries: int = 4) -> int:
        """Give each document a vector from the settings' embedder. Returns how many lacked one."""

        async def run() -> int:
            async with self._corpora(may_embed=True, writing=True) as corpora:
                if corpora.embedder is None:
                    raise SetupError("Set TOOLROOMS_EMBEDDER to openai, ollama or local.")
                if missing := corpora.embedder.missing():
                    raise SetupError(f"The embedder cannot run: {missing}.")
                path = corpora.directory.writable(self.name)
                return await embed(path, corpora.embedder, shape, self._report, retries)

        return asyncio.run(run())

    def import_vectors(
        self,
        floats: Path,
        docids: Path,
        model: str,
        source_dims: int,
        shape: Shape,
        revision: str = "",
    ) -> int:
        revision = revision or self._settings.embed_revision
        with self._directory() as directory:
            path = directory.writable(self.name)
            return import_vectors(
                path, floats, docids, model, revision, source_dims, shape, self._report
            )

    def _directory(self) -> "closing[CorpusDirectory]":
        return closing(CorpusDirectory(self._settings))

    @asynccontextmanager
    async def _corpora(self, *, may_embed: bool, writing: bool = False) -> AsyncIterator[Corpora]:
        """The world's store is opened, for its spend ledger, only if embedding may cost money."""
        settings = self._settings
        async with AsyncExitStack() as parts:
            store = left = None
            if may_embed and settings.embedder == "openai" and settings.embed_price:
                with closing(CorpusDirectory(settings)) as directory:
                    paying = bool(directory.open(self.name).vector_sets) or writing
                if paying:
                    settings = settings.model_copy(update={"data": _ledger_folder(settings)})
                try:
                    store = parts.enter_context(closing(Store(settings.data))) if paying else None
                except SetupError as error:
                    if (left := send_order(settings.data, orders.left_to_spend, {})) is None:
                        raise SetupError(f"{error} Its spend ledger is needed.") from None
                    settings = settings.model_copy(
                        update={"spend_cap": min(float(left), settings.spend_cap)}
                    )
            tools = Tools(settings, store=store)
            if left is not None:
                parts.callback(self._book_with_the_server, tools)
            parts.push_async_callback(tools.close)
            with within() as scope:
                try:
                    yield tools.corpora
                finally:
                    if writing and scope.tally.dollars:
                        self._report.warn(f"Spent ${scope.tally.dollars:.6f}.")

    def _book_with_the_server(self, tools: Tools) -> None:
        for entry in tools.spend.today():
            spent = {"source": entry.source, "calls": entry.calls, "dollars": entry.dollars}
            if send_order(tools.settings.data, orders.book, spent) is None:
                self._report.warn(
                    f"The server has stopped, so ${entry.dollars:.6f} is missing from its ledger."
                )


def _ledger_folder(settings: Settings) -> Path:
    """The world's data folder. Where there is no world, the ledger is kept with the corpora."""
    folder = data_folder(settings)
    if not is_named(settings) and not (folder / DATA_FILE).exists():
        return settings.corpus_dir / ".ledger"
    require_store(folder)
    return folder
