"""The things that stand in rooms: people, agents and items."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from toolrooms.engine.access import Mountable
from toolrooms.world.state.command_lock import CommandLock

if TYPE_CHECKING:
    from toolrooms.world.session import Session
    from toolrooms.world.view import Result

Role = Literal["player", "builder", "admin"]
RANK: dict[str, int] = {"player": 0, "builder": 1, "admin": 2}
Approver = Literal["none", "builder", "admin"]
CODE_GATE = "world.code"
SHELL_GATE = "shell.exec"
GATES = (CODE_GATE, SHELL_GATE)

Continuation = Callable[[Any], Awaitable["Result"]]
"""Produces the next part of a reply. It is passed the `Call` of the `more` command."""


class ShownHit(NamedTuple):
    """A hit or a page, as `pin` keeps it."""

    url: str
    title: str
    date: datetime | None = None
    needs: frozenset[Mountable] = frozenset()
    """The restricted corpora and connectors that it came from."""
    number: int = 0
    bound: datetime | None = None
    """A board's entries have numbers and bounds of their own. Other hits have their list's."""


class LastSearch(NamedTuple):
    """The numbered list that was shown last, which `read N` and `pin N` refer to."""

    bound: datetime | None
    hits: tuple[ShownHit, ...]
    open: Callable[[Any, int, Any], Awaitable[Any]] | None = None
    """Opens a hit that is not a web page, given the `Call`, an index and the `PageArgs`."""

    @property
    def urls(self) -> tuple[str, ...]:
        return tuple(hit.url for hit in self.hits)

    def numbered(self) -> dict[int, ShownHit]:
        """Each hit by the number that it was shown with, and with its bound."""
        return {
            hit.number or place: hit if hit.number else hit._replace(bound=self.bound)
            for place, hit in enumerate(self.hits, 1)
        }


def _live(**default: Any) -> Any:
    """A field that is not stored."""
    return field(init=False, repr=False, **default)


@dataclass(slots=True, eq=False)
class Entity:
    """A person or an agent. Change a stored field only through `World.change`."""

    name: str
    room: str
    kind: Literal["person", "agent"] = "person"
    description: str = ""
    role: Role = "player"
    gates: list[str] = field(default_factory=list)
    password: str | None = field(default=None, repr=False)
    """An Argon2 hash; None if the account cannot log in with a password."""
    timelock: datetime | None = None
    preferences: dict[str, Any] = field(default_factory=dict)
    banned: bool = False
    """No door lets it in, by password or by token."""
    ignoring: list[str] = field(default_factory=list)
    """The ids of the entities that it ignores."""

    id: str = _live()
    sessions: list["Session"] = _live(default_factory=list)
    command_lock: CommandLock = _live(default_factory=CommandLock)
    """Held while one of its commands runs."""
    home: str = _live(default="")
    """For a resident or a stand-in, the room that it may always use."""
    came_from: str = _live(default="")
    """The room that it last walked or jumped out of."""
    saving: asyncio.Lock = _live(default_factory=asyncio.Lock)
    last_search: LastSearch | None = _live(default=None)
    last_page: tuple[ShownHit, datetime | None] | None = _live(default=None)
    """The page read last, with the bound under which it was read."""
    more: tuple[datetime | None, Continuation] | None = _live(default=None)
    confined_to: str | None = _live(default=None)
    """The room of the token that gave its last command, if that token has one."""

    def __post_init__(self) -> None:
        self.id = self.name.lower()

    def may(self, need: str) -> bool:
        """Whether it holds a role, or a gate."""
        if need in RANK:
            return RANK[self.role] >= RANK[need]
        return need in self.gates or (need == CODE_GATE and self.role == "admin")

    def record(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.init}


@dataclass(slots=True, eq=False)
class PortableItem:
    """An item. Its name and description come from the world file; only its place is stored."""

    id: str
    name: str
    description: str
    fixed: bool
    place: str
    """A room's id, or `@` and the id of the entity that carries it."""


def hands(entity: Entity) -> str:
    return f"@{entity.id}"
