"""The verbs that read a page. Each names its arguments, and all read through `_one_page`."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field

from toolrooms.engine.corpus.corpora import mounted
from toolrooms.engine.failures import Failure, Usage
from toolrooms.engine.reading.wayback_addresses import capture_at
from toolrooms.engine.reading.wikipedia_addresses import article_url
from toolrooms.engine.text import Clean
from toolrooms.engine.upstream.outcomes import gather
from toolrooms.engine.words import unwrapped
from toolrooms.world.call import Call
from toolrooms.world.rooms.search.asking import Language
from toolrooms.world.rooms.search.offline import offline_advice
from toolrooms.world.rooms.search.pages import (
    PageArgs,
    PageView,
    cursor_for,
    not_read,
    opening,
    show_asked,
    show_pages,
)
from toolrooms.world.verb import Bound, Positional, Text, Word, verb
from toolrooms.world.view import Line, View

MAX_URLS = 5

Address = Annotated[Word, AfterValidator(unwrapped), Field(description="The page's address.")]
Via = Annotated[
    Literal["direct", "jina", "alphaxiv", "endpoint"] | None,
    Field(description="Use only this way of fetching."),
]


async def _one_page(call: Call, args: PageArgs, url: str, asked: str = "", **how: Any) -> PageView:
    """`asked` is what the caller typed for it, if that was not its address."""
    page = await call.tools.reader.read(url, **how)
    with offline_advice(call):
        return await show_asked(call, page, args, asked or url)


class FetchArgs(PageArgs):
    url: Address
    asof: Bound = None


@verb("fetch", tool=True, safe=True)
async def fetch(call: Call, args: FetchArgs) -> PageView:
    """Read a page as it was captured at or before a date; never the live page."""
    local = mounted() or call.tools.reader.is_local(args.url)
    if not (call.bound or args.asof or local or capture_at(args.url)):
        raise Usage(f"Say as of when: {call.verb.name} {args.url} asof:2024-11-04")
    return await _one_page(call, args, args.url, archived=True)


class WebFetchArgs(FetchArgs):
    via: Via = None


@verb("web fetch", tool=True, safe=True)
async def web_fetch(call: Call, args: WebFetchArgs) -> PageView:
    """Read a page's main text: live, or with asof: as it was captured by that date."""
    return await _one_page(call, args, args.url, via=args.via)


class WikiArgs(PageArgs):
    title: Annotated[
        Text, AfterValidator(unwrapped), Field(description="The article's title or address.")
    ]
    asof: Bound = None
    lang: Language = Field("", description="Which Wikipedia, as a code such as `de`; else English.")


@verb("wiki", tool=True, safe=True)
async def wiki(call: Call, args: WikiArgs) -> PageView:
    """Read a Wikipedia article as it stands, or as it stood on a date."""
    if page := await call.tools.corpus_reader.article(args.title, args.lang):
        return await show_asked(call, page, args, args.title)
    return await _one_page(call, args, article_url(args.title, args.lang), args.title)


def _addresses(given: Any) -> Any:
    if isinstance(given, str):  # A comma inside an address stays.
        given = [url for word in given.split() if (url := word.strip(","))]
    if isinstance(given, list) and not 1 <= len(given) <= MAX_URLS:
        raise ValueError(f"give 1 to {MAX_URLS} addresses, not {len(given)}")
    return given


class WebReadArgs(PageArgs):
    urls: Annotated[
        list[Annotated[Clean, AfterValidator(unwrapped)]],
        BeforeValidator(_addresses, json_schema_input_type=list[str] | str),
        Positional(rest=True),
    ] = Field(
        validation_alias=AliasChoices("urls", "url"), description=f"Up to {MAX_URLS} addresses."
    )
    asof: Bound = None
    via: Via = None


class Pages(PageView):
    """Every page asked for. The fields at the top repeat the first one that was read."""

    pages: list[PageView]

    def lines(self) -> Sequence[Line]:
        return [line for page in self.pages for line in (Line(""), *page.lines())][1:]

    def as_views(self) -> Sequence[View]:
        return [view for page in self.pages for view in page.as_views()]

    def next_steps(self) -> Sequence[str]:
        return ["more"] if any(page.next_steps() for page in self.pages) else []


@verb("web_read", tool=True, safe=True)
async def web_read(call: Call, args: WebReadArgs) -> Pages:
    """Read up to five pages side by side. Each has its own status."""
    reader, cursors = call.tools.reader, []
    asks = {url: reader.read(url, via=args.via) for url in dict.fromkeys(args.urls)}
    for url, outcome in (await gather(asks)).items():
        if isinstance(outcome, Failure):
            raise outcome
        cursors.append(await cursor_for(call, outcome, args, url))
    return await show_pages(call, cursors, lambda first, views: Pages(**dict(first), pages=views))


class ScreenshotArgs(PageArgs):
    url: Address
    full_page: bool = Field(False, description="Go on below the first screen.")


class Screenshot(PageView):
    image: str
    """A PNG in base64."""
    mime_type: str = "image/png"
    width: int
    height: int

    def lines(self) -> Sequence[Line]:
        picture = f"Screenshot: a PNG of {self.width} by {self.height} pixels, in data.image."
        return [Line(picture, "dim"), *super().lines()]

    def as_views(self) -> Sequence[View]:
        return [self.lines()[0], *super().as_views()]

    def is_bulky(self) -> bool:
        return True


@verb("web_screenshot", tool=True)
async def web_screenshot(call: Call, args: ScreenshotArgs) -> Screenshot:
    """Open a live page in a browser; return a PNG and the text of the same visit."""
    shot = await call.tools.screenshots.shoot(args.url, full_page=args.full_page)
    page = shot.page
    if not shot.image or (page.status == "read" and page.text):
        view = await show_asked(call, page, args, args.url)
    else:
        view = opening(page, 0)
    result = Screenshot(**dict(view), image=shot.image, width=shot.width, height=shot.height)
    if page.status != "read":
        raise not_read(page, view.refusal(), result)
    return result
