"""Settings of the page reader."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from toolrooms.engine.hosts import host_name
from toolrooms.engine.settings.core import Names, Url

FETCHERS = ("alphaxiv", "endpoint", "jina")


def _domains(entries: tuple[str, ...]) -> tuple[str, ...]:
    domains = []
    for entry in entries:
        parts = urlsplit(entry if "://" in entry else f"//{entry.lstrip('*.')}")
        if not parts.hostname or parts.path.strip("/") or {" ", "*", ";"} & set(parts.netloc):
            raise ValueError(f"{entry} is not a domain such as example.com")
        domains.append(host_name(parts.hostname).removeprefix("www."))
    return tuple(domains)


def _fetchers(entries: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(entry.lower() for entry in entries))
    if names != ("none",) and (unknown := [name for name in names if name not in FETCHERS]):
        raise ValueError(f"{unknown[0]} is no fetcher; list {', '.join(FETCHERS)}, or only none")
    return names


class ReadingSettings:
    """Reading pages"""

    fetch_bytes: int = Field(
        8 * 2**20, ge=1024, description="The most that is kept of a page, after decompression."
    )
    site_seconds: float = Field(1, ge=0, description="Time between two reads from one site.")
    robots: bool = Field(True, description="`off` ignores robots.txt.")
    no_fetch: Annotated[Names, AfterValidator(_domains)] = Field(
        (), description="Comma-separated domains that are never read, with their subdomains."
    )
    fetchers: Annotated[Names, AfterValidator(_fetchers)] = Field(
        (),
        description="Services that may read a page for us, in order: `alphaxiv`, `endpoint`, "
        "`jina`; or `none`. Unset, `endpoint` and `jina` are used once they are configured.",
    )
    browse_endpoint_url: Url | None = Field(None, description="The `endpoint` fetcher's address.")
    jina_reader_price: float = Field(
        0.05, ge=0, description="Dollars per million tokens that Jina's reader returns."
    )
    vision_model: str = Field("", description="The model that reads scanned PDFs.")
    vision_pages: int = Field(8, ge=1, le=16, description="Scanned pages to read of one PDF.")
    chromium: str = Field("", description="The browser for screenshots, if not on the PATH.")
    chromium_sandbox: bool = Field(
        True, description="`off` for a container in which Chromium's sandbox cannot start."
    )
