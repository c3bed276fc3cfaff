"""Names of hosts."""

from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote, urlsplit


def host_name(host: str) -> str:
    """One spelling for each name: lower-case ASCII with no final dot."""
    host = unquote(host).lower()
    with suppress(UnicodeError):
        host = host.encode("idna").decode()
    return host.rstrip(".")


def host_of(url: str) -> str:
    """Of an address, which may lack its scheme; nothing if it is no address."""
    try:
        parts = urlsplit(url if "://" in url else f"//{url.removeprefix('//')}")
    except ValueError:
        return ""
    return (parts.hostname or "").rstrip(".")


def on_site(url: str, domains: Iterable[str]) -> bool:
    """Whether an address is on one of the domains, or under one."""
    return f".{host_of(url)}".endswith(tuple(f".{domain}" for domain in domains))
