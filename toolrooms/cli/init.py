"""`toolrooms init`: make a small world to start from."""

from pathlib import Path
from shlex import quote
from typing import Annotated

import typer

from toolrooms.cli.flags import new_app, warn
from toolrooms.engine.text import clean
from toolrooms.world_files import init_world

app = new_app()


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Made if need be.")]) -> None:
    """Make a small world: a corpus room, an API verb, a macro and tests. No file is replaced."""
    written, kept = init_world(folder)
    if kept:
        warn(f"Kept your own {', '.join(kept)}. Keep .env and data/ out of git.")
    print(clean(f"Made {', '.join(written)} in {folder}. Next:\n  cd {quote(str(folder))}"))
    print("  toolrooms check world.yaml\n  toolrooms serve --world world.yaml")
