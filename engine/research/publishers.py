"""Which site an address belongs to, and which publishers may be treated as authorities."""

import asyncio
import re
from functools import cache
from typing import TYPE_CHECKING

from pydantic import BaseModel

from toolrooms.engine.hosts import host_of, is_http, on_site, outlet_of
from toolrooms.engine.reading.wayback_addresses import original_url
from toolrooms.engine.text import OneLine

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

_DNS_NAME = re.compile(r"(?:[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?\.)+(?:[a-z]{2,63}|xn--[a-z0-9-]+)")
_PRIVATE_ENDINGS = "localhost local localdomain internal lan home corp arpa test invalid onion"


@cache
def _suffixes() -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList  # Reading the list takes a moment.

    return PublicSuffixList()


async def load_suffixes() -> None:
    """Load the public suffix list in a thread. Call it before `site` or `Publisher.fault`."""
    if not _suffixes.cache_info().currsize:
        await asyncio.to_thread(_suffixes)


class Publisher(BaseModel, frozen=True):
    domain: OneLine
    url: OneLine = ""
    field: OneLine = ""
    """What to look for there."""

    def fault(self) -> str | None:
        name = self.domain.lower()
        public = len(name) < 254 and _DNS_NAME.fullmatch(name) and _suffixes().is_private(name)
        if not public or name.rpartition(".")[2] in _PRIVATE_ENDINGS.split():
            return "its domain is not a publisher's public DNS name"
        plain = is_http(self.url) and not re.search(r"[@\\]", self.url)
        if self.url and not (plain and original_url(self.url) == self.url and on(self.url, name)):
            return "its URL is not on its domain"
        return None


def on(url: str, domain: str) -> bool:
    """Whether the address is at that domain or under it."""
    name = outlet_of(original_url(domain))
    return bool(name) and on_site(original_url(url), [name])


def site(url: str) -> str:
    """One name for all the hosts of a publisher. Each document of a corpus is its own site."""
    if not url.startswith("http"):
        return url
    name = host_of(original_url(url))
    if name.rpartition(".")[2].isdigit():
        return name
    return _suffixes().privatesuffix(name) or name
