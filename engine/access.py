"""The access check for corpora, connectors and boards.

The dispatcher puts a check (the "judge") in a context variable for each command, and the code that
opens a resource calls it, so a new verb cannot forget to. With no judge, as in the operator's own
programs, everything is allowed.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple

from toolrooms.engine.failures import Denied
from toolrooms.engine.text import shorten


class Mountable(NamedTuple):
    """Something that a room can mount."""

    kind: Literal["corpus", "connector", "board"]
    name: str

    @classmethod
    def corpus(cls, name: str) -> "Mountable":
        return cls("corpus", name.casefold())  # Some file systems ignore case.

    @classmethod
    def connector(cls, name: str) -> "Mountable":
        return cls("connector", name.lower())

    def refusal(self) -> Denied:
        name = shorten(self.name, 60)
        return Denied(f"The {self.kind} {name} is kept to the rooms that mount it.")


Judge = Callable[[Mountable], bool]
JUDGE: ContextVar[Judge | None] = ContextVar("judge", default=None)


def is_allowed(mountable: Mountable) -> bool:
    judge = JUDGE.get()
    return judge is None or judge(mountable)


def require(mountable: Mountable) -> None:
    """Raises Denied."""
    if not is_allowed(mountable):
        raise mountable.refusal()


@contextmanager
def also_judged_by(judge: Judge) -> Iterator[None]:
    """Within the block, a resource is allowed only if both this judge and the outer one agree."""
    outer = JUDGE.get()
    token = JUDGE.set(lambda mountable: judge(mountable) and (outer is None or outer(mountable)))
    try:
        yield
    finally:
        JUDGE.reset(token)
