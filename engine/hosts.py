"""Normalising and comparing host names."""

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
    """The host of a URL, which may lack its scheme; "" if it is not a URL."""
    try:
        parts = urlsplit(url if "://" in url else f"//{url.removeprefix('//')}")
    except ValueError:
        return ""
    return (parts.hostname or "").rstrip(".")


def outlet_of(url: str) -> str:
    """The name by which a URL's site is shown: its host without `www.`."""
    return host_of(url).removeprefix("www.")


def is_http(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def on_site(url: str, domains: Iterable[str]) -> bool:
    """Whether a URL's host is one of the domains, or a subdomain of one."""
    return f".{host_of(url)}".endswith(tuple(f".{domain}" for domain in domains))
