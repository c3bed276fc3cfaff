"""Whether whoever is asking may use a corpus, a connector or a board.

The dispatcher sets the judge for every command, and the code that opens one asks it, so a
new verb cannot forget to. With no judge, as in the operator's own programs, all is allowed.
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
    """Inside, every use needs this judge's consent as well as the present one's."""
    outer = JUDGE.get()
    token = JUDGE.set(lambda mountable: judge(mountable) and (outer is None or outer(mountable)))
    try:
        yield
    finally:
        JUDGE.reset(token)
