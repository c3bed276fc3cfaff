"""`toolrooms save`: `build save`, for a world whose server is stopped."""

import asyncio
from typing import Annotated

import typer

from toolrooms.cli.flags import DataFlag, WorldFlag, new_app
from toolrooms.engine.observability.logs import configure_logging
from toolrooms.engine.settings import load_settings
from toolrooms.engine.text import clean
from toolrooms.world_files import save_edits

app = new_app()


@app.command()
def save(
    file: Annotated[str | None, typer.Argument(help="The same as --world.")] = None,
    world: WorldFlag = None,
    data: DataFlag = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let edits replace later changes to the file.")
    ] = False,
) -> None:
    """Write what was built from inside into the world's files, and retire those edits.

    While the server runs, type build save in the world.
    """
    configure_logging(load_settings(world=file or world, data=data, log_level="error"))
    for line in asyncio.run(save_edits(file or world, data=data, overwrite=overwrite)).lines():
        print(clean(line.text))
