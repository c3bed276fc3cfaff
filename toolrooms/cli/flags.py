"""What the subcommands share: their Typer set-up, common flags, and warnings."""

import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from toolrooms.engine.bounds import parse_instant
from toolrooms.engine.text import clean

WorldFlag = Annotated[str | None, typer.Option(help="default, showcase or a world file.")]
DataFlag = Annotated[Path | None, typer.Option(help="The folder that holds the world's store.")]
CorpusFlag = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="In place of a world: one room that searches this corpus."),
]
DateFormatFlag = Annotated[str, typer.Option(help="How your dates are written, as in %d/%m/%Y.")]
FolderArgument = Annotated[Path, typer.Argument(metavar="DIR", help="A backtest's folder.")]
JudgeFlag = Annotated[
    bool, typer.Option("--judge", help="Ask the model about text answers in other words.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _encoding(name: str) -> str:
    try:
        "".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise typer.BadParameter(
            f"there is no text encoding {name}; try utf-8 or windows-1252"
        ) from None
    return name


EncodingFlag = Annotated[
    str, typer.Option(callback=_encoding, help="The text files' encoding; else it is detected.")
]


def new_app() -> typer.Typer:
    return typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def date_flag(meaning: str) -> Any:
    def parse(text: str) -> datetime:
        try:
            return parse_instant(text)
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None

    return typer.Option(parser=parse, metavar="DATE", help=meaning)


def warn(message: str) -> None:
    print(clean(message), file=sys.stderr)
