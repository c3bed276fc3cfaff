"""From a remote input, as the user wrote it, to its files and their size."""

import asyncio
import re
from collections.abc import Sequence

from toolrooms.engine.corpus.remote import common_crawl, hugging_face
from toolrooms.engine.corpus.remote.files import (
    PATIENCE_SECONDS,
    FileClient,
    RemoteFile,
    http_settings,
    length_of,
    version_of,
)
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.failures import Failure, SetupError
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.guard import web_url

_REMOTE = re.compile(r"[a-z][a-z0-9+]*://|cc-news:", re.IGNORECASE)
_ADDRESSES = Service("download", built_in=False, patience=PATIENCE_SECONDS)
_NO_HEAD = (400, 403, 405, 501)
"""Statuses for HEAD after which GET may still work, as with a URL signed only for GET."""


def is_remote(text: str) -> bool:
    return bool(_REMOTE.match(text))


def shown(text: str) -> str:
    """An address without its user and query, which may hold keys."""
    is_web = text.lower().startswith("http")
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", text) if is_web else text


def list_files(
    inputs: Sequence[str], settings: Settings, report: Reporter
) -> dict[str, list[RemoteFile]]:
    """The files of each input. Their size is reported, and none is fetched."""

    async def list_all() -> dict[str, list[RemoteFile]]:
        found = {}
        async with FileClient.open(http_settings(settings)) as client:
            for text in inputs:
                try:
                    found[text] = await _files(text, client, settings, report)
                except Failure as failure:
                    cause = settings.redact(failure.message)
                    raise SetupError(f"Cannot fetch {shown(text)}: {cause}") from None
        return found

    found = asyncio.run(list_all())
    report.warn(f"The input to fetch is {_amount([f for some in found.values() for f in some])}.")
    return found


async def _files(
    text: str, client: FileClient, settings: Settings, report: Reporter
) -> list[RemoteFile]:
    match text.partition(":")[0].lower():
        case "hf":
            return await hugging_face.files(text, client, settings.hf_token, report)
        case "cc-news":
            return await common_crawl.files(text, client, report)
        case "http" | "https":
            return [await _address(web_url(text), client)]
    raise SetupError(f"{text}: an input that is fetched begins https://, hf:// or cc-news:.")


async def _address(url: str, client: FileClient) -> RemoteFile:
    head = await client.ask(_ADDRESSES, url, "HEAD")
    if head.status in _NO_HEAD:
        return RemoteFile(url, shown(url), _ADDRESSES)
    head.check()
    return RemoteFile(url, shown(url), _ADDRESSES, length_of(head) or None, version_of(head))


def _amount(files: list[RemoteFile]) -> str:
    from rich.filesize import decimal

    count = f"{len(files):,} files" if len(files) > 1 else "1 file"
    size = decimal(sum(file.weight for file in files))
    unknown = sum(file.size is None and not file.likely_size for file in files)
    if unknown == len(files):
        return f"{count} of unknown size"
    if unknown:
        return f"{count}, {size} without the {unknown:,} of unknown size"
    return f"{count}, about {size}" if any(f.likely_size for f in files) else f"{count}, {size}"
