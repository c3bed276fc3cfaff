"""Finding live edits that override a later change to the world file."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from toolrooms.world.building.history import Change, History, Version
from toolrooms.world.building.yaml_output import as_data
from toolrooms.world.spec import WorldSpec

_Part = tuple[Change, str]
"""What a change sets: one field of a room, exit, item or command, or with "" the whole."""


def digests(changes: Iterable[Change], written: WorldSpec) -> list[tuple[str, str]]:
    """For `Version.covers`: what the file has now, of each part that these changes set."""
    reader = _Reader(written)
    return [(_name(part), reader.digest(part)) for change in changes for part in _parts(change)]


def covering(history: History, filed: WorldSpec, live: WorldSpec) -> list[str]:
    """A warning for each edit that overrides a later change to the file.

    An edit made by 0.1.0 has no digests, so it is reported whenever the file's value differs.
    """
    latest: dict[str, tuple[Version, _Part]] = {}
    for version, change in history.changes(history.by_room.keys() & filed.rooms.keys()):
        latest |= {_name(part): (version, part) for part in _parts(change)}
    now, shown = _Reader(filed), _Reader(live)
    covers = {version.number: dict(version.covers) for version, _ in latest.values()}
    notes = {}
    for name, (version, part) in latest.items():
        then = covers[version.number].get(name, _digest(None))
        if then != now.digest(part) != shown.digest(part):
            what = "a change in the file" if version.covers else "what the file has"
            notes[version.number] = (
                f"Edit {version.number} ({version.summary}) covers {what}; "
                f"build revert {version.number} lifts it."
            )
    return [notes[number] for number in sorted(notes)]


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _parts(change: Change) -> Iterator[_Part]:
    has_fields = isinstance(change.value, dict) and change.path[:1] != ("tools",)
    yield from ((change, field) for field in (change.value if has_fields else [""]))


def _name(part: _Part) -> str:
    change, field = part
    return "/".join((change.room, *change.path, field)).rstrip("/")


class _Reader:
    def __init__(self, world: WorldSpec) -> None:
        self._world = world
        self._rooms: dict[str, Any] = {}

    def digest(self, part: _Part) -> str:
        (name, path, _), field = part
        if name not in self._rooms:
            self._rooms[name] = as_data(room) if (room := self._world.rooms.get(name)) else {}
        value = self._rooms[name]
        if path[:1] == ("tools",):
            kits = value.get("tools", ())
            value = [kit for kit in kits if (kit["use"], kit.get("connector", "")) == path[1:]]
            value = value or None
        else:
            for key in filter(None, (*path, field)):
                value = (value or {}).get(key)
        return _digest(value)
