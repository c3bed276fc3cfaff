"""Searching corpora from the event loop, with BM25 as the answer that always works."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from engine.bounds import earliest, show
from engine.corpus.catalog import Facts, VectorSet, label, set_for
from engine.corpus.directory import CorpusDirectory, OpenIndexes
from engine.corpus.documents import day_end
from engine.corpus.embedders import Embedder, make_embedder
from engine.corpus.results import Request, Results, Weights
from engine.failures import (
    Denied,
    Failure,
    Rejected,
    SourceFailure,
    TimeLocked,
    TooLarge,
    Trouble,
    Unconfigured,
    Usage,
)
from engine.observability.tracing import Telemetry
from engine.scope import current
from engine.search.registry import is_corpus
from engine.settings import Settings
from engine.upstream.spend import Ledger
from engine.web.client import Http
from engine.workers import Workers

if TYPE_CHECKING:
    from engine.corpus.index import Index

MAX_QUERY_CHARS = 20_000
KEPT_QUERIES = 64
THREADS = 2
EMBEDDER = "embedder"
_SECOND = timedelta(seconds=1)


class Corpora:
    def __init__(
        self, settings: Settings, http: Http, ledger: Ledger, telemetry: Telemetry
    ) -> None:
        self._settings, self._telemetry, self._recorder = settings, telemetry, http.recorder
        self.directory = CorpusDirectory(settings)
        self._weights = Weights(
            settings.corpus_k1, settings.corpus_b, settings.corpus_vector_weight
        )
        # Threads share one interpreter with the event loop, so few run, and only for small work.
        self._threads = asyncio.Semaphore(THREADS)
        self._workers = Workers(settings.corpus_workers) if settings.corpus_workers else None
        self.embedder = make_embedder(settings, http, ledger, telemetry)
        self.embedder_fault = ""
        """Why the last query could not be embedded, if it could not."""
        self._queries: dict[str, Sequence[float]] = {}

    def check_access(self, name: str) -> None:
        if self._kept_away(name):
            raise Denied(f"The corpus {name} is kept to the rooms that mount it.")

    def names(self) -> list[str]:
        """Those that may be used from here."""
        return [name for name in self.directory.names() if not self._kept_away(name)]

    async def open(self, name: str) -> "Index":
        self.check_access(name)
        index = self.directory.already_open(name)
        index = index or await asyncio.to_thread(self.directory.open, name)
        if self._recorder.active:
            digest = await asyncio.to_thread(lambda: index.digest)  # Format 1 reads every text.
            await self._recorder.used_corpus(name, digest)
        return index

    async def search(self, name: str, request: Request) -> Results:
        if len(request.text) > MAX_QUERY_CHARS:
            raise TooLarge(f"A query may have at most {MAX_QUERY_CHARS:,} characters.")
        request = request._replace(before=earliest(request.before, current().bound))
        source = f"corpus:{name}"
        with self._telemetry.span(f"ask {source}", {"toolrooms.source": source}) as span:
            index = await self.open(name)
            require_dates(index.facts, request.before, bool(request.after or request.by_date))
            meaning, trouble = None, list(_outside_span(source, index.facts, request))
            hybrid = index.vector_sets and self._weights.vectors
            if hybrid and request.vectors and request.text.strip() and not request.by_date:
                try:
                    meaning = await self._meaning(index, request.text)
                except Failure as failure:
                    message = self._settings.redact(f"BM25 only: {failure.message}")
                    trouble.append(Trouble(source=source, kind="degraded", message=message))
            large = index.facts.versions >= self._settings.corpus_workers_from
            # The vectors are held only here, and a built-in corpus may have no file.
            if self._workers and large and not (meaning or index.facts.edition):
                path = index.path.absolute()
                results = await self._workers.run(_search_file, path, request, self._weights)
            else:
                async with self._threads:
                    results = await asyncio.to_thread(
                        _search_page, index, request, self._weights, meaning
                    )
            span.set_attribute("toolrooms.ranking", results.ranking)
        return results._replace(trouble=trouble + results.trouble)

    def close(self) -> None:
        self.directory.close()
        if self._workers:
            self._workers.close()

    def _kept_away(self, name: str) -> bool:
        return (
            bool(current().entity) and self.directory.is_restricted(name) and name not in mounted()
        )

    async def _meaning(self, index: "Index", text: str) -> tuple[VectorSet, Sequence[float]]:
        held = ", ".join(vectors.label for vectors in index.vector_sets)
        if self.embedder is None:
            raise Unconfigured(f"its vectors are for {held}, but TOOLROOMS_EMBEDDER is not set")
        with self._watching():
            identify = partial(_identity, self.embedder)
            model, revisions = await self._recorder.answer(
                EMBEDDER, "", tuple[str, list[str]], identify
            )
        vectors = set_for(index.vector_sets, model, revisions)
        if vectors is None:
            raise Rejected(
                f"model mismatch: its vectors are for {held}, not {label(model, revisions[0])}"
            )
        query = await self._embed(self.embedder, vectors.query_prefix + text[: vectors.max_chars])
        if len(query) != vectors.source_dims:
            self.embedder_fault = (
                f"model mismatch: {model} gives {len(query)} dimensions, "
                f"and the stored vectors came from {vectors.source_dims}"
            )
            self._queries.clear()
            raise Rejected(self.embedder_fault)
        return vectors, query

    async def _embed(self, embedder: Embedder, text: str) -> Sequence[float]:
        # A recording holds what each asker was told, so none may be answered from another's.
        query = None if self._recorder.active else self._queries.pop(text, None)
        if query is None:
            with self._watching():
                embed = partial(_vector, embedder, text)
                query = await self._recorder.answer(EMBEDDER, f"embed {text}", list[float], embed)
                self.embedder_fault = ""
        self._queries[text] = query
        if len(self._queries) > KEPT_QUERIES:
            del self._queries[next(iter(self._queries))]
        return query

    @contextmanager
    def _watching(self) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            if isinstance(failure, SourceFailure):
                failure.message = f"the embedder failed: {failure.message}"
            self.embedder_fault = failure.message
            raise


async def _identity(embedder: Embedder) -> tuple[str, list[str]]:
    await embedder.prepare()
    return embedder.model, list(embedder.revisions)


async def _vector(embedder: Embedder, text: str) -> list[float]:
    return list(map(float, await embedder.embed_query(text)))


def mounted() -> list[str]:
    """The corpora among the room's engines."""
    return [name.partition(":")[2] for name in current().engines if is_corpus(name)]


def require_dates(facts: Facts, before: datetime | None, ordered: bool = False) -> None:
    """Refuse a question about time to a corpus with no dates, rather than find nothing."""
    if before and not facts.span:
        raise TimeLocked(f"This corpus has no dates, so it cannot be read as of {show(before)}.")
    if ordered and not facts.span:
        raise Usage("This corpus has no dates, so it cannot be narrowed or sorted by date.")


def _outside_span(source: str, facts: Facts, request: Request) -> Iterator[Trouble]:
    before, after = request.before, request.after
    if facts.first and before and before < facts.first:
        message = f"The corpus holds nothing as early as {show(before)}."
        yield Trouble(source=source, kind="adjusted", message=message)
    # The midnight that ends its last day is not yet past its end.
    elif (asked := before or after) and facts.last and asked - day_end(facts.last.date()) > _SECOND:
        message = f"The corpus ends on {facts.last.date()}, so it knows nothing later."
        yield Trouble(source=source, kind="adjusted", message=message)


def _search_page(
    index: "Index",
    request: Request,
    weights: Weights,
    meaning: tuple[VectorSet, Sequence[float]] | None = None,
) -> Results:
    from engine.corpus.searching import search_page

    return search_page(index, request, weights, meaning)


def _search_file(path: Path, request: Request, weights: Weights) -> Results:
    """What a worker process runs."""
    return _search_page(_open_in_worker().get(path), request, weights)


_open_in_worker = cache(OpenIndexes)
