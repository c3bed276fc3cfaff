"""The side effects of a verb, tool or request, modelled on MCP's tool annotations."""

from typing import Any, NamedTuple


class Effect(NamedTuple):
    changes: bool = False
    """False if it is read-only."""
    destructive: bool | None = None
    """Whether it may delete or overwrite, and not only add. None if nobody has said."""
    idempotent: bool = False
    """Doing it again with the same arguments changes nothing more."""
    outside: bool = False
    """Whether the change may lie outside this world's store."""

    @property
    def writes(self) -> bool:
        """True if it is declared to write. One that declares nothing is only assumed to."""
        return self.changes and self.destructive is not None

    @property
    def may_destroy(self) -> bool:
        """As in MCP, an outside change counts as destructive unless it is marked otherwise."""
        return self.outside if self.destructive is None else self.destructive


class Action(NamedTuple):
    """A call with its exact arguments, as it is put to a person for approval."""

    title: str
    arguments: dict[str, Any]
    verb: str = ""
    connector: str = ""
    """Set in place of `verb` for a connector's `tool`, or, with no tool, for an HTTP request."""
    tool: str = ""


READS = Effect(changes=False, destructive=False, idempotent=True)
ADDS = Effect(changes=True, destructive=False)


def of_method(method: str) -> Effect:
    """The effect of an HTTP method. A POST may do anything, so it counts as destructive."""
    if method in ("GET", "HEAD"):
        return READS
    return Effect(True, destructive=True, idempotent=method in ("PUT", "DELETE"), outside=True)
