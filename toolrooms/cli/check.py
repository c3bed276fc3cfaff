"""`toolrooms check`: report every problem in a world file, and play its tests."""

import asyncio
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from toolrooms.agents.residents.slips import declared_slips
from toolrooms.cli.flags import new_app
from toolrooms.engine.corpus.directory import CorpusDirectory
from toolrooms.engine.failures import SetupError
from toolrooms.engine.observability.logs import configure_logging
from toolrooms.engine.settings import Settings, load_settings
from toolrooms.engine.text import clean
from toolrooms.macros.checking import unknown_steps
from toolrooms.server import Server, plugins
from toolrooms.world.layout import Layout
from toolrooms.world.loading.checking import failed_tests, slips
from toolrooms.world.loading.references import unread_references
from toolrooms.world.loading.schema import json_schema
from toolrooms.world.loading.worldfile import read_world
from toolrooms.world.problems import Problem
from toolrooms.world.rooms.kits import undeclared
from toolrooms.world.scripts.names import unknown_names

app = new_app()


@app.command()
def check(
    file: Annotated[str | None, typer.Argument(help="A world file, default or showcase.")] = None,
    tests: Annotated[bool, typer.Option(help="Play the rooms' tests in a scratch world.")] = True,
    live: Annotated[bool, typer.Option("--live", help="Let tests send real writes.")] = False,
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema.")] = False,
) -> None:
    """Report every problem in a world file, with its line and fix.

    Exit 2 if the file cannot be served, and 1 for an unreachable room, a hidden verb, a
    name that means nothing, a missing await or a failed test.
    """
    if schema:
        print(json.dumps(json_schema(plugins()), indent=2))
        return
    if file is None:
        raise SetupError("Name the file to check: toolrooms check FILE")
    with TemporaryDirectory(prefix="toolrooms-") as scratch:
        settings = load_settings(
            world=file, data=Path(scratch), rate_limits=False, log_level="error"
        )
        configure_logging(settings)
        written, layout, problems = read_world(file, plugins())
        found = _slips(layout, settings, whole=not problems) if layout else []
        if problems or layout is None:
            raise SetupError(written.report(problems + found))
        count = sum(len(room.tests) for room in layout.spec.rooms.values()) if tests else 0
        failed = asyncio.run(_play(settings, live)) if count else []
    if said := [*found, *failed, *undeclared(layout)]:
        print(clean(written.report(said)))
    verdict = "It can be served, but see above" if found or failed else "No problems"
    played = (
        f"Tests passed: {count - len(failed)} of {count}." if tests else "No tests were played."
    )
    print(f"{verdict}. Rooms: {len(layout.rooms):,}. {played}")
    raise typer.Exit(1 if found or failed else 0)


def _slips(layout: Layout, settings: Settings, *, whole: bool) -> list[Problem]:
    """Unless the layout is `whole`, a verb may be missing only because of another problem."""
    corpora = CorpusDirectory(settings).names()
    found = [*slips(layout), *unknown_names(layout.spec), *unread_references(layout.spec, corpora)]
    return [*found, *unknown_steps(layout), *declared_slips(layout)] if whole else found


async def _play(settings: Settings, live: bool) -> list[Problem]:
    async with Server(settings) as server:
        return await failed_tests(server.dispatcher, live=live)
