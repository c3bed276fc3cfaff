"""`Corpus`: what the `toolrooms corpus` commands do, for Python."""

import asyncio
import logging
import os
import weakref
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self, Unpack, get_args

from toolrooms.corpus_arguments import (
    DateLike,
    InputFlags,
    SearchFlags,
    as_list,
    date_range,
    instant_of,
    search_request,
)
from toolrooms.corpus_tools import CorpusTools
from toolrooms.engine.bounds import as_of, earliest, show
from toolrooms.engine.corpus.builtin import MANUAL, SOURCES
from toolrooms.engine.corpus.corpora import require_dates
from toolrooms.engine.corpus.directory import CorpusDirectory
from toolrooms.engine.corpus.documents import Document
from toolrooms.engine.corpus.following.follow_file import Followed, FollowFile
from toolrooms.engine.corpus.following.listings import followed_address
from toolrooms.engine.corpus.following.updating import Updated
from toolrooms.engine.corpus.inputs.given import CorpusInput
from toolrooms.engine.corpus.inputs.options import parse_options
from toolrooms.engine.corpus.inputs.pipeline import Added, BuildRequest, ingest
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.search.mentions import Mentions, PeriodLength
from toolrooms.engine.corpus.search.results import Match, Results, SearchRequest, without_operators
from toolrooms.engine.corpus.segments.catalog import VectorSet
from toolrooms.engine.corpus.segments.files import corpus_path
from toolrooms.engine.corpus.segments.language import checked_language
from toolrooms.engine.corpus.segments.removal import remove
from toolrooms.engine.corpus.summary import CorpusSummary, summary_of
from toolrooms.engine.corpus.vectors.embedders import Embedder
from toolrooms.engine.corpus.vectors.keeping import warn_of_skipped
from toolrooms.engine.corpus.vectors.writing import (
    RETRIES,
    Shape,
    embed,
    embed_missing,
    import_vectors,
    incomplete_sets,
)
from toolrooms.engine.failures import NotFound, SetupError, Usage
from toolrooms.engine.scope import current, within
from toolrooms.engine.settings import Settings, load_settings


class CorpusMatches(list[Match]):
    """One page of matches, the best first."""

    def __init__(self, results: Results) -> None:
        super().__init__(results.matches)
        self.total, self.ranking = results.total, results.ranking
        self.trouble, self.degraded = results.trouble, results.degraded
        self.more, self.suggestions = results.more, dict(results.suggestions)


class Corpus:
    """A corpus by its name, which need not exist yet.

    Its methods block, and work whether or not an event loop is running. Those that begin with `a`
    are awaited instead. Warnings are logged, unless `warn` takes them.
    """

    def __init__(
        self,
        name: str,
        settings: Settings | None = None,
        *,
        folder: str | os.PathLike[str] | None = None,
        warn: Callable[[str], None] | None = None,
        progress: Callable[[str, int, int | None], None] = lambda stage, done, total: None,
    ) -> None:
        changes = {"corpus_workers": 0} | ({"corpus_dir": Path(folder)} if folder else {})
        self._settings = (settings or load_settings()).model_copy(update=changes)
        self.name, self.path = name, corpus_path(self._settings.corpus_dir.expanduser(), name)
        self._warn, self._progress = warn or logging.getLogger(__name__).warning, progress
        self._directory = CorpusDirectory(self._settings, self._report())
        self._follow_file = FollowFile(self._settings.corpus_dir, name)

    def __repr__(self) -> str:
        return f"Corpus({self.name!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Release its open files now, rather than when it is no longer referred to."""
        self._directory.close()
        if vars(self).pop("_tools", None):
            self._close_tools()

    @classmethod
    def listed(cls, settings: Settings | None = None) -> list[CorpusSummary]:
        """What each corpus says of itself, or the `error` that keeps it from opening."""
        with closing(CorpusDirectory(settings or load_settings())) as directory:
            return [summary_of(directory, name) for name in directory.names()]

    def exists(self) -> bool:
        return self.name in self._directory.names()

    def build(
        self,
        *inputs: CorpusInput,
        replace: bool = False,
        source: str = "",
        language: str = "",
        **flags: Unpack[InputFlags],
    ) -> Added:
        """Make the corpus from paths, addresses and records: all of them, or none."""
        if self.name.lower() == MANUAL:
            raise SetupError(f"The name {MANUAL} belongs to the built-in corpus. Choose another.")
        built = self._ingest(
            inputs, flags, label=source, replace=replace, language=checked_language(language)
        )
        self._embed_skipped()
        return built

    def add(self, *inputs: CorpusInput, **flags: Unpack[InputFlags]) -> Added:
        """Append documents and versions: all of them, or none."""
        if self._directory.is_built_in(self.name):
            raise SetupError(f"{self.name} is built in. Make your own with toolrooms corpus build.")
        self._directory.open(self.name)
        added = self._ingest(inputs, flags, append=True, wait=True)
        if incomplete_sets(self.path):
            added = replace(added, embedded=self._tools.wait_for(self._embed_missing()))
            warn_of_skipped(self.path, self._report())
        return added

    def remove(self, *docids: str) -> int:
        """Delete every version of these documents: all of them, or none. Returns how many."""
        if self._directory.is_built_in(self.name):
            raise SetupError(f"{self.name} is built in, so nothing can be removed from it.")
        path = self._directory.writable(self.name)
        self._directory.close()
        ids = [str(docid) for docid in docids]
        removed = remove(path, ids, self._report())
        self._follow_file.keep_out(ids)
        return removed

    def search(self, query: str, **flags: Unpack[SearchFlags]) -> CorpusMatches:
        return self.search_each([query], **flags)[0]

    def search_each(
        self, queries: Iterable[str], **flags: Unpack[SearchFlags]
    ) -> list[CorpusMatches]:
        return self._tools.wait_for(self._search(list(queries), *search_request(**flags)))

    def timeline(
        self,
        query: str,
        *,
        by: PeriodLength | None = None,
        before: DateLike = None,
        after: DateLike = None,
    ) -> Mentions:
        """How many documents hold all the words in each day, week or month."""
        if by not in (None, *get_args(PeriodLength)):
            raise Usage(f"by must be day, week or month, not {by!r}.")
        return self._tools.wait_for(self._timeline(query, by, *date_range(before, after)))

    def read(self, docid: str, *, before: DateLike = None, after: DateLike = None) -> Document:
        """The latest version that is visible, or NotFound."""
        end, start = (
            earliest(instant_of("before", before), current().bound),
            instant_of("after", after),
        )
        index = self._directory.open(self.name)
        require_dates(index.facts, end, bool(start))
        found = index.find(str(docid), end)
        if found is None or (start and not (found.date and found.date >= start)):
            since = f" dated {show(start)} or later" if start else ""
            raise NotFound(f"The corpus {self.name} has no document {docid}{since}{as_of(end)}.")
        return found

    def follow(self, *urls: str) -> list[str]:
        """Feeds, sitemaps and pages, for each `update` to read. Returns those that are new."""
        if self.name.lower() in SOURCES:
            raise SetupError(f"The name {self.name} belongs to a built-in corpus. Choose another.")
        return self._follow_file.follow([followed_address(url) for url in urls])

    def unfollow(self, *urls: str) -> None:
        """What was captured from them stays in the corpus."""
        addresses = [followed_address(url) for url in urls]
        if unknown := set(addresses) - {source.url for source in self.following()}:
            raise NotFound(f"The corpus {self.name} does not follow {', '.join(sorted(unknown))}.")
        if addresses:
            self._follow_file.unfollow(addresses)

    def following(self) -> list[Followed]:
        return self._follow_file.sources()

    def update(self) -> Updated:
        """Capture what is new or changed. The first capture makes the corpus, if need be."""
        return self._tools.wait_for(self._update())

    async def abuild(
        self,
        *inputs: CorpusInput,
        replace: bool = False,
        source: str = "",
        language: str = "",
        **flags: Unpack[InputFlags],
    ) -> Added:
        return await asyncio.to_thread(
            self.build, *inputs, replace=replace, source=source, language=language, **flags
        )

    async def aadd(self, *inputs: CorpusInput, **flags: Unpack[InputFlags]) -> Added:
        return await asyncio.to_thread(self.add, *inputs, **flags)

    async def asearch(self, query: str, **flags: Unpack[SearchFlags]) -> CorpusMatches:
        searching = self._search([query], *search_request(**flags))
        return (await asyncio.wrap_future(self._tools.start(searching)))[0]

    async def aread(
        self, docid: str, *, before: DateLike = None, after: DateLike = None
    ) -> Document:
        return await asyncio.to_thread(self.read, docid, before=before, after=after)

    async def aupdate(self) -> Updated:
        return await asyncio.wrap_future(self._tools.start(self._update()))

    def vector_sets(self) -> list[VectorSet]:
        return self._directory.open(self.name).vector_sets

    def embed(self, shape: Shape | None = None, retries: int = RETRIES) -> int:
        """Give each document a vector from the settings' embedder. Returns how many lacked one."""
        return self._tools.wait_for(self._embed(shape or Shape(), retries))

    def import_vectors(
        self,
        floats: Path,
        docids: Path,
        model: str,
        source_dims: int,
        shape: Shape,
        revision: str = "",
    ) -> int:
        """Store rows of float32 for the listed ids, and return how many.

        The settings' embedder, if it has this model, embeds the earlier versions that they skip.
        """
        revision = revision or self._settings.embed_revision
        path = self._directory.writable(self.name)
        count = import_vectors(
            path, floats, docids, model, revision, source_dims, shape, self._report()
        )
        self._embed_skipped()
        return count

    def _embed_skipped(self) -> None:
        """Embed the earlier versions whose lack of a vector keeps dated searches to words."""
        if any(vectors.skipped for vectors in incomplete_sets(self.path)):
            self._tools.wait_for(self._embed_missing(only_skipped=True))
            warn_of_skipped(self.path, self._report())

    @cached_property
    def _tools(self) -> CorpusTools:
        tools = CorpusTools(self._settings)
        self._close_tools = weakref.finalize(self, tools.close)
        self._close_tools.atexit = False  # By then no thread can start, and closing needs one.
        return tools

    def _report(self, skip_bad: bool = False) -> Reporter:
        return Reporter(skip_bad=skip_bad, warn=self._warn, progress=self._progress)

    def _ingest(self, inputs: Sequence[CorpusInput], flags: InputFlags, **purpose: Any) -> Added:
        if unknown := flags.keys() - InputFlags.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        fields = flags.get("fields", {})
        options = parse_options(
            [f"{ours}={name}" for ours, theirs in fields.items() for name in as_list(theirs)],
            flags.get("date_format", ""),
            as_list(flags.get("sites", ())),
            as_list(flags.get("languages", ())),
            flags.get("every", ""),
            flags.get("encoding", ""),
        )
        request = BuildRequest(
            inputs,
            options,
            workers=flags.get("workers"),
            scheduler=flags.get("scheduler", ""),
            settings=self._settings,
            **purpose,
        )
        return ingest(self.path, request, self._report(flags.get("skip_bad", False)))

    async def _search(
        self, queries: list[str], request: SearchRequest, operators: bool
    ) -> list[CorpusMatches]:
        found = []
        async with self._tools.for_corpus(self.name, self._report(), request.vectors) as tools:
            with within():
                for typed in queries:
                    text, filters, unused = (
                        without_operators(typed) if operators else (typed, request.filters, [])
                    )
                    asked = request._replace(text=text, filters=filters)
                    results = await tools.corpora.search(self.name, asked)
                    found.append(CorpusMatches(results._replace(trouble=unused + results.trouble)))
        return found

    async def _timeline(
        self, query: str, by: PeriodLength | None, before: datetime | None, after: datetime | None
    ) -> Mentions:
        async with self._tools.for_corpus(self.name, self._report(), False) as tools:
            with within(trouble=[]) as scope:
                found = await tools.corpora.timeline(self.name, query, by, before, after)
        for trouble in scope.trouble:
            self._warn(trouble.message)
        return found

    async def _update(self) -> Updated:
        if not (sources := self.following()):
            raise SetupError(
                f"The corpus {self.name} follows nothing. "
                f"Give it feeds: toolrooms corpus follow {self.name} URL..."
            )
        done = await self._tools.free.update_corpus(self._follow_file, sources, self._report())
        if incomplete_sets(self.path):
            done.embedded = await self._embed_missing()
        return done

    async def _embed_missing(self, only_skipped: bool = False) -> int:
        try:
            async with self._embedder() as embedder:
                return await embed_missing(
                    self.path, embedder, self._report(), only_skipped=only_skipped
                )
        except SetupError as error:  # The documents are in the corpus by now.
            self._warn(f"No vectors were made. {error}")
            return 0

    async def _embed(self, shape: Shape, retries: int) -> int:
        async with self._embedder() as embedder:
            if embedder is None:
                raise SetupError("Set TOOLROOMS_EMBEDDER to openai, ollama or local.")
            if missing := embedder.missing():
                raise SetupError(f"The embedder cannot run: {missing}.")
            path = self._directory.writable(self.name)
            return await embed(path, embedder, shape, self._report(), retries)

    @asynccontextmanager
    async def _embedder(self) -> AsyncIterator[Embedder | None]:
        """What it costs is booked in the ledger, and told at the end."""
        async with self._tools.for_corpus(self.name, self._report(), True, writing=True) as tools:
            with within() as scope:
                try:
                    yield tools.corpora.embedder
                finally:
                    if scope.tally.dollars:
                        self._warn(f"Spent ${scope.tally.dollars:.6f}.")
