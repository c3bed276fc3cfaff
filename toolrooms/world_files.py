"""What `toolrooms init`, `check` and `save` do, for Python."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from toolrooms.agents.residents.slips import declared_slips
from toolrooms.connectors.connectors import Connectors
from toolrooms.connectors.missing_programs import missing_programs
from toolrooms.connectors.unused_caches import cached_mounts, unused_caches
from toolrooms.engine.corpus.directory import CorpusDirectory
from toolrooms.engine.failures import SetupError
from toolrooms.engine.settings import Settings, load_settings
from toolrooms.engine.storage.disk import FolderInUse
from toolrooms.engine.storage.store import DATA_FILE
from toolrooms.macros.checking import unknown_steps
from toolrooms.server import Server, plugins
from toolrooms.world.building.live_edits import LiveEdits
from toolrooms.world.building.saving import SavedFiles, save_world
from toolrooms.world.layout import Layout
from toolrooms.world.loading.checking import failed_tests, slips
from toolrooms.world.loading.origin import data_folder, world_in
from toolrooms.world.loading.references import unread_references
from toolrooms.world.loading.starter import StarterFiles, write_starter
from toolrooms.world.loading.worldfile import read_world
from toolrooms.world.problems import Problem
from toolrooms.world.rooms.kits import undeclared
from toolrooms.world.scripts.names import unknown_names


class CheckReport(NamedTuple):
    ok: bool
    """Whether there is no mistake and no failed test."""
    report: str
    """Each problem or remark, as `FILE:LINE: cause and fix`."""
    rooms: int
    tests: int
    """How many were played."""
    passed: int


def init_world(folder: str | os.PathLike[str]) -> StarterFiles:
    """Make a small world in the folder. No file is replaced."""
    return write_starter(Path(folder), plugins())


async def check_world(
    file: str | os.PathLike[str], *, tests: bool = True, live: bool = False
) -> CheckReport:
    """Find a world file's mistakes, and play its tests in a scratch world.

    Raises SetupError if it cannot be served. With `live`, tests may send real writes.
    """
    name = os.fspath(file)
    with TemporaryDirectory(prefix="toolrooms-") as scratch:
        settings = load_settings(world=name, data=Path(scratch), rate_limits=False)
        written, layout, problems = read_world(name, plugins())
        found = _slips(layout, settings, whole=not problems) if layout else []
        if problems or layout is None:
            raise SetupError(written.report(problems + found))
        count = sum(len(room.tests) for room in layout.spec.rooms.values()) if tests else 0
        failed: list[Problem] = []
        warnings = [*undeclared(layout), *missing_programs(layout.spec)]
        # Only a running MCP server can say which of its tools are read-only.
        if count or (tests and any(cached_mounts(layout))):
            async with Server(settings) as server:
                failed = await failed_tests(server.dispatcher, live=live)
                warnings += unused_caches(layout, server.dispatcher.part(Connectors))
    report = written.report([*found, *failed, *warnings])
    return CheckReport(not (found or failed), report, len(layout.rooms), count, count - len(failed))


def _slips(layout: Layout, settings: Settings, *, whole: bool) -> list[Problem]:
    """Unless the layout is `whole`, a verb may be missing only because of another problem."""
    corpora = CorpusDirectory(settings).names()
    found = [*slips(layout), *unknown_names(layout.spec), *unread_references(layout.spec, corpora)]
    return [*found, *unknown_steps(layout), *declared_slips(layout)] if whole else found


async def save_edits(
    file: str | os.PathLike[str] | None = None,
    *,
    data: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
) -> SavedFiles:
    """Write a stopped world's live edits into its files, and retire them."""
    settings = load_settings(world=os.fspath(file) if file else None, data=data)
    folder = data_folder(settings)
    if not (folder / DATA_FILE).is_file():
        raise SetupError(f"There is no store in {folder}. Name the world's folder with --data.")
    try:
        async with Server(load_settings(world=world_in(folder, settings), data=folder)) as server:
            edits = server.dispatcher.part(LiveEdits)
            return await save_world(server.world, edits, "Operator", overwrite=overwrite)
    except FolderInUse:
        raise SetupError(
            f"The world in {folder} is running. Type build save there as an admin, or stop it."
        ) from None
