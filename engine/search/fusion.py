"""Merging ranked lists of hits into one, with each page once."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from math import inf
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import parse_qsl, urlencode, urlsplit

from toolrooms.engine.hosts import host_of, is_http
from toolrooms.engine.search_providers.provider import Hit, Sort
from toolrooms.engine.tokens import tokeniser

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_Days = TypeVar("_Days", float, "NDArray[np.float64]")

RANK_OFFSET = 60  # The usual constant of reciprocal-rank fusion.
RECENT_RANK_OFFSET = 5  # So a new hit in 16th place ties with a very old one in first.
STALE = 0.25
_HALF_FRESH_DAYS = 14
_TRACKING = r"utm_.*|fbclid|gclid|mc_[ce]id|ref_src"
_PAPER = r"(?:export\.)?(?:arxiv|alphaxiv)\.org/(?:abs|pdf|html|overview)/(.+?)(?:v\d+)?(?:\.pdf)?"
_TITLE_WORDS_TO_MERGE = 6  # A title this long, repeated, is one story under two addresses.
_SNIPPET_WORDS_TO_MERGE = 20  # A shorter title needs the same snippet too.
_COPIES_WITHIN = timedelta(days=3)
_WIRES = frozenset({"reuters", "ap", "afp", "bloomberg", "dpa"})


def identity(url: str) -> str:
    """A canonical form of a URL, for recognising the same page."""
    try:
        parts = urlsplit(url)
        port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    except ValueError:
        return url
    place = (parts.hostname or "").removeprefix("www.") + port + parts.path.rstrip("/")
    if paper := re.fullmatch(_PAPER, place):
        return f"arxiv:{paper[1]}"
    query = sorted(pair for pair in parse_qsl(parts.query) if not re.fullmatch(_TRACKING, pair[0]))
    return f"{place}?{urlencode(query)}"


def hit_identity(hit: Hit) -> str:
    """A hit's canonical URL. A picture is known by its own, since several may share a page."""
    return identity(hit.image_url or hit.url)


def fuse(rankings: Iterable[list[Hit]], sort: Sort = "relevance") -> list[Hit]:
    """Merge by reciprocal rank. Copies of a story become one hit: the best, or the oldest."""
    stories: list[list[Hit]] = []
    scores: list[float] = []
    places: dict[str, int] = {}
    for ranking in rankings:
        counted = set()
        for rank, hit in enumerate(ranking, 1):
            page, headline = _keys(hit)
            place = places.get(page, places.get(headline, len(stories)))
            if page not in places and place < len(stories) and _far_apart(stories[place][0], hit):
                place = len(stories)  # A headline that recurs, as a daily column's does.
            places.update(dict.fromkeys(filter(None, (page, headline)), place))
            if place == len(stories):
                stories.append([])
                scores.append(0.0)
            stories[place].append(hit)
            if place not in counted:
                counted.add(place)
                scores[place] += 1 / (RANK_OFFSET + rank)
    best_first = (stories[i] for i in sorted(range(len(stories)), key=lambda i: -scores[i]))
    return [
        _as_one(in_order(hits, sort, None) if sort == "oldest" else hits) for hits in best_first
    ]


def in_order(hits: list[Hit], sort: Sort, bound: datetime | None) -> list[Hit]:
    """Reorder hits that are ranked by relevance. Hits with the same date keep their order."""
    dates = [hit.published for hit in hits if hit.published]
    if sort == "relevance" or not dates:
        return hits
    if sort == "recent":
        now = bound or max(dates)
        ranked = enumerate(hits, RECENT_RANK_OFFSET)
        merits = [freshness(hit.published, now) / rank for rank, hit in ranked]
        return [hits[i] for i in sorted(range(len(hits)), key=lambda i: -merits[i])]
    sign = 1 if sort == "oldest" else -1  # Undated hits come last either way.
    return sorted(hits, key=lambda hit: sign * hit.published.timestamp() if hit.published else inf)


def freshness(published: datetime | None, now: datetime) -> float:
    """A weight from 1, for what is new, down to a floor, for what is old or undated."""
    days = max((now - published).total_seconds(), 0) / 86400 if published else inf
    return freshness_after(days)


def freshness_after(days: _Days) -> _Days:
    return STALE + (1 - STALE) / (1 + days / _HALF_FRESH_DAYS)


def _keys(hit: Hit) -> tuple[str, str]:
    """Two keys for merging: the page's identity, and the headline ("" if it is too short)."""
    if not is_http(hit.url):
        return hit.url, ""  # A corpus finds its own copies, from their whole texts.
    words = [token.word for token in tokeniser().tokens(_headline(hit)) if not token.joined]
    if len(words) < _TITLE_WORDS_TO_MERGE:
        words += re.findall(r"\w+", hit.snippet.casefold())
        words = words if len(words) >= _SNIPPET_WORDS_TO_MERGE else []
    return hit_identity(hit), "" if hit.image_url else " ".join(words)


def _headline(hit: Hit) -> str:
    """The hit's title without a trailing outlet or wire service name."""
    site = re.sub(r"\W", "", host_of(hit.url))
    title = hit.title
    while found := re.fullmatch(r"(.+) [-|–—] (.{2,40})", title):
        names = set(re.findall(r"\w+", found[2].casefold())) - {"the"}
        if not (names & _WIRES or any(len(name) > 2 and name in site for name in names)):
            break
        title = found[1]
    return title


def _far_apart(one: Hit, other: Hit) -> bool:
    dates = [hit.published for hit in (one, other) if hit.published]
    return bool(dates) and max(dates) - min(dates) > _COPIES_WITHIN


def _as_one(hits: list[Hit]) -> Hit:
    first = hits[0]
    if len(hits) == 1:
        return first
    # With its query, since an address that differs only by `utm_source` is a copy.
    copies = {(hit_identity(hit), hit.url.partition("?")[2]): hit.copies for hit in hits[::-1]}
    return first.model_copy(
        update={
            "title": next((hit.title for hit in hits if hit.title != hit.url), first.title),
            "snippet": next((hit.snippet for hit in hits if hit.snippet), ""),
            "published": next((hit.published for hit in hits if hit.published), None),
            "engines": tuple(dict.fromkeys(name for hit in hits for name in hit.engines)),
            "via": tuple(dict.fromkeys(name for hit in hits for name in hit.via)),
            "copies": len(copies) - 1 + sum(copies.values()),
        }
    )
