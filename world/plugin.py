"""The one interface for a source of verbs: built-ins, kits, scripts, macros and connectors."""

from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Collection,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from toolrooms.engine.access import Judge
from toolrooms.world.problems import Place, Problem
from toolrooms.world.spec import RoomSpec, WorldSpec
from toolrooms.world.spec.commands import CommandSpec
from toolrooms.world.spec.kits import Mount
from toolrooms.world.state.entity import Entity
from toolrooms.world.verb import Verb

if TYPE_CHECKING:
    from toolrooms.world.call import Call, CommandPath
    from toolrooms.world.layout import Layout
    from toolrooms.world.world import World

Found = tuple[Place, Verb] | Problem
"""A verb and its location in the world file, or a problem found there."""


@dataclass(slots=True)
class Table:
    """The verb table being filled: one room's, or with no `room` the one that works everywhere."""

    world: WorldSpec
    file: Path | None
    reserved: Collection[str]
    """The first words that no macro may take."""
    room_id: str = ""
    room: RoomSpec | None = None
    taken: set[str] = field(default_factory=set)
    """The names that work everywhere, and those that earlier plugins gave here."""
    is_open: Judge = lambda mountable: True
    """Whether everyone may use a corpus or connector, so that a verb here may describe it."""

    @property
    def place(self) -> Place:
        return ("rooms", self.room_id) if self.room else ("everywhere",)

    @property
    def stored_as(self) -> str:
        return self.room.stored_as(self.room_id) if self.room else ""

    def mounts(self) -> Iterator[tuple[Place, Mount]]:
        """Each `use:` entry here, with its place."""
        place = (*self.place, "tools") if self.room else self.place
        for n, entry in enumerate(self.room.tools if self.room else self.world.everywhere):
            yield (*place, n), entry

    def commands(self) -> Iterator[tuple[Place, str, CommandSpec]]:
        """Each entry of `commands:` here, with its place and its name."""
        for word, command in (self.room or self.world).commands.items():
            yield (*(self.place if self.room else ()), "commands", word), word, command


def unmountable(place: Place, entry: Mount, cause: object) -> Problem:
    message = f"The kit {entry.use} cannot be mounted: {cause}."
    return Problem(place, message, "Correct or remove the entry.")


class Additions(NamedTuple):
    """What a plugin contributes to `build save`."""

    world: WorldSpec
    """The world's spec, with what users have added to this plugin while playing."""
    notes: Sequence[str] = ()
    obstacles: Sequence[str] = ()
    """Why nothing may be saved yet, each with its fix."""
    forget: Callable[[], Awaitable[None]] | None = None
    """Drops the plugin's own copies, once the files hold them."""
    redact: Callable[[str], str] | None = None
    """Removes the plugin's known secrets from text, so that none is written to a file."""


class Plugin:
    """`server.py` passes these in, and they are asked in that order. Override what you need."""

    kits: Collection[str] = ()
    """The kit names (`use:` in a world file) that this plugin provides."""
    serves_runs = False
    """Whether sealed runs need it `running`. A backtest's server starts only such plugins."""

    def verbs(self, table: Table) -> Iterable[Found]:
        """Its verbs for a table, and what is wrong with them.

        This is asked before `running`, perhaps in a thread, and for layouts that are then
        refused, so it must change nothing. A room is asked for again when it changes or on
        `World.relayout`; the table for everywhere on every edit, so keep that one cheap.
        """
        return ()

    def options_of(self, kit: str) -> Collection[str]:
        """The option names that one of its `kits` takes, for the world file's JSON Schema."""
        return ()

    def refined(self, table: Table, verbs: Mapping[str, Verb]) -> Iterable[Verb]:
        """A second pass: replacements for its own verbs, given all the verbs usable there."""
        return ()

    def as_written(self) -> "Plugin":
        """A version of this plugin for sealed runs, with only the verbs from the world file."""
        return self

    def own_verbs(self, entity: Entity) -> Mapping[str, Verb]:
        """An entity's personal verbs, such as its macros, which work in every room."""
        return {}

    @asynccontextmanager
    async def running(
        self, world: "World", dispatcher: "CommandPath"
    ) -> AsyncIterator[Iterable[object]]:
        """Runs while the world is open. Yields the objects that handlers may ask for by type."""
        yield ()

    def listening(self, http_address: str) -> None:
        """Called once the server is listening, with the local address of its HTTP port."""

    def changed(self, old: "Layout", new: "Layout") -> None:
        """Called when the layout is replaced. Unchanged rooms are the same objects in both."""

    async def reloaded(self, call: "Call", old: "Layout") -> list[str]:
        """Called after `build reload`. Waits briefly for work that it began, and returns notes."""
        return []

    async def account_removed(self, entity_id: str) -> None:
        """Forget what the account owned, so that a new one of its name inherits nothing.

        If a removal was interrupted, this is called again at the next start.
        """

    def left(self, entity: Entity) -> None:
        """Called when an entity's last session ends."""

    def exported(self, world: WorldSpec) -> WorldSpec:
        """For `build export`: the world with whatever this plugin has added to it."""
        return world

    def to_save(self, world: WorldSpec) -> Additions:
        """What `build save` should write. The save may still fail, so this must change nothing."""
        return Additions(self.exported(world))


class Everywhere(Plugin):
    """Verbs that work in every room and need nothing started."""

    def __init__(self, verbs: Iterable[Verb]) -> None:
        self._verbs = tuple(verbs)

    def verbs(self, table: Table) -> Iterable[Found]:
        return () if table.room else ((table.place, verb) for verb in self._verbs)
