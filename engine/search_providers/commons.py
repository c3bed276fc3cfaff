"""Pictures from Wikimedia Commons."""

from typing import Annotated, Any

from pydantic import AliasPath, BaseModel, Field

from toolrooms.engine.failures import Outage, SourceFailure, Unreachable
from toolrooms.engine.operators import WORD_OPERATORS
from toolrooms.engine.reading.mediawiki import Error, listed, robot_refusal, wikimedia
from toolrooms.engine.search_providers.provider import Api, Hit, Query, hit, plain
from toolrooms.engine.settings import Settings
from toolrooms.engine.web.response import Response

URL = "https://commons.wikimedia.org/w/api.php"


def _about(name: str) -> Any:
    return Field("", validation_alias=AliasPath("extmetadata", name, "value"))


class _Info(BaseModel, defer_build=True):
    url: str = ""
    descriptionurl: str = ""
    licence: Any = _about("LicenseShortName")
    artist: Any = _about("Artist")
    description: Any = _about("ImageDescription")
    categories: Any = _about("Categories")


class _File(BaseModel, defer_build=True):
    title: str = ""
    index: int = 0
    imageinfo: list[_Info] = []


class _Reply(BaseModel, defer_build=True):
    files: Annotated[list[_File], listed] = Field([], validation_alias=AliasPath("query", "pages"))
    error: Error | None = None


class Commons(Api):
    name = "commons"
    other_names = ("wikimedia",)
    category = "images"
    pages = True
    operators = WORD_OPERATORS
    retried = (Outage, Unreachable)  # Its allowance is by the minute.

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.service = wikimedia(settings)

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        params = {
            "action": "query",
            "format": "json",
            "generator": "search",
            "gsrnamespace": 6,
            "gsrsearch": " ".join(["filetype:bitmap|drawing", query.text, *query.word_operators()]),
            "gsrlimit": query.count,
            "gsroffset": (query.page - 1) * query.count,
            "prop": "imageinfo",
            "iiprop": "url|size|mime|extmetadata",
        }
        return URL, {"params": params}

    def refusal(self, response: Response) -> SourceFailure | None:
        return robot_refusal(response) or super().refusal(response)

    def parse(self, response: Response, query: Query) -> list[Hit]:
        reply = response.parse(_Reply)
        if reply.error:
            raise reply.error.failure(response)
        ranked = sorted(reply.files, key=lambda file: file.index)
        return [_hit(file.title, info) for file in ranked for info in file.imageinfo[:1]]


def _hit(title: str, info: _Info) -> Hit:
    about = (plain(str(part)) for part in (info.licence, info.artist, info.description))
    return hit(
        info.descriptionurl,
        title.removeprefix("File:"),
        "; ".join(filter(None, about)),
        image_url=info.url,
        page_url=info.descriptionurl,
        unshown=str(info.categories),
    )
