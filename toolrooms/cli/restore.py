"""`toolrooms restore`: a data folder from a backup, which is verified first."""

from pathlib import Path
from typing import Annotated

import typer

from toolrooms.cli.flags import DataFlag, new_app
from toolrooms.engine.settings import load_settings
from toolrooms.engine.storage.backup import restore, verify
from toolrooms.engine.text import clean
from toolrooms.world.loading.origin import data_folder

app = new_app()


@app.command("restore")
def restore_(
    file: Annotated[Path, typer.Argument(help="A file made by `toolrooms backup`.")],
    data: DataFlag = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a world that is there.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Only verify the file.")] = False,
) -> None:
    """Verify a backup and make a data folder from it."""
    if check:
        done = verify(file)
        print(clean(f"{file} is whole: {done.records} records, taken {done.taken}."))
        return
    folder = data_folder(load_settings(data=data))
    done = restore(file, folder, overwrite=force)
    print(clean(f"Restored {done.records} records, taken {done.taken}, to {folder}."))
    if done.replaced:
        print(f"The store that was replaced is kept as {done.replaced}.")
