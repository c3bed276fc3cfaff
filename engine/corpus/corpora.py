"""Searching and reading corpora from the event loop, with BM25 as the answer that always works."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING
from urllib.parse import unquote

from engine.bounds import earliest, show
from engine.corpus.catalog import Facts, VectorSet, label, set_for
from engine.corpus.directory import CorpusDirectory
from engine.corpus.embedders import Embedder, make_embedder
from engine.corpus.results import Request, Results, address
from engine.failures import (
    Failure,
    NotFound,
    Rejected,
    SourceFailure,
    TimeLocked,
    TooLarge,
    Trouble,
    Unconfigured,
    Usage,
)
from engine.observability.tracing import Telemetry
from engine.reading.page import Page
from engine.scope import current
from engine.settings import Settings
from engine.text import one_line
from engine.upstream.spend import Ledger
from engine.web.client import Http

if TYPE_CHECKING:
    from engine.corpus.index import Index

MAX_QUERY_CHARS = 20_000
KEPT_QUERIES = 64
_LINE_END = re.compile("\r\n?|\f")


class Corpora:
    def __init__(
        self, settings: Settings, http: Http, ledger: Ledger, telemetry: Telemetry
    ) -> None:
        self._settings, self._telemetry = settings, telemetry
        self.directory = CorpusDirectory(settings)
        self.embedder = make_embedder(settings, http, ledger, telemetry)
        self.embedder_fault = ""
        """Why the last query could not be embedded, if it could not."""
        self._queries: dict[str, Sequence[float]] = {}

    async def search(self, name: str, request: Request) -> Results:
        if len(request.text) > MAX_QUERY_CHARS:
            raise TooLarge(f"A query may have at most {MAX_QUERY_CHARS:,} characters.")
        request = request._replace(before=earliest(request.before, current().bound))
        source = f"corpus:{name}"
        with self._telemetry.span(f"ask {source}", {"toolrooms.source": source}) as span:
            index = await asyncio.to_thread(self.directory.open, name)
            require_dates(index.facts, request.before, request.after or request.by_date)
            meaning, trouble = None, []
            hybrid = index.vector_sets and self._settings.corpus_vector_weight
            if hybrid and request.vectors and request.text.strip() and not request.by_date:
                try:
                    meaning = await self._meaning(index, request.text)
                except Failure as failure:
                    message = self._settings.redact(f"BM25 only: {failure.message}")
                    trouble.append(Trouble(source=source, kind="degraded", message=message))

            def rank() -> Results:
                from engine.corpus.searching import search_page

                return search_page(index, request, self._settings, meaning)

            results = await asyncio.to_thread(rank)
            span.set_attribute("toolrooms.ranking", results.ranking)
        return results._replace(trouble=trouble + results.trouble)

    async def read(self, url: str) -> Page:
        """The document at `corpus://NAME/DOCID`. A failed read is a Page too."""
        _refuse_bound()
        name, _, docid = url.partition("://")[2].partition("/")
        source = f"corpus:{name}"
        try:
            index = await asyncio.to_thread(self.directory.open, name)
            # An id with a % in it may have been typed as it is.
            found = await asyncio.to_thread(lambda: index.find(unquote(docid)) or index.find(docid))
            if found is None:
                raise NotFound(f"the corpus {name} has no document {docid[:200]!r}")
        except (NotFound, Usage) as failure:
            return Page(status="empty", url=url[:200], source="corpus", note=failure.message)
        except Failure as failure:
            current().note(failure.trouble(source))
            return Page(status="refused", url=url[:200], source=source, note=failure.message)
        page = Page(
            status="read",
            url=address(name, found.docid),
            title=found.title,
            text=_LINE_END.sub("\n", found.text),
            source=source,
        )
        if not page.text.strip():
            return page.model_copy(update={"status": "empty", "note": "the document has no text"})
        return page.model_copy(update={"note": f"from {one_line(found.url)}" if found.url else ""})

    async def _meaning(self, index: "Index", text: str) -> tuple[VectorSet, Sequence[float]]:
        held = ", ".join(vectors.label for vectors in index.vector_sets)
        if self.embedder is None:
            raise Unconfigured(f"its vectors are for {held}, but TOOLROOMS_EMBEDDER is not set")
        with self._watching():
            await self.embedder.prepare()
        model, revisions = self.embedder.model, self.embedder.revisions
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
        query = self._queries.pop(text, None)
        if query is None:
            with self._watching():
                query, self.embedder_fault = await embedder.embed_query(text), ""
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


def require_dates(facts: Facts, before: datetime | None, ordered: object = False) -> None:
    """Refuse a question about time to a corpus with no dates, rather than find nothing."""
    if before and not facts.span:
        raise TimeLocked(f"This corpus has no dates, so it cannot be read as of {show(before)}.")
    if ordered and not facts.span:
        raise Usage("This corpus has no dates, so it cannot be narrowed or sorted by date.")


def _refuse_bound() -> None:
    if bound := current().bound:
        raise TimeLocked(f"A corpus has no dates, so it cannot be read as of {show(bound)}.")
