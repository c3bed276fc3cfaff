"""Searching corpora from the event loop, with BM25 as the answer that always works."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Protocol, TypeVar

from toolrooms.engine.access import Mountable, is_allowed
from toolrooms.engine.bounds import earliest, show
from toolrooms.engine.corpus.directory import CorpusDirectory
from toolrooms.engine.corpus.documents import day_end
from toolrooms.engine.corpus.search.mentions import Mentions, PeriodLength, TimelineRequest
from toolrooms.engine.corpus.search.results import (
    Results,
    SearchRequest,
    Weights,
    without_operators,
)
from toolrooms.engine.corpus.segments.catalog import Facts
from toolrooms.engine.corpus.vectors.embedders import Embedder, Remote
from toolrooms.engine.corpus.vectors.minilm import Local
from toolrooms.engine.corpus.vectors.query_vectors import QueryVectors
from toolrooms.engine.failures import (
    Failure,
    TimeLocked,
    TooLarge,
    Trouble,
    Usage,
    adjusted,
)
from toolrooms.engine.observability.tracing import Telemetry
from toolrooms.engine.scope import current, within
from toolrooms.engine.search.registry import corpus_names
from toolrooms.engine.search.routing import not_asked_here
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.spend import Ledger
from toolrooms.engine.web.client import Http
from toolrooms.engine.workers import Workers

if TYPE_CHECKING:
    from toolrooms.engine.corpus.segments.index import Index

MAX_QUERY_CHARS = 20_000
THREADS = 2
_SECOND = timedelta(seconds=1)

T = TypeVar("T")


class Held(Protocol):
    """A backtest's corpora, as they were when it began."""

    async def open(self, name: str) -> "Index": ...

    def is_dated(self, name: str) -> bool:
        """Whether a corpus has dates. False for a corpus that the backtest does not hold."""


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
        self.embedder: Embedder | None = None
        if settings.embedder == "local":
            self.embedder = Local(settings)
        elif settings.embedder:
            self.embedder = Remote(settings, http, ledger, telemetry)
        self.query_vectors = QueryVectors(self.embedder, http.recorder)
        self.held: Held | None = None

    def check_access(self, name: str) -> None:
        if self._kept_away(name):
            raise Mountable.corpus(name).refusal()
        if current().engines and name not in mounted():
            raise not_asked_here(f"corpus:{name}")

    def names(self) -> list[str]:
        """The names of the corpora that the current caller and room may use."""
        return [name for name in self.directory.names() if not self._kept_away(name)]

    async def ask(
        self, name: str, question: str, shape: type[T], answer: Callable[["Index"], Awaitable[T]]
    ) -> T:
        """The only way to a corpus's contents, so that a backtest records every answer.

        `question` is the recording's key: it holds everything that the answer depends on, except
        the scope's bound. It is stored, so it must not be reworded. Trouble that is noted in the
        scope is recorded too.
        """
        self.check_access(name)

        async def asked() -> T:
            return await answer(await (self.held.open if self.held else self._newest)(name))

        return await self._recorder.answer(f"corpus:{name}", question, shape, asked)

    async def look_up(
        self, name: str, question: str, shape: type[T], read: Callable[["Index"], T]
    ) -> T:
        """As `ask`, with an answer that blocks and so is worked out in a thread."""
        return await self.ask(name, question, shape, lambda index: asyncio.to_thread(read, index))

    async def span(self, name: str) -> str:
        """The dates that a corpus covers up to the bound, in words. Empty if it has none."""

        async def answer(index: "Index") -> str:
            return _span(index.facts)

        # Read the manifest only: opening every listed corpus would evict the indexes in use.
        def unopened() -> str:
            return _span(self.directory.facts(name)) if self.directory.is_dated(name) else ""

        return await (
            self.ask(name, "span", str, answer) if self.held else asyncio.to_thread(unopened)
        )

    async def search(self, name: str, request: SearchRequest) -> Results:
        _check_size(request.text, *chain(*request.filters))
        request = request._replace(before=earliest(request.before, current().bound))
        source, answer = f"corpus:{name}", partial(self._results, name, request)
        with (
            self._telemetry.span(f"ask {source}", {"toolrooms.source": source}) as span,
            within(trouble=[]) as scope,
        ):
            results = await self.ask(name, _question("search", request), Results, answer)
            span.set_attribute("toolrooms.ranking", results.ranking)
        return results._replace(trouble=scope.trouble)

    async def _results(self, name: str, request: SearchRequest, index: "Index") -> Results:
        """Run a search. Any trouble is noted in the scope instead of in the results."""
        from toolrooms.engine.corpus.search.searching import search_page

        # `recent` may be a room's default, and without dates it is the plain order.
        ordered = bool(request.after) or request.sort in ("date", "oldest")
        require_dates(index.facts, request.before, ordered)
        meaning, trouble = None, list(_outside_span(name, index.facts, request))
        hybrid = index.vector_sets and self._weights.vectors
        if hybrid and request.vectors and request.text.strip():
            try:
                meaning = await self.query_vectors.meaning(request.text, index.vector_sets)
            except Failure as failure:
                message = self._settings.redact(f"BM25 only: {failure.message}")
                trouble.append(Trouble(source=f"corpus:{name}", kind="degraded", message=message))
        results = await self._run(index, search_page, request, self._weights, meaning)
        current().note(*trouble, *results.trouble)
        return results._replace(trouble=[])

    async def timeline(
        self,
        name: str,
        typed: str,
        by: PeriodLength | None = None,
        before: datetime | None = None,
        after: datetime | None = None,
    ) -> Mentions:
        """Count a query's mentions in each period. Any trouble is noted in the scope."""
        _check_size(typed)
        text, filters, unused = without_operators(typed)
        request = TimelineRequest(text, by, earliest(before, current().bound), after, filters)

        async def answer(index: "Index") -> Mentions:
            from toolrooms.engine.corpus.search.counting import count_mentions
            from toolrooms.engine.corpus.search.query import parse

            require_dates(index.facts, request.before, ordered=True)
            current().note(*unused, *_outside_span(name, index.facts, request))
            quoted, required = (
                set(parse(words, index.tokeniser).phrases)
                for words in (text, " ".join(f'"{words}"' for words in filters.required))
            )
            if any(len(phrase[0]) > 1 for phrase in quoted - required):
                message = 'Quoted words are counted wherever they stand. For a phrase, use +"...".'
                current().note(adjusted("query", message))
            return await self._run(index, count_mentions, name, request, self._weights)

        source = f"corpus:{name}"
        with self._telemetry.span(f"ask {source}", {"toolrooms.source": source}):
            return await self.ask(name, _question("timeline", request), Mentions, answer)

    async def _newest(self, name: str) -> "Index":
        index = self.directory.already_open(name)
        return index or await asyncio.to_thread(self.directory.open, name)

    def close(self) -> None:
        self.directory.close()
        if self._workers:
            self._workers.close()

    async def _run(self, index: "Index", job: Callable[..., T], *arguments: object) -> T:
        """`job(index, *arguments)`, off the event loop."""
        from toolrooms.engine.corpus.search.searching import run_in_worker
        from toolrooms.engine.corpus.segments.index import FilesGone

        if self._workers and index.facts.versions >= self._settings.corpus_workers_from:
            path = index.path.absolute()
            # Only this process can still read an index whose files have been deleted.
            with suppress(FilesGone):
                return await self._workers.run(run_in_worker, path, index.manifest, job, *arguments)
        async with self._threads:
            return await asyncio.to_thread(job, index, *arguments)

    def _kept_away(self, name: str) -> bool:
        return not is_allowed(Mountable.corpus(name)) or (
            bool(current().entity) and self.directory.is_restricted(name) and name not in mounted()
        )


def mounted() -> list[str]:
    """The corpora among the room's engines."""
    return corpus_names(current().engines)


def require_dates(facts: Facts, before: datetime | None, ordered: bool = False) -> None:
    """Refuse a question about time to a corpus with no dates, rather than find nothing."""
    if before and not facts.span:
        raise TimeLocked(f"This corpus has no dates, so it cannot be read as of {show(before)}.")
    if ordered and not facts.span:
        raise Usage("This corpus has no dates, so it cannot be narrowed or sorted by date.")


def _check_size(text: str, *filters: str) -> None:
    if max(len(text), sum(map(len, filters))) > MAX_QUERY_CHARS:
        raise TooLarge(f"A query may have at most {MAX_QUERY_CHARS:,} characters.")


def _question(kind: str, request: SearchRequest | TimelineRequest) -> str:
    """A request's recording key. Defaults are left out, so a new option changes no key."""
    defaults = request._field_defaults
    given = (
        f"\n{name}={value}"
        for name, value in sorted(request._asdict().items())
        if name != "text" and value != defaults[name]
    )
    return f"{kind} {request.text}{''.join(given)}"


def _span(facts: Facts) -> str:
    scope = current()
    if not (facts.first and facts.last):
        return ""
    if scope.bound and scope.bound < facts.first:
        return "nothing before the time lock"
    if scope.bound and (scope.bound < facts.last or scope.sealed):
        return f"{facts.first.date()} to the time lock, {scope.bound.date()}"
    return facts.span


def _outside_span(
    name: str, facts: Facts, request: SearchRequest | TimelineRequest
) -> Iterator[Trouble]:
    source, before, after = f"corpus:{name}", request.before, request.after
    if facts.first and before and before < facts.first:
        message = f"The corpus {name} holds nothing as early as {show(before)}."
        yield adjusted(source, message)
    # The midnight at the end of the corpus's last day still counts as inside it.
    elif (asked := before or after) and facts.last and asked - day_end(facts.last.date()) > _SECOND:
        message = f"The corpus {name} ends on {facts.last.date()}, so it knows nothing later."
        yield adjusted(source, message)
