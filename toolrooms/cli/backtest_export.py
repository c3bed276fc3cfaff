"""`toolrooms backtest export`: write a ForecastBench submission."""

from pathlib import Path
from typing import Annotated

import typer

from toolrooms.agents.backtests.submission import export_backtest
from toolrooms.cli.flags import (
    FolderArgument,
    new_app,
    warn,
)
from toolrooms.engine.failures import SetupError
from toolrooms.engine.text import clean

app = new_app()


@app.command()
def export(
    folder: FolderArgument,
    file: Annotated[Path, typer.Argument(help="The JSON file to write.")],
    organization: Annotated[str, typer.Option(metavar="NAME", help="Who submits it.")],
    model: Annotated[
        str, typer.Option(help="Else the built-in agent's model, or DIR's name.")
    ] = "",
    model_organization: Annotated[str, typer.Option(help="Who made that; else you.")] = "",
) -> None:
    """Write the forecasts of a ForecastBench round as its submission."""
    try:
        written = export_backtest(
            folder,
            file,
            organization=organization,
            model=model,
            model_organization=model_organization,
            warn=warn,
        )
    except OSError as error:
        raise SetupError(f"Cannot export {folder} to {file}: {error.strerror}.") from None
    print(clean(f"Wrote {written:,} forecasts to {file}."))
