"""GDELT DOC 2.0: world news, dated by when GDELT first saw each article."""

import json
import re
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel, ValidationError

from engine.bounds import read_time
from engine.failures import Rejected, Unreadable
from engine.search_providers.provider import MAX_HITS, Hit, Provider, Query
from engine.web.client import Http
from engine.web.response import Response
from engine.web.service import Service
from engine.words import STOP_WORDS

URL = "https://api.gdeltproject.org/api/v2/doc/doc"
SERVICE = Service("gdelt", calls=1, seconds=5, at_once=1, cooldown=60)
COVERAGE_START = datetime(2017, 1, 1, tzinfo=UTC)
WINDOW = timedelta(days=90)
STAMP_ERROR = timedelta(minutes=15)  # Stamps sit on quarter hours, rounded nobody knows which way.
_REFUSALS = re.compile(
    r"too short|too long|too common|illegal character|surrounded by|inside of a|parenthetical"
    r"|invalid query",
    re.IGNORECASE,
)


class _Article(BaseModel, defer_build=True):
    url: str = ""
    title: str = ""
    seendate: str = ""


class _Page(BaseModel, defer_build=True):
    articles: list[_Article] = []


class Gdelt(Provider):
    name = "gdelt"
    category = "news"
    bound_rule = (
        "first seen at least 15 minutes before the bound, within 90 days of it; "
        "headlines only, with the text read from Wayback"
    )
    empty_seconds = 120.0  # It has been seen to answer {} while throttling.

    def unsuited(self, query: Query) -> str | None:
        if query.bound and query.bound < COVERAGE_START + timedelta(hours=2):
            return "its coverage begins on 2017-01-01"
        return None if keywords(query.text) else "it needs a word of three letters or more"

    async def search(self, query: Query, http: Http) -> list[Hit]:
        end = query.bound or http.clock.now()
        hits = await self._window(query, end, http)
        if query.bound is None:
            return hits[:MAX_HITS]
        latest = query.bound - STAMP_ERROR
        kept = [hit for hit in hits if hit.published and hit.published <= latest]
        if hits and not kept and (end := end - timedelta(days=1)) > COVERAGE_START:
            # Rows from up to a day past the end can fill the whole page.
            hits = await self._window(query, end, http)
            kept = [hit for hit in hits if hit.published and hit.published <= latest]
        return kept[:MAX_HITS]

    async def _window(self, query: Query, end: datetime, http: Http) -> list[Hit]:
        params = {
            "query": keywords(query.text),
            "mode": "artlist",
            "format": "json",
            "maxrecords": 100,
            "sort": "hybridrel",
            "startdatetime": f"{max(end - WINDOW, COVERAGE_START):%Y%m%d%H%M%S}",
            "enddatetime": f"{end:%Y%m%d%H%M%S}",
        }
        response = await http.request(SERVICE, URL, params=params, dated=True)
        if not response.text.lstrip().startswith("{") and "limit requests" in response.text.lower():
            raise http.throttled(SERVICE, response)
        response.check()
        return [
            Hit(title=_tidy(row.title), url=row.url, published=read_time(row.seendate))
            for row in _parse(response).articles
        ]


def keywords(text: str) -> str:
    """GDELT refuses short words and punctuation, so a short name joins its neighbour."""
    groups: list[list[str]] = []
    for phrase, word in re.findall(r'"([^"]*)"|([^\s"]+)', text):
        parts = re.findall(r"\w+", phrase or re.sub(r"['’]s\b", "", word))
        if not parts or (word and word.lower() in STOP_WORDS and word != "IT"):
            continue
        if groups and min(len(" ".join(parts)), len(" ".join(groups[-1]))) < 3:
            groups[-1] += parts
        else:
            groups.append(parts)
    phrases = [" ".join(group) for group in groups]
    return " ".join(f'"{p}"' if " " in p else p for p in phrases if len(p) > 2)


def _parse(response: Response) -> _Page:
    text = response.text.strip()
    if not text.startswith("{"):
        if _REFUSALS.search(text):
            raise Rejected(f"it refused the query: {response.quote()}")
        raise Unreadable(f"its reply is not JSON {response.quote()}".strip())
    for _ in range(20):
        try:
            return _Page.model_validate(json.loads(text, strict=False))
        except json.JSONDecodeError as error:  # Titles sometimes carry a stray backslash.
            text = f"{text[: error.pos]} {text[error.pos + 1 :]}"
        except (ValidationError, ValueError, RecursionError):
            break
    raise Unreadable("its reply is broken JSON")


def _tidy(title: str) -> str:
    """Undo the blanks that GDELT puts round punctuation."""
    title = re.sub(r"(?<=\d) ([,.]) (?=\d)", r"\1", title)
    return re.sub(r" ([,.;:!?%)])", r"\1", title).replace("( ", "(")
