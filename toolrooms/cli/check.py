"""`toolrooms check`: report every problem in a world file, and play its tests."""

import asyncio
import json
from typing import Annotated

import typer

from toolrooms.cli.flags import new_app
from toolrooms.engine.failures import SetupError
from toolrooms.engine.observability.logs import configure_logging
from toolrooms.engine.settings import load_settings
from toolrooms.engine.text import clean
from toolrooms.server import plugins
from toolrooms.world.loading.schema import json_schema
from toolrooms.world_files import check_world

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
    configure_logging(load_settings(world=file, log_level="error"))
    checked = asyncio.run(check_world(file, tests=tests, live=live))
    if checked.report:
        print(clean(checked.report))
    verdict = "No problems" if checked.ok else "It can be served, but see above"
    played = f"Tests passed: {checked.passed} of {checked.tests}."
    print(f"{verdict}. Rooms: {checked.rooms:,}. {played if tests else 'No tests were played.'}")
    raise typer.Exit(0 if checked.ok else 1)
