"""Which addresses a user's URL may reach: public ones, and those that the operator allows."""

import asyncio
import ipaddress
import re
import socket
from collections.abc import Collection
from contextlib import suppress
from urllib.parse import unquote, urlsplit, urlunsplit

from toolrooms.engine.failures import Forbidden, Unreachable
from toolrooms.engine.hosts import host_name

MAX_URL_CHARS = 4096
_SCHEME = r"(?i)[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))"
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_UNICAST_V6 = ipaddress.ip_network("2000::/3")
# Special ranges that some Python releases count as global.
_SPECIAL = tuple(
    map(ipaddress.ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "3fff::/20"))
)


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        if inner := ip.ipv4_mapped or ip.sixtofour:
            ip = inner
        elif ip in _NAT64:
            ip = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)
        elif ip not in _UNICAST_V6:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in net for net in _SPECIAL)


def web_url(typed: str) -> str:
    """The http(s) URL that was meant, without its fragment. A bare host gets https."""
    url = typed.strip() if re.match(_SCHEME, typed.strip()) else f"https://{typed.strip()}"
    if len(url) > MAX_URL_CHARS:
        raise Forbidden(f"a URL may have at most {MAX_URL_CHARS} characters")
    try:
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
    except ValueError as error:
        raise Forbidden(f"that is not a valid URL ({error})") from None
    if parts.scheme not in ("http", "https") or not host:
        raise Forbidden("only http:// and https:// addresses can be read")
    if parts.username is not None:
        raise Forbidden("a URL may not carry a user name or password")
    return urlunsplit(parts._replace(path=_resolved(parts.path), fragment=""))


def _resolved(path: str) -> str:
    """Without dot segments, so that robots.txt is asked about the path that is sent."""
    kept: list[str] = []
    for segment in (segments := path.split("/")[1:]):
        if unquote(segment) == "..":
            del kept[-1:]
        elif unquote(segment) != ".":
            kept.append(segment)
    if segments and unquote(segments[-1]) in (".", ".."):
        kept.append("")
    return "".join(f"/{segment}" for segment in kept)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return f".{host_name(host)}".endswith(".localhost")


def plainly_private(host: str) -> bool:
    """Whether the host is private without a DNS look-up: `localhost`, or an IP in any notation."""
    name = host_name(host)
    if f".{name}".endswith(".localhost"):
        return True
    with suppress(OSError, ValueError):
        name = socket.inet_ntoa(socket.inet_aton(name))
    try:
        return not is_public(name)
    except ValueError:
        return False


def destination(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return unquote(parts.hostname or ""), parts.port or (443 if parts.scheme == "https" else 80)


def check_name(host: str, port: int, allowed: Collection[str]) -> None:
    """The part of the guard that needs no look-up."""
    if plainly_private(host):
        _refuse_unless_allowed(host, port, allowed)


async def vetted_addresses(host: str, port: int, allowed: Collection[str]) -> list[str]:
    """The addresses to connect to. If any one of a name's addresses is private, none is used."""
    check_name(host, port, allowed)
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise Unreachable(f"the name {host} does not resolve") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    if not all(map(is_public, addresses)):
        _refuse_unless_allowed(host, port, allowed)
    return addresses


def _refuse_unless_allowed(host: str, port: int, allowed: Collection[str]) -> None:
    if (f"[{host}]:{port}" if ":" in host else f"{host}:{port}").lower() not in allowed:
        raise Forbidden(f"{host} is not a public address")
