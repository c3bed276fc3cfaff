"""`toolrooms backtest compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from toolrooms.agents.backtests.comparison import cautions, compare_backtests, comparison_lines
from toolrooms.cli.flags import JsonFlag, new_app, warn
from toolrooms.engine.failures import SetupError
from toolrooms.engine.text import clean

app = new_app()


@app.command()
def compare(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="Backtests of the same questions.")
    ],
    as_json: JsonFlag = False,
) -> None:
    """Rank backtests, or an episode's agents, on the items that all of them scored."""
    try:
        found = compare_backtests(folders)
    except OSError as error:
        raise SetupError(f"Cannot read {error.filename}: {error.strerror}.") from None
    print(json.dumps(found) if as_json else clean("\n".join(comparison_lines(found))))
    for caution in cautions(found):
        warn(caution)
