"""What a verb, a tool or a request does besides answering, in the terms of MCP's tool hints."""

from typing import NamedTuple


class Effect(NamedTuple):
    changes: bool = False
    """False if it is read-only."""
    destructive: bool | None = None
    """Whether it may delete or overwrite, and not only add. None if nobody has said."""
    idempotent: bool = False
    """Doing it again with the same arguments changes nothing more."""


READS = Effect(changes=False, destructive=False, idempotent=True)
ADDS = Effect(changes=True, destructive=False)


def of_method(method: str) -> Effect:
    """Of an HTTP request. A POST may do anything, so it counts as destructive."""
    if method in ("GET", "HEAD"):
        return READS
    return Effect(changes=True, destructive=True, idempotent=method in ("PUT", "DELETE"))
