"""`toolrooms corpus build` and `add`: documents into a corpus."""

from pathlib import Path
from typing import Annotated

import typer

from engine.corpus.files import corpus_path
from engine.corpus.folders import read_folder
from engine.corpus.manual import MANUAL
from engine.corpus.records import read_documents
from engine.failures import SetupError
from engine.text import one_line
from toolrooms.cli.corpus_setup import Name, opened_directory, reporting


def build(
    name: Name,
    documents: Annotated[Path, typer.Argument(help="JSON lines, a folder, or - for a pipe.")],
    replace: Annotated[bool, typer.Option("--replace", help="Replace a corpus so named.")] = False,
    source: Annotated[str, typer.Option(help="A label that says where it came from.")] = "",
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Warn of bad input and go on.")
    ] = False,
) -> None:
    """Index documents: {"docid", "text", "title"?, "url"?} a line, or a folder of files."""
    from engine.corpus.build import build

    if name.lower() == MANUAL:
        raise SetupError(f"The name {MANUAL} belongs to the built-in corpus. Choose another.")
    with opened_directory() as directory, reporting(skip_bad) as report:
        path = corpus_path(directory.folder, name)
        read = read_folder if documents.is_dir() else read_documents
        label = one_line(source or documents.resolve().name)
        built = build(
            path,
            read(documents, report),
            report,
            source=str(documents),
            label=label,
            replace=replace,
        )
    empty = f", {built.blank:,} of them empty" if built.blank else ""
    kept = f" Vectors kept: {built.vectors_kept:,}." if built.vectors_kept else ""
    print(f"Built {name}: {built.documents} documents{empty}, in {path}.{kept}")
