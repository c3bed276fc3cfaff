"""Hacker News, through Algolia."""

from pydantic import BaseModel

from toolrooms.engine.bounds import from_unix
from toolrooms.engine.operators import WORD_OPERATORS
from toolrooms.engine.search_providers.provider import MAX_HITS, Hit, Provider, Query, plain
from toolrooms.engine.upstream.declared import KnownAnswer
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import Http
from toolrooms.engine.words import coverage

BASE = "https://hn.algolia.com/api/v1"
SERVICE = Service("hn", calls=10, seconds=4)


class _Item(BaseModel, defer_build=True):
    """Points and comment counts are today's, so they are not read at all."""

    objectID: str
    created_at_i: int | None = None
    title: str | None = None
    url: str | None = None
    story_text: str | None = None
    story_title: str | None = None
    comment_text: str | None = None


class HackerNews(Provider):
    name = "hn"
    known = KnownAnswer("Waymo driverless", "2018-11-16", "waymo")
    category = "social"
    bound_rule = (
        "posted by the bound, ranked without points; a title or text edited later shows as edited"
    )
    by_language = True
    operators = WORD_OPERATORS

    def unsuited(self, query: Query) -> str | None:
        return None if query.lang in ("", "en") else "it is in English"

    async def search(self, query: Query, http: Http) -> list[Hit]:
        text = " ".join(word.lstrip("-") for word in query.text.split())  # "-" would exclude.
        unwanted = "".join(f" -{word}" for word in query.forbidden if word.isalnum())
        thinned = query.bound or query.domains or query.required or query.forbidden
        count = 100 if thinned else MAX_HITS
        params = {"query": text + unwanted, "tags": "story", "hitsPerPage": count}
        limits = {"<=": query.bound, ">=": query.after}
        if filters := [f"created_at_i{op}{int(at.timestamp())}" for op, at in limits.items() if at]:
            params["numericFilters"] = ",".join(filters)
        # /search breaks ties by today's points, which favours what mattered later.
        route = "search_by_date" if query.bound or query.by_date else "search"
        url = f"{BASE}/{route}"
        items = await http.json(SERVICE, url, list[_Item], "hits", params=params, dated=True)
        # It forgives typos and cannot leave out a phrase, so the operators are checked here.
        hits = [hit for hit in map(_hit, items) if query.admits(f"{hit.title}\n{hit.snippet}")]
        if query.bound:
            hits = [hit for hit in hits if hit.published and hit.published <= query.bound]
            if not query.by_date:
                hits.sort(key=lambda h: -2 * coverage(text, h.title) - coverage(text, h.snippet))
        return hits


def _hit(item: _Item) -> Hit:
    return Hit(
        title=item.title or f"Comment on: {item.story_title or 'a story'}",
        url=item.url or f"https://news.ycombinator.com/item?id={item.objectID}",
        snippet=plain(item.story_text or item.comment_text),
        published=from_unix(item.created_at_i),
    )
