"""`toolrooms backtest score` and `export`, which work on stored forecasts."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from toolrooms.agents.backtests.scoring import score_folder
from toolrooms.agents.backtests.submission import export_submission
from toolrooms.cli.backtest_output import print_scores
from toolrooms.cli.flags import DateFormatFlag, EncodingFlag, JsonFlag, new_app, warn
from toolrooms.engine.failures import SetupError
from toolrooms.engine.text import clean

score_app, export_app = new_app(), new_app()
FolderArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A backtest's folder.")]
JudgeFlag = Annotated[
    bool, typer.Option("--judge", help="Ask the model about text answers in other words.")
]


@score_app.command()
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
    scoring = score_folder(
        folder, resolutions, warn, judge=judge, encoding=encoding, date_format=date_format
    )
    try:
        scores = asyncio.run(scoring)
    except OSError as error:
        raise SetupError(f"Cannot use {error.filename or folder}: {error.strerror}.") from None
    print_scores(scores, folder, as_json)
    raise typer.Exit(0 if scores["scored"] and not (judge and scores["judge"]["unjudged"]) else 1)


@export_app.command()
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
        written = export_submission(folder, file, organization, model, model_organization, warn)
    except OSError as error:
        raise SetupError(f"Cannot export {folder} to {file}: {error.strerror}.") from None
    print(clean(f"Wrote {written:,} forecasts to {file}."))
