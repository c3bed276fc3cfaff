"""GDELT DOC 2.0: world news, dated by when GDELT first saw each article."""

import json
import re
from datetime import UTC, datetime, timedelta

from pydantic import BaseModel, ValidationError

from toolrooms.engine.bounds import read_time
from toolrooms.engine.failures import Rejected, Unreadable
from toolrooms.engine.operators import SITE_OPERATORS, Operator
from toolrooms.engine.search_providers.provider import Hit, Provider, Query
from toolrooms.engine.upstream.declared import KnownAnswer
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.response import Response
from toolrooms.engine.words import STOP_WORDS

URL = "https://api.gdeltproject.org/api/v2/doc/doc"
SERVICE = Service("gdelt", calls=1, seconds=5, at_once=1, cooldown=60)
COVERAGE_START = datetime(2017, 1, 1, tzinfo=UTC)
WINDOW = timedelta(days=90)
SHORTEST_WINDOW = timedelta(hours=2)
MAX_ROWS = 250
STAMP_ERROR = timedelta(minutes=15)  # Stamps sit on quarter hours, rounded nobody knows which way.
# GDELT's names for the languages that it covers.
_NAMES = """af Afrikaans ar Arabic az Azerbaijani bg Bulgarian bn Bengali bo Tibetan bs Bosnian
ca Catalan cs Czech da Danish de German el Greek en English es Spanish et Estonian fa Persian
fi Finnish fr French gl Galician gu Gujarati he Hebrew hi Hindi hr Croatian hu Hungarian
hy Armenian id Indonesian is Icelandic it Italian ja Japanese ka Georgian kk Kazakh kn Kannada
ko Korean lt Lithuanian lv Latvian mk Macedonian ml Malayalam mn Mongolian mr Marathi ms Malay
ne Nepali nl Dutch nn NorwegianNynorsk no Norwegian pa Punjabi pl Polish pt Portuguese
ro Romanian ru Russian si Sinhalese sk Slovak sl Slovenian so Somali sq Albanian sr Serbian
sv Swedish sw Swahili ta Tamil te Telugu th Thai tr Turkish uk Ukrainian ur Urdu vi Vietnamese
zh Chinese"""
LANGUAGES: dict[str, str] = dict(re.findall(r"(\w+) (\w+)", _NAMES))
_CODES = {name: code for code, name in LANGUAGES.items()}
_SORTS = {"date": "datedesc", "oldest": "dateasc"}
_REFUSALS = re.compile(
    r"too short|too long|too common|illegal character|surrounded by|inside of a|parenthetical"
    r"|invalid query",
    re.IGNORECASE,
)


class _Article(BaseModel, defer_build=True):
    url: str = ""
    title: str = ""
    seendate: str = ""
    language: str = ""


class _Page(BaseModel, defer_build=True):
    articles: list[_Article] = []


class Gdelt(Provider):
    name = "gdelt"
    known = KnownAnswer("India", "2026-01-23", "india")
    category = "news"
    bound_rule = (
        "first seen at least 15 minutes before the bound, within 90 days of it; "
        "headlines only, with the text read from Wayback"
    )
    by_language = by_oldest = True
    empty_seconds = 120.0  # It has been seen to answer {} while throttling.

    def unsuited(self, query: Query) -> str | None:
        if query.bound and query.bound < COVERAGE_START + timedelta(hours=2):
            return "its coverage begins on 2017-01-01"
        if query.lang and query.lang not in LANGUAGES:
            return f"it follows no news in the language {query.lang}"
        return None if keywords(query.text) else "it needs a word of three letters or more"

    def caveat(self, query: Query, now: datetime) -> str | None:
        start = (query.bound or now) - WINDOW
        wanted = query.after or (COVERAGE_START if query.sort == "oldest" else None)
        if wanted and max(wanted, COVERAGE_START) < start:
            return f"gdelt looks back only {WINDOW.days} days, to {start:%Y-%m-%d}."
        return None

    def applied(self, query: Query) -> frozenset[Operator]:
        signed: dict[Operator, tuple[str, ...]] = {
            "+word": query.required,
            "-word": query.forbidden,
        }
        return SITE_OPERATORS | {sign for sign, own in signed.items() if all(map(_term, own))}

    async def search(self, query: Query, http: Http) -> list[Hit]:
        end = query.bound or http.clock.now()
        hits = await self._window(query, end, http)
        if query.bound:
            latest = query.bound - STAMP_ERROR
            kept = [hit for hit in hits if hit.published and hit.published <= latest]
            if hits and not kept and (end := end - timedelta(days=1)) > COVERAGE_START:
                # Rows from up to a day past the end can fill the whole page.
                hits = await self._window(query, end, http)
                kept = [hit for hit in hits if hit.published and hit.published <= latest]
            hits = kept
        # Rows come in every language, and English ones are few among them.
        wanted = ("", query.lang or "en")
        return sorted(hits, key=lambda hit: hit.lang not in wanted)

    async def _window(self, query: Query, end: datetime, http: Http) -> list[Hit]:
        after = min(query.after or COVERAGE_START, end - SHORTEST_WINDOW)
        language = f" sourcelang:{LANGUAGES[query.lang].lower()}" if query.lang else ""
        params = {
            "query": " ".join([keywords(query.text), *_operators(query)]) + language,
            "mode": "artlist",
            "format": "json",
            "maxrecords": MAX_ROWS,
            "sort": _SORTS.get(query.sort, "hybridrel"),
            "startdatetime": f"{max(end - WINDOW, after, COVERAGE_START):%Y%m%d%H%M%S}",
            "enddatetime": f"{end:%Y%m%d%H%M%S}",
        }
        response = await http.request(SERVICE, URL, params=params, dated=True)
        if not response.text.lstrip().startswith("{") and "limit requests" in response.text.lower():
            raise http.throttled(SERVICE, response)
        response.check()
        return [
            Hit(
                title=_tidy(row.title),
                url=row.url,
                published=read_time(row.seendate),
                lang=_CODES.get(row.language, row.language),
                # It matches on its own translation, so a foreign title need hold no query word.
                unshown=query.text if query.lang not in ("", "en") else "",
            )
            for row in _parse(response).articles
        ]


def keywords(text: str) -> str:
    """A query as GDELT takes it: no punctuation, and short words joined to a neighbour."""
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


def _term(words: str) -> str:
    """A word or phrase as GDELT takes it; nothing if it would refuse it."""
    return keywords(f'"{words}"')


def _operators(query: Query) -> list[str]:
    """The query's operators. GDELT requires every word, so `+word` needs none."""
    sites = " OR ".join(f"domain:{domain}" for domain in query.domains)
    wanted = [f"({sites})" if query.domains[1:] else sites] if sites else []
    unwanted = [f"domain:{domain}" for domain in query.exclude] + [*map(_term, query.forbidden)]
    return wanted + [f"-{term}" for term in unwanted if term]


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
