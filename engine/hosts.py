"""Names of hosts."""

from contextlib import suppress
from urllib.parse import unquote


def host_name(host: str) -> str:
    """One spelling for each name: lower-case ASCII with no final dot."""
    host = unquote(host).lower()
    with suppress(UnicodeError):
        host = host.encode("idna").decode()
    return host.rstrip(".")
