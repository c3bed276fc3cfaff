"""Merging ranked lists of hits into one, with each page once."""

import re
from collections.abc import Iterable
from datetime import datetime
from math import inf
from urllib.parse import parse_qsl, urlencode, urlsplit

from toolrooms.engine.search_providers.provider import Hit, Sort

RANK_OFFSET = 60  # The usual constant of reciprocal-rank fusion.
_RECENT_RANK_OFFSET = 5  # So a new hit in 16th place ties with a very old one in first.
_STALE = 0.25
_HALF_FRESH_DAYS = 14
_TRACKING = r"utm_.*|fbclid|gclid|mc_[ce]id|ref_src"
_PAPER = r"(?:export\.)?(?:arxiv|alphaxiv)\.org/(?:abs|pdf|html|overview)/(.+?)(?:v\d+)?(?:\.pdf)?"
_TITLE_WORDS_TO_MERGE = 6  # A title this long, repeated, is one story under two addresses.


def identity(url: str) -> str:
    """What two addresses of one page have in common."""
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
    """Several pictures may share one page."""
    return identity(hit.image_url or hit.url)


def fuse(rankings: Iterable[list[Hit]]) -> list[Hit]:
    merged: list[Hit] = []
    scores: list[float] = []
    places: dict[str, int] = {}
    for ranking in rankings:
        counted = set()
        for rank, hit in enumerate(ranking, 1):
            keys = _keys(hit)
            place = next((places[key] for key in keys if key in places), len(merged))
            places.update(dict.fromkeys(keys, place))
            if place == len(merged):
                merged.append(hit)
                scores.append(0.0)
            else:
                merged[place] = _merge(merged[place], hit)
            if place not in counted:
                counted.add(place)
                scores[place] += 1 / (RANK_OFFSET + rank)
    return [merged[i] for i in sorted(range(len(merged)), key=lambda i: -scores[i])]


def in_order(hits: list[Hit], sort: Sort, bound: datetime | None) -> list[Hit]:
    """From best first to the order asked for. Hits of one time keep their order."""
    dates = [hit.published for hit in hits if hit.published]
    if sort == "relevance" or not dates:
        return hits
    if sort == "recent":
        now = bound or max(dates)
        ranked = enumerate(hits, _RECENT_RANK_OFFSET)
        merits = [freshness(hit.published, now) / rank for rank, hit in ranked]
        return [hits[i] for i in sorted(range(len(hits)), key=lambda i: -merits[i])]
    sign = 1 if sort == "oldest" else -1  # Undated hits come last either way.
    return sorted(hits, key=lambda hit: sign * hit.published.timestamp() if hit.published else inf)


def freshness(published: datetime | None, now: datetime) -> float:
    """A weight from 1, for what is new, down to a floor, for what is old or undated."""
    days = max((now - published).total_seconds(), 0) / 86400 if published else inf
    return _STALE + (1 - _STALE) / (1 + days / _HALF_FRESH_DAYS)


def _keys(hit: Hit) -> list[str]:
    """Two hits that share one of these are one page."""
    if not hit.url.startswith(("http://", "https://")):
        return [hit.url]  # A corpus may hold many documents under one title.
    keys, title = [hit_identity(hit)], re.findall(r"\w+", hit.title.casefold())
    if len(title) >= _TITLE_WORDS_TO_MERGE and not hit.image_url:
        keys.append(" ".join(title))
    return keys


def _merge(first: Hit, other: Hit) -> Hit:
    return first.model_copy(
        update={
            "title": first.title if first.title != first.url else other.title,
            "snippet": first.snippet or other.snippet,
            "published": first.published or other.published,
            "engines": tuple(dict.fromkeys(first.engines + other.engines)),
            "via": tuple(dict.fromkeys(first.via + other.via)),
        }
    )
