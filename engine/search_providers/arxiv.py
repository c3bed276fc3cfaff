"""arXiv: papers, each in the version that had been announced by the bound."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from toolrooms.engine.bounds import read_time
from toolrooms.engine.failures import Failure, NotFound, Rejected, SourceFailure, Unreadable
from toolrooms.engine.operators import WORD_OPERATORS, quoted
from toolrooms.engine.reading.page import Page
from toolrooms.engine.scope import current
from toolrooms.engine.search_providers.provider import MAX_HITS, Hit, Provider, Query
from toolrooms.engine.upstream.declared import KnownAnswer
from toolrooms.engine.upstream.retries import retry
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.response import Response
from toolrooms.engine.words import coverage, words

URL = "https://export.arxiv.org/api/query"
SERVICE = Service("arxiv", calls=1, seconds=3, at_once=1, cooldown=180, throttled_by=(429, 406))
MAX_EARLIER_VERSIONS = 100
_FIRST_DAY = datetime(1991, 1, 1, tzinfo=UTC)
_ATOM = "{http://www.w3.org/2005/Atom}"
_TOTAL = "{http://a9.com/-/spec/opensearch/1.1/}totalResults"
_LINK = re.compile(r"https?://arxiv\.org/abs/((?:[a-zA-Z.-]+/)?(\d\d)(\d\d)\.?\d{3,5})v(\d{1,3})")
_ORDERS = {"date": "descending", "oldest": "ascending"}
_ID = r"(?:\d\d(?:0[1-9]|1[0-2])\.\d{4,5}|[a-z-]+(?:\.[a-z]{2})?/\d{7})(?:v\d+)?"
_MARK = r"(?:arxiv[:.] ?|\S*arxiv\.org/(?:abs|pdf|html)/|(?:\S*doi\S*)?10\.48550/arxiv\.)"


class _EmptyPage(Unreadable):
    """arXiv counted results but sent none, which is worth one retry."""


@dataclass(frozen=True, slots=True)
class _Paper:
    """One version of a paper. Comments, journal references and DOIs come later, so are omitted."""

    id: str
    version: int
    first_month: tuple[int, int]
    title: str
    abstract: str
    authors: str
    submitted: datetime

    @property
    def text(self) -> str:
        return f"{self.title}\n{self.abstract}\n{self.authors}"

    @property
    def url(self) -> str:
        return f"https://arxiv.org/abs/{self.id}v{self.version}"

    def public_by(self, bound: datetime | None) -> bool:
        if bound is None:
            return True
        return (
            self.submitted <= bound
            and announced(self.submitted) <= bound
            and self.first_month <= (bound.year, bound.month)  # Catches long moderation holds.
        )


class Arxiv(Provider):
    name = "arxiv"
    known = KnownAnswer("frequency hot Jupiters OGLE transit surveys", "2006-02-01", "0601001")
    category = "academic"
    bound_rule = (
        "the newest version announced by the bound, on arXiv's weekly schedule; "
        "holidays and short moderation holds cannot be seen"
    )
    by_language = by_oldest = True
    operators = WORD_OPERATORS

    def __init__(self, http: Http) -> None:
        self._http = http

    def unsuited(self, query: Query) -> str | None:
        if query.bound and query.bound.year < 1991:
            return "its coverage begins in 1991"
        if query.lang not in ("", "en"):
            return "it is in English"
        return None if words(query.text) else "it needs a word to search for"

    async def search(self, query: Query, http: Http) -> list[Hit]:
        if ids := paper_ids(query.text):
            papers = await self._feed(id_list=",".join(ids), max_results=len(ids))
        else:
            papers = await self._feed(**_search_params(query, http.clock.now()))
        public = {paper.id: paper for paper in papers if paper.public_by(query.bound)}
        public |= await self._earlier([p for p in papers if p.id not in public], query)
        return [
            Hit(
                title=old.title,
                url=old.url,
                snippet=old.abstract,
                published=old.submitted,
                unshown=query.text if ids else old.authors,
            )
            for paper in papers
            if (old := public.get(paper.id)) and query.admits(old.text)
        ]

    async def _earlier(self, revised: list[_Paper], query: Query) -> dict[str, _Paper]:
        """For papers revised after the bound, find the version that was public at it."""
        ids = [f"{paper.id}v{n}" for paper in revised for n in range(1, paper.version)]
        ids = ids[:MAX_EARLIER_VERSIONS]
        try:
            versions = await self._feed(id_list=",".join(ids), max_results=len(ids)) if ids else []
        except SourceFailure as failure:
            current().note(failure.trouble(self.name))
            return {}
        return {
            paper.id: paper
            for paper in sorted(versions, key=lambda paper: paper.version)
            # The match was made on the later text, so it has to hold for this one too.
            if paper.public_by(query.bound)
            and (paper_ids(query.text) or coverage(query.text, paper.text) == 1)
        }

    def holds(self, url: str) -> bool:
        return bool(_LINK.fullmatch(url))

    async def read(self, url: str) -> Page:
        """Read the abstract from the API, since the web page would list later versions."""
        for paper in await self._feed(id_list=url.partition("/abs/")[2], max_results=1):
            if paper.public_by(current().bound):
                return Page(
                    status="read",
                    url=paper.url,
                    title=paper.title,
                    text=f"{paper.authors}\n\n{paper.abstract}".strip(),
                    published=paper.submitted,
                    captured=paper.submitted,
                    source=self.name,
                    note="the abstract of this version",
                )
        raise NotFound("arXiv had announced no such version")

    async def _feed(self, **params: Any) -> list[_Paper]:
        async def attempt() -> list[_Paper]:
            return _parse(await self._http.request(SERVICE, URL, params=params, dated=True))

        def worth(failure: Failure) -> bool:
            return isinstance(failure, _EmptyPage)

        return await retry(self._http.clock, attempt, times=1, pause=0, worth=worth)


def paper_ids(text: str) -> list[str]:
    """The papers that a query names. Among other words, an id needs `arXiv:` or its address."""
    only_ids = re.fullmatch(rf"(?i)(?:(?:arxiv )?{_MARK}?{_ID}(?:\.pdf)?[\s,;]*)+", text)
    mark = f"{_MARK}?" if only_ids else _MARK
    return list(dict.fromkeys(re.findall(rf"(?i){mark}({_ID})(?!\d)", text)))[:MAX_HITS]


def _search_params(query: Query, now: datetime) -> dict[str, Any]:
    def clause(typed: str) -> str:
        return "all:" + quoted(" ".join(re.findall(r"[\w.,]+", typed.lower())))

    clauses = list(dict.fromkeys(map(clause, [*words(query.text), *query.required])))
    if query.bound or query.after:
        start, end = query.after or _FIRST_DAY, query.bound or now
        clauses.append(f"submittedDate:[{start:%Y%m%d%H%M} TO {end:%Y%m%d%H%M}]")
    # It searches today's version, whose words must not rule out an earlier one.
    unwanted = [] if query.bound else map(clause, query.forbidden)
    params = {"search_query": " ANDNOT ".join([" AND ".join(clauses), *unwanted])}
    if order := _ORDERS.get(query.sort):
        # Sort by submission, since the order of last updates would reflect events after the bound.
        params |= {"sortBy": "submittedDate", "sortOrder": order}
    return {**params, "max_results": MAX_HITS}


def announced(submitted: datetime) -> datetime:
    """When a submission became public.

    Each weekday's 14:00 deadline goes out at 20:00, and Friday's on Sunday (US Eastern).
    """
    local = submitted.astimezone(ZoneInfo("America/New_York"))
    day = local + timedelta(days=1 if local.hour >= 14 else 0)
    while day.weekday() > 4:
        day += timedelta(days=1)
    if day.weekday() == 4:
        day += timedelta(days=2)
    return day.replace(hour=20, minute=0, second=0, microsecond=0)


def _parse(response: Response) -> list[_Paper]:
    from defusedxml.ElementTree import ParseError, fromstring  # Not needed at start-up.

    try:
        feed = fromstring(response.body)
    except (ParseError, ValueError, LookupError):
        response.check()
        raise Unreadable("its reply is not an Atom feed") from None
    entries = feed.findall(f"{_ATOM}entry")
    for entry in entries:
        if "arxiv.org/api/errors" in entry.findtext(f"{_ATOM}id", ""):
            reason = response.quote(entry.findtext(f"{_ATOM}summary", ""))
            raise Rejected(f"it refused the query: {reason}")
    response.check()
    if feed.tag != f"{_ATOM}feed":
        raise Unreadable("its reply is not an Atom feed")
    papers = []
    for entry in entries:
        link = _LINK.fullmatch(entry.findtext(f"{_ATOM}id", "").strip())
        submitted = read_time(entry.findtext(f"{_ATOM}updated"))
        if link and submitted:
            year = int(link[2]) + (1900 if link[2] >= "91" else 2000)
            papers.append(
                _Paper(
                    id=link[1],
                    version=int(link[4]),
                    first_month=(year, int(link[3])),
                    title=entry.findtext(f"{_ATOM}title", ""),
                    abstract=" ".join(entry.findtext(f"{_ATOM}summary", "").split()),
                    authors=", ".join(name.text or "" for name in entry.iter(f"{_ATOM}name")),
                    submitted=submitted,
                )
            )
    if entries and not papers:
        raise Unreadable("its entries have no readable id or date")
    if not entries and feed.findtext(_TOTAL, "0").strip() != "0":
        raise _EmptyPage("it counted results but sent none")
    return papers
