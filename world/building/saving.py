"""`build save`: writing what was done from inside into the world's own files."""

import asyncio
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl

from pydantic import Field

from toolrooms.engine.failures import SetupError, Usage
from toolrooms.engine.tasks import shielded
from toolrooms.engine.text import is_secret_name
from toolrooms.world.building.covering import covering
from toolrooms.world.building.drafts import Drafts
from toolrooms.world.building.live_edits import LiveEdits, refused
from toolrooms.world.building.rewriting import differences, draft
from toolrooms.world.call import Call
from toolrooms.world.dispatch.steps import typed_directly
from toolrooms.world.layout import Layout
from toolrooms.world.loading.origin import origin_of
from toolrooms.world.loading.references import texts_in
from toolrooms.world.loading.worldfile import read_world
from toolrooms.world.plugin import Additions
from toolrooms.world.problems import Place
from toolrooms.world.spec import WorldSpec
from toolrooms.world.verb import Args, verb
from toolrooms.world.view import Line, Result
from toolrooms.world.world import World


class SavedFiles(Result):
    files: list[str]
    """The changed files, relative to the world file's folder."""
    edits: int
    """How many edits were retired."""
    notes: list[str]

    def lines(self) -> Sequence[Line]:
        done = f"Saved {', '.join(self.files)}." if self.files else "The files have it all already."
        retired = f" Edits retired: {self.edits:,}." if self.edits else ""
        return [Line(done + retired), *(Line(note, "warn") for note in self.notes)]


class SaveArgs(Args):
    overwrite: bool = Field(False, description="Let edits replace later changes to the file.")


@verb("build save", needs="admin", changes=True)
async def save(call: Call, args: SaveArgs, edits: LiveEdits) -> SavedFiles:
    """Write what was built from inside into the world's files, and leave the rest as it is.

    The edits are then retired, so that a later change to a file takes effect."""
    typed_directly(call)
    return await save_world(call.world, edits, call.entity.name, overwrite=args.overwrite)


@shielded
async def save_world(
    world: World, edits: LiveEdits, author: str, *, overwrite: bool = False
) -> SavedFiles:
    """Write the edits to the files, and reload them. On a Failure nothing has changed."""
    async with world.arranging:
        file, drafts = _own_file(world.layout), Drafts()
        try:
            layout, added, notes = await _drafted(world, edits, file, drafts, overwrite)
            paths = await asyncio.to_thread(drafts.commit)
        except SetupError as error:
            raise refused(str(error).split("\n")) from None
        # A crash here is harmless: the edits still apply, and match the files.
        retired = await edits.retire(world, layout.spec, author)
        for one in added:
            if one.forget:
                await one.forget()
        await world.adopt(layout)
        await world.members.settle(layout.spec)
    names = [os.path.relpath(path, file.resolve().parent) for path in paths]
    return SavedFiles(files=sorted(names), edits=retired, notes=notes)


def _own_file(layout: Layout) -> Path:
    way_out = "Put what build export shows in a file of your own, and serve that."
    if layout.file is None:
        raise Usage(f"This world was made in Python, so it has no file. {way_out}")
    if name := origin_of(layout.spec, layout.file).shipped:
        raise Usage(f"The {name} world is part of Toolrooms, so it is not written to. {way_out}")
    return layout.file


class _Drafted(NamedTuple):
    layout: Layout
    added: list[Additions]
    notes: list[str]


async def _drafted(
    world: World, edits: LiveEdits, file: Path, drafts: Drafts, overwrite: bool
) -> _Drafted:
    """Raises SetupError."""
    found = await asyncio.to_thread(read_world, file, world.layout.plugins, drafts.read)
    if found.problems or found.layout is None:
        raise SetupError(found.written.report(found.problems))
    filed = found.layout.spec
    now = await asyncio.to_thread(edits.laid_over, filed)
    covered = await asyncio.to_thread(covering, edits.history, filed, now.spec)
    if covered and not overwrite:
        advice = "Or, to write the edits over those changes: build save overwrite:true"
        raise SetupError("\n".join([*covered, advice]))
    wanted, added = world.members.written_into(now.spec), []
    for plugin in world.layout.plugins:
        added.append(plugin.to_save(wanted))
        wanted = added[-1].world
    redactors = [world.settings.redact, *(one.redact for one in added if one.redact)]
    obstacles = [text for one in added for text in one.obstacles]
    obstacles += await asyncio.to_thread(list, _secrets(filed, wanted, redactors))
    if obstacles:
        raise SetupError("\n".join(obstacles))
    notes = [f"Left out: {note}" for notes in now.misfits.values() for note in notes]
    notes += [note for one in added for note in one.notes]
    return _Drafted(await asyncio.to_thread(draft, found, wanted, drafts), added, notes)


def _secrets(
    filed: WorldSpec, wanted: WorldSpec, redactors: Sequence[Callable[[str], str]]
) -> Iterator[str]:
    for entry, old, new in differences(filed, wanted):
        known = {text for _, text in texts_in(entry, old)}
        for place, text in texts_in(entry, new):
            if text not in known and (
                any(redact(text) != text for redact in redactors) or _names_a_secret(place, text)
            ):
                where = ".".join(map(str, place[1:]))
                yield f"{where} holds a secret. Take it out: a key belongs in a connector."


def _names_a_secret(place: Place, text: str) -> bool:
    """What `build mount` took as `fixed:token=...`, or in the query of its `spec:`."""
    match place:
        case ("rooms", _, "tools", _, "fixed"):
            return any(is_secret_name(name) for name, _ in parse_qsl(text, separator=","))
        case ("rooms", _, "tools", _, "spec"):
            return any(is_secret_name(name) for name, _ in parse_qsl(text.partition("?")[2]))
    return False


VERBS = (save,)
