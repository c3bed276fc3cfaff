"""The verbs that search. Each names its arguments, and all search through `find_hits`."""

from collections.abc import Iterator, Sequence

from pydantic import Field

from toolrooms.engine.failures import Failure, Usage
from toolrooms.engine.reading.page import Page
from toolrooms.engine.scope import current
from toolrooms.engine.search.orchestrator import Reach
from toolrooms.engine.search.registry import split_engines
from toolrooms.engine.search_providers.provider import MAX_HITS, MAX_PAGE, PAGE_HITS
from toolrooms.engine.upstream.outcomes import gather
from toolrooms.world.call import Call
from toolrooms.world.rooms.search.asking import QueryArgs, find_hits, search_state
from toolrooms.world.rooms.search.hits import Engines, Hits, at_most
from toolrooms.world.rooms.search.pages import PageView, article, opening
from toolrooms.world.verb import verb
from toolrooms.world.view import Line, View

MAX_RESULTS = 50
MAX_READ = 5
MAX_MIN_ENGINES = 10
READ_CHARS = 1500
_WIDE = Reach(wide=True)


class SearchArgs(QueryArgs):
    engine: Engines = ""
    limit: int = Field(8, ge=1, description=f"How many hits: 8 by default, at most {MAX_HITS}.")


@verb("search", tool=True, reuse=search_state, safe=True)
async def search(call: Call, args: SearchArgs) -> Hits:
    """Search news, Wikipedia, Hacker News, arXiv and the web.

    With before:, only date-strict engines are asked, and nothing later is shown."""
    limit, engines = at_most("limit", args.limit, MAX_HITS), split_engines(args.engine)
    return await find_hits(call, args, engines, _WIDE, limit)


class PagedArgs(QueryArgs):
    engines: Engines = ""
    max_results: int | None = Field(
        None, ge=1, description=f"How many hits: {PAGE_HITS} by default, at most {MAX_RESULTS}."
    )
    page: int = Field(1, ge=1, le=MAX_PAGE, description="Which page of each engine's hits.")


class WebArgs(PagedArgs):
    min_engines: int = Field(
        1,
        ge=1,
        le=MAX_MIN_ENGINES,
        description="Go on until so many independent engines have hits.",
    )
    per_engine: int | None = Field(
        None, ge=1, description=f"Hits taken from each engine, at most {MAX_HITS}."
    )


class DeskArgs(WebArgs):
    read: bool = Field(True, description="Whether to read the top hits.")
    read_top: int = Field(
        3, ge=0, description=f"How many to read: 3 by default, at most {MAX_READ}."
    )
    max_chars: int = Field(
        READ_CHARS, ge=1, le=20_000, description=f"Text from each page; {READ_CHARS} by default."
    )


class ReadHits(Hits):
    pages: tuple[PageView, ...]
    """The top hits in their order, each read or with the reason that it was not."""

    def lines(self) -> Sequence[Line]:
        return [*super().lines(), *(line for page in self._read() for line in (Line(""), *page))]

    def as_views(self) -> Sequence[View]:
        return [*super().as_views(), *map(article, self._read())]

    def _read(self) -> Iterator[list[Line]]:
        for number, page in enumerate(self.pages, self.first):
            if page.status != "read":
                yield [Line(f"Hit {number} was not read ({page.status}): {page.note}", "warn")]
                continue
            lines = [
                Line(f"Hit {number}: {page.title or page.url}", "title"),
                Line(page.text.strip()),
            ]
            if page.next_offset:
                rest = f"read {number} offset:{page.next_offset}"
                lines.append(
                    Line(f"{page.total_chars} characters in all; go on with: {rest}", "dim")
                )
            yield lines


async def _search(
    call: Call,
    args: PagedArgs,
    engines: Sequence[str],
    min_engines: int = 1,
    each: int | None = None,
) -> Hits:
    limit = at_most("max_results", args.max_results or PAGE_HITS, MAX_RESULTS)
    each = at_most("per_engine", each, MAX_HITS) if each else min(max(limit, PAGE_HITS), MAX_HITS)
    # Ask further fallback engines only to reach a count that the caller asked for.
    reach = Reach(min_engines, limit if args.max_results else 1, each, args.page)
    return await find_hits(call, args, engines, reach, limit)


@verb("web search", tool=True, reuse=search_state, safe=True)
async def web_search_family(call: Call, args: WebArgs) -> Hits:
    """Search the web, with the engines that suit the query or those you name.

    With before:, only date-strict engines are asked, and nothing later is shown."""
    engines = split_engines(args.engines)
    return await _search(call, args, engines, args.min_engines, args.per_engine)


@verb("web_search", tool=True, reuse=search_state, safe=True)
async def web_search(call: Call, args: DeskArgs) -> ReadHits:
    """Search the web and read the top hits.

    With before:, only date-strict engines are asked, and pages are read as they then stood."""
    top = at_most("read_top", args.read_top, MAX_READ) if args.read else 0
    engines = split_engines(args.engines)
    hits = await _search(call, args, engines, args.min_engines, args.per_engine)
    urls = tuple(hit.url for hit in hits.results[:top])
    pages = await _read(call, urls, args.max_chars) if urls else ()
    return ReadHits(**dict(hits), pages=pages)


async def _read(call: Call, urls: tuple[str, ...], max_chars: int) -> tuple[PageView, ...]:
    """Read the top hits, under the same time bound as the search."""
    scope, reader = current(), call.tools.reader
    outcomes = await gather({url: reader.read(url) for url in dict.fromkeys(urls)})
    pages = tuple(opening(_page(url, outcomes[url]), max_chars) for url in urls)
    whole = all(page.status == "read" for page in pages)
    if not whole or any(map(reader.is_local, urls)):
        scope.tally.expires = 0  # No cache entry says when such a page changes.
    return pages


def _page(url: str, outcome: Page | Failure) -> Page:
    if isinstance(outcome, Page):
        return outcome
    current().note(outcome.trouble(url))
    return Page(status="refused", url=url, note=outcome.message)


@verb("web_image_search", tool=True, reuse=search_state, safe=True)
async def web_image_search(call: Call, args: PagedArgs) -> Hits:
    """Find pictures, each with its own address and that of its page."""
    names = ["searxng:images" if n.lower() == "searxng" else n for n in split_engines(args.engines)]
    call.tools.search.router.check_offered(names)
    for name in names:
        if (
            name.lower() != "images"
            and call.tools.search.router.provider(name).category != "images"
        ):
            raise Usage(f"{name} has no pictures. Use commons or searxng.")
    return await _search(call, args, names or ["images"])
