"""The append-only history of live edits, those made with `build` verbs."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from toolrooms.engine.access import Mountable
from toolrooms.engine.failures import TooLarge
from toolrooms.engine.storage.store import Store
from toolrooms.world.dispatch.steps import NOBODY

MAX_CHARS = 64 * 2**20
_REMOVED = "edit-author-removed"


class Change(NamedTuple):
    room: str
    path: tuple[str, ...]
    """The keys inside the room, or none for the room itself. A kit is ("tools", use, connector)."""
    value: Any
    """As in a world file. None removes what is there."""


class Version(NamedTuple):
    number: int
    author: str
    at: datetime
    summary: str
    rooms: list[str]
    changes: list[Change]
    reverts: list[int]
    """The versions that this one reverts. They apply again if it is itself reverted."""
    written_by: Sequence[str] = ()
    """The ids of those whose macro or script made the edit for its author."""
    generations: Sequence[tuple[str, int]] = ()
    """The generation of each of its rooms that reuses an earlier room's id."""
    withheld: Sequence[Mountable] | None = None
    """`World.withheld` from now on, if this edit changed that."""
    covers: Sequence[tuple[str, str]] = ()
    """For each part that it sets, a digest of what the world file had there at the time."""
    saves: bool = False
    """True for a `build save`. The files now hold all earlier edits, which no longer apply."""

    def generation(self, room: str) -> int:
        return dict(self.generations).get(room, 0)


class History:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.versions: list[Version] = []
        self.by_room: dict[str, list[Version]] = {}
        self.withheld: set[Mountable] = set()
        self.last_saved = 0
        self._chars = 0
        for _, record in store.items(("edit",)):
            changes = [Change(room, tuple(path), value) for room, path, value in record["changes"]]
            self._remember(Version(**record | {"changes": changes}))
        self.undone = _undone(self.versions)

    def changes(
        self, rooms: Collection[str], proposed: Version | None = None
    ) -> Iterator[tuple[Version, Change]]:
        """The changes in force for these rooms, with any `proposed` version, in order by room."""
        more = [proposed] if proposed else []
        undone = _undone(self.versions + more) if proposed and proposed.reverts else self.undone
        for room in rooms:
            for version in self.by_room.get(room, []) + more:
                if version.number > self.last_saved and version.number not in undone:
                    yield from ((version, c) for c in version.changes if c.room == room)

    def script_authors(self, room: str, path: tuple[str, ...]) -> list[str]:
        """The ids of those who last wrote a script's code from inside, or changed it since."""
        versions: list[Version] = []
        for version, change in self.changes([room]):
            if change.value is None and change.path in (path, ()):
                versions = []
            elif change.path == path:
                rewritten = isinstance(change.value, str) or "code" in change.value
                versions = [version] if rewritten else [*versions, version]
        authors = {
            author if version.number > self._store.get((_REMOVED, author), 0) else NOBODY
            for version in versions
            for author in (version.author.lower(), *version.written_by)
        }
        return sorted(authors)

    async def add(self, version: Version) -> None:
        if self._chars > MAX_CHARS and not version.saves:
            raise TooLarge(f"The history of edits is full: it holds {MAX_CHARS >> 20} MiB.")
        await self._store.put(("edit", f"{version.number:010}"), version._asdict())
        self._remember(version)
        if version.reverts:
            self.undone = _undone(self.versions)

    def _remember(self, version: Version) -> None:
        self.versions.append(version)
        if version.withheld is not None:
            self.withheld.clear()  # In place, since the world holds this set.
            self.withheld.update(Mountable(*one) for one in version.withheld)
        if version.saves:
            self.last_saved = version.number
        self._chars += len(repr(version))
        for room in version.rooms:
            self.by_room.setdefault(room, []).append(version)


async def disown_edits(store: Store, entity_id: str) -> None:
    """Detach a removed account's scripts, so that a new one of its name lends them no rights."""
    await store.write(
        lambda txn: txn.put((_REMOVED, entity_id), sum(1 for _ in txn.keys(("edit",))))
    )


def _undone(versions: list[Version]) -> set[int]:
    undone: set[int] = set()
    for version in reversed(versions):
        if version.number not in undone:
            undone.update(version.reverts)
    return undone
