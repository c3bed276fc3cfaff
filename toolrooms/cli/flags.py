"""What the subcommands share: their Typer set-up and the flags that choose a world."""

from pathlib import Path
from typing import Annotated

import typer

WorldFlag = Annotated[str | None, typer.Option(help="default, showcase or a world file.")]
DataFlag = Annotated[Path | None, typer.Option(help="The folder that holds the world's store.")]


def new_app() -> typer.Typer:
    return typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
