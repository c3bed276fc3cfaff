"""`toolrooms backup`: a consistent copy of a world's store, taken while it runs."""

from pathlib import Path
from typing import Annotated

import typer

from toolrooms.cli.flags import DataFlag, new_app, warn
from toolrooms.engine.settings import load_settings
from toolrooms.engine.storage.backup import back_up
from toolrooms.world.loading.origin import data_folder

app = new_app()


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The file to write.")],
    data: DataFlag = None,
    no_secrets: Annotated[
        bool, typer.Option("--no-secrets", help="Leave out connectors' keys and logins.")
    ] = False,
) -> None:
    """Copy a world's store to one file, even while it is served."""
    folder = data_folder(load_settings(data=data))
    if no_secrets:
        from toolrooms.connectors.backups import WithoutSecrets

        done = back_up(folder, file, without := WithoutSecrets())
        print(f"Secrets left out, of: {', '.join(sorted(without.stripped)) or 'no connector'}.")
    else:
        done = back_up(folder, file)
    if done.skipped:
        warn(f"Damaged cache or trace records left out: {done.skipped}.")
    print(f"Backed up {done.records} records from {folder} to {file}.")
