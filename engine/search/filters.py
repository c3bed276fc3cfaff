"""Applying a query's operators to hits, and reporting those that could not be applied."""

from collections.abc import Iterator

from toolrooms.engine.failures import Trouble, adjusted
from toolrooms.engine.hosts import is_http, on_site
from toolrooms.engine.operators import quoted
from toolrooms.engine.reading.wayback_addresses import original_url
from toolrooms.engine.search_providers.provider import Hit, Provider, Query
from toolrooms.engine.words import has_phrase


def filtered(provider: Provider, query: Query, hits: list[Hit]) -> list[Hit]:
    """Drop hits that break the operators. Only a local index is trusted to have applied them."""
    trusted = provider.applied(query) if provider.local else ()
    forbidden = () if "-word" in trusted else query.forbidden
    return [
        hit
        for hit in hits
        if "site:" in trusted or _on_wanted_site(hit, query)
        if not any(has_phrase(words, f"{hit.title}\n{hit.snippet}") for words in forbidden)
    ]


def unapplied(provider: Provider, query: Query) -> Iterator[Trouble]:
    name, applied = provider.name, provider.applied(query)
    if query.required and "+word" not in applied:
        typed = " ".join(f"+{quoted(words)}" for words in query.required)
        yield adjusted("query", f"{typed} was not applied by {name}, so its hits may lack that.")
    if query.forbidden and "-word" not in applied:
        typed = " ".join(f"-{quoted(words)}" for words in query.forbidden)
        checked = "only its titles and snippets were checked"
        yield adjusted("query", f"{typed} was not applied by {name}; {checked}.")
    if (query.domains or query.exclude) and provider.local and "site:" not in applied:
        yield adjusted("query", f"site: was not applied by {name}.")
    if query.sort == "oldest" and not provider.by_oldest and not provider.local:
        yield adjusted("sort", f"{name} cannot look for its oldest, so it may have older hits.")


def _on_wanted_site(hit: Hit, query: Query) -> bool:
    if not (query.domains or query.exclude) or not is_http(hit.url):
        return True
    addresses = hit.url, original_url(hit.url)  # A capture is on the site that was captured too.
    wanted = not query.domains or any(on_site(url, query.domains) for url in addresses)
    return wanted and not any(on_site(url, query.exclude) for url in addresses)
