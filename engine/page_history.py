"""A page's versions up to the bound, from a corpus, Wikipedia or the Wayback Machine."""

import re
from datetime import datetime
from typing import NamedTuple, cast

from toolrooms.engine.bounds import as_of
from toolrooms.engine.failures import NotFound, Usage
from toolrooms.engine.reading.page import MAX_VERSIONS, Page, PageVersion
from toolrooms.engine.reading.wayback_addresses import original_url
from toolrooms.engine.reading.wikipedia_addresses import address_of, article_url
from toolrooms.engine.scope import current, within
from toolrooms.engine.search_providers.wayback import Wayback
from toolrooms.engine.search_providers.wikipedia import Wikipedia
from toolrooms.engine.tools import Tools
from toolrooms.engine.upstream.outcomes import sole
from toolrooms.engine.web.guard import web_url

# Without a scheme or a path, only lower case is an address: "Node.js" is a title.
_ADDRESS = r"\w+://\S+|(?i:(?:[\w-]+\.)+[a-z]{2,}/\S*)|(?:[a-z0-9-]+\.)+[a-z]{2,}"


class PageHistory(NamedTuple):
    versions: list[PageVersion]
    """Oldest first, starting with the version that was current at `after`, if any."""
    complete: bool
    """False if there were too many to list."""


async def history(
    tools: Tools, typed: str, lang: str, after: datetime | None
) -> PageHistory | Page:
    """The page's versions; or, if the room's corpora lack it, the `Page` that says why."""
    corpora, is_address = tools.corpus_reader, bool(re.fullmatch(_ADDRESS, typed))
    on_wikipedia = not is_address or address_of(typed) is not None
    if tools.reader.is_local(typed):
        own: Page | None = await corpora.read(typed)
    elif on_wikipedia:
        own = await corpora.article(typed, lang, by_id=True)
    else:
        own = await corpora.capture(typed, "wayback", by_id=True)
    if own is None:
        url = article_url(typed, lang) if on_wikipedia else web_url(typed)
        versions = await _public(tools, "wikipedia" if on_wikipedia else "wayback", url, after)
    elif not own.source.startswith("corpus:") or own.status == "refused":
        return own
    elif not (versions := await corpora.versions(own.url, typed if is_address else "")):
        raise Usage("That document has no date, so it has no versions to compare.")
    stood = [version for version in versions if after and version.date <= after][-1:]
    later = [version for version in versions if not after or version.date > after]
    return PageHistory(stood + later[-MAX_VERSIONS:], len(later) <= MAX_VERSIONS)


async def read_version(tools: Tools, version: PageVersion) -> Page:
    with within(version.date):
        return await tools.reader.read(version.url, archived=True)


async def _public(tools: Tools, name: str, url: str, after: datetime | None) -> list[PageVersion]:
    tools.reader.sites.check_listed(original_url(url))
    source = cast(Wikipedia | Wayback, tools.providers.named(name))
    question = f"versions {url} {after or ''}"
    ask = tools.source_calls.ask(
        name, question, list[PageVersion], lambda: source.versions(url, after)
    )
    if versions := await sole(name, ask):
        return versions
    raise NotFound(f"{name} has no version of that page{as_of(current().bound)}.")
