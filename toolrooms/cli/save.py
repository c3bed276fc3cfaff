"""`toolrooms save`: `build save`, for a world whose server is stopped."""

import asyncio
from typing import Annotated

import typer

from toolrooms.cli.flags import DataFlag, WorldFlag, new_app
from toolrooms.engine.failures import SetupError
from toolrooms.engine.observability.logs import configure_logging
from toolrooms.engine.settings import Settings, load_settings
from toolrooms.engine.storage.store import DATA_FILE
from toolrooms.engine.text import clean
from toolrooms.server import Server
from toolrooms.world.building.live_edits import LiveEdits
from toolrooms.world.building.saving import SavedFiles, save_world
from toolrooms.world.loading.origin import data_folder, world_in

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
    settings = load_settings(world=file or world, data=data, log_level="error")
    folder = data_folder(settings)
    if not (folder / DATA_FILE).is_file():
        raise SetupError(f"There is no store in {folder}. Name the world's folder with --data.")
    settings = load_settings(world=world_in(folder, settings), data=folder, log_level="error")
    configure_logging(settings)
    for line in asyncio.run(_save(settings, overwrite)).lines():
        print(clean(line.text))


async def _save(settings: Settings, overwrite: bool) -> SavedFiles:
    async with Server(settings) as server:
        edits = server.dispatcher.part(LiveEdits)
        return await save_world(server.world, edits, "Operator", overwrite=overwrite)
