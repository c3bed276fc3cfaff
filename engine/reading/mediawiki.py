"""The replies of the MediaWiki Action API, in either format version, and its errors."""

from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, BaseModel, BeforeValidator, Field

from toolrooms.engine.failures import (
    Blocked,
    Outage,
    Rejected,
    SourceFailure,
    Throttled,
    Unreadable,
)
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.response import Response

# Version 1 writes a true flag as "", and keys pages by their id.
Flag = Annotated[bool, BeforeValidator(lambda value: value is not False)]
listed = BeforeValidator(lambda pages: list(pages.values()) if isinstance(pages, dict) else pages)


class Revision(BaseModel, defer_build=True):
    revid: int = 0
    timestamp: str = ""
    sha1hidden: Flag = False
    """Its text is hidden."""
    content: str | None = Field(
        None,
        validation_alias=AliasChoices(
            AliasPath("slots", "main", "content"), AliasPath("slots", "main", "*")
        ),
    )


class WikiPage(BaseModel, defer_build=True):
    pageid: int = 0
    title: str = ""
    missing: Flag = False
    invalid: Flag = False
    revisions: list[Revision] = []
    snippet: str = ""
    timestamp: str = ""


class WikiAnswer(BaseModel, defer_build=True):
    search: list[WikiPage] | None = None
    pages: Annotated[list[WikiPage], listed] = []


class Error(BaseModel, defer_build=True):
    """These come with HTTP 200."""

    code: str = ""
    info: str = ""

    def failure(self, response: Response) -> SourceFailure:
        said = response.quote(f"{self.code}: {self.info}")
        if self.code in ("ratelimited", "maxlag"):
            return Throttled(said)
        passing = self.code.startswith(("cirrussearch", "internal"))
        return Outage(said) if passing else Rejected(said)


class _Envelope(BaseModel, defer_build=True):
    query: WikiAnswer | None = None
    error: Error | None = None


def wikimedia(settings: Settings) -> Service:
    """One allowance covers every Wikimedia site, and depends on giving a contact."""
    if settings.contact:
        return Service("wikipedia", calls=200, seconds=60, at_once=1, patience=10)
    advice = " (set TOOLROOMS_CONTACT for 20 times the allowance)"
    return Service("wikipedia", calls=10, seconds=60, at_once=1, patience=10, advice=advice)


def robot_refusal(response: Response) -> Blocked | None:
    if response.status != 403:
        return None
    return Blocked(
        "blocked under its robot policy (HTTP 403); "
        "set TOOLROOMS_CONTACT to your own e-mail address or URL"
    )


async def query(
    http: Http, service: Service, url: str, follow_ups: int = 0, **params: Any
) -> WikiAnswer:
    params = {"action": "query", "format": "json", "formatversion": 2, **params}
    response = await http.request(service, url, params=params, dated=True, follow_ups=follow_ups)
    if refusal := robot_refusal(response):
        raise refusal
    response.check()
    reply = response.parse(_Envelope)
    if error := reply.error:
        failure = error.failure(response)
        raise http.throttled(service, response) if isinstance(failure, Throttled) else failure
    if reply.query is None:
        raise Unreadable("its reply has no query")
    return reply.query
