"""`toolrooms backtest score`: score stored forecasts."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from toolrooms.agents.backtests.scoring import score_backtest
from toolrooms.cli.backtest_output import print_scores
from toolrooms.cli.flags import (
    DateFormatFlag,
    EncodingFlag,
    FolderArgument,
    JsonFlag,
    JudgeFlag,
    new_app,
    warn,
)
from toolrooms.engine.failures import SetupError

app = new_app()


@app.command()
def score(
    folder: FolderArgument,
    resolutions: Annotated[
        Path,
        typer.Option(metavar="FILE", help="A resolution set, or the questions with their answers."),
    ],
    judge: JudgeFlag = False,
    date_format: DateFormatFlag = "",
    encoding: EncodingFlag = "",
    as_json: JsonFlag = False,
) -> None:
    """Score stored forecasts, now that there are answers. No agent is run.

    Exit 1 if none can be scored yet, or the judge failed.
    """
    scoring = score_backtest(
        folder, resolutions, judge=judge, encoding=encoding, date_format=date_format, warn=warn
    )
    try:
        scores = asyncio.run(scoring)
    except OSError as error:
        raise SetupError(f"Cannot use {error.filename or folder}: {error.strerror}.") from None
    print_scores(scores, folder, as_json)
    raise typer.Exit(0 if scores["scored"] and not (judge and scores["judge"]["unjudged"]) else 1)
