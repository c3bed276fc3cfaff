"""`toolrooms corpus build` and `add`: documents into a corpus."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.corpus.builtin import MANUAL
from engine.corpus.files import corpus_path
from engine.failures import SetupError
from engine.text import one_line, shorten
from toolrooms.cli.corpus_setup import Name, opened_directory, reporting

if TYPE_CHECKING:
    from engine.corpus.inputs.pipeline import Ingested

Inputs = Annotated[
    list[Path],
    typer.Argument(
        metavar="INPUT...",
        help="JSON Lines, CSV, Parquet, WARC, WET, MediaWiki XML, a folder, or - for a pipe.",
    ),
]
SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Warn of bad input and go on.")]
Fields = Annotated[
    list[str] | None,
    typer.Option(metavar="OURS=YOURS", help="A field's name in your records: text=maintext."),
]
DateFormat = Annotated[str, typer.Option(help="How your dates are written, as in %d/%m/%Y.")]
Sites = Annotated[
    list[str] | None, typer.Option(metavar="SITE", help="Keep only this site and its subdomains.")
]
Languages = Annotated[
    list[str] | None, typer.Option(metavar="CODE", help="Keep only this language, as in en.")
]
Every = Annotated[str, typer.Option(help="Keep one wiki revision a day, week, month, 10d...")]
WorkerCount = Annotated[
    int | None, typer.Option(min=1, max=256, help="Local processes: one a core by default.")
]
Scheduler = Annotated[str, typer.Option(help="Work on a Dask cluster: tcp://HOST:8786.")]


def build(
    name: Name,
    inputs: Inputs,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a corpus so named.")] = False,
    source: Annotated[str, typer.Option(help="A label that says where it came from.")] = "",
    skip_bad: SkipBad = False,
    field: Fields = None,
    date_format: DateFormat = "",
    site: Sites = None,
    lang: Languages = None,
    every: Every = "",
    workers: WorkerCount = None,
    scheduler: Scheduler = "",
) -> None:
    """Make a corpus of documents. If it is interrupted, run it again to resume."""
    from engine.corpus.inputs.options import parse_options
    from engine.corpus.inputs.pipeline import BuildRequest, ingest

    if name.lower() == MANUAL:
        raise SetupError(f"The name {MANUAL} belongs to the built-in corpus. Choose another.")
    options = parse_options(field or (), date_format, site or (), lang or (), every)
    label = one_line(source or shorten(", ".join(path.resolve().name for path in inputs), 100))
    request = BuildRequest(inputs, options, label, replace, workers=workers, scheduler=scheduler)
    with opened_directory() as directory, reporting(skip_bad) as report:
        path = corpus_path(directory.folder, name)
        done = ingest(path, request, report)
    kept = f" Vectors kept: {done.built.vectors_kept:,}." if done.built.vectors_kept else ""
    print(f"Built {name}: {_amount(done)}, in {path}.{kept}", *_notes(done), sep="\n")


def add(
    name: Name,
    inputs: Inputs,
    skip_bad: SkipBad = False,
    field: Fields = None,
    date_format: DateFormat = "",
    site: Sites = None,
    lang: Languages = None,
    every: Every = "",
    workers: WorkerCount = None,
    scheduler: Scheduler = "",
) -> None:
    """Append documents and versions to a corpus: all of them, or none."""
    from engine.corpus.inputs.options import parse_options
    from engine.corpus.inputs.pipeline import BuildRequest, ingest

    options = parse_options(field or (), date_format, site or (), lang or (), every)
    request = BuildRequest(inputs, options, append=True, workers=workers, scheduler=scheduler)
    with opened_directory() as directory, reporting(skip_bad) as report:
        if directory.is_built_in(name):
            raise SetupError(f"{name} is built in. Make your own with toolrooms corpus build.")
        done = ingest(directory.open(name).path, request, report)
    print(f"Added to {name}: {_amount(done)}.", *_notes(done), sep="\n")


def _amount(done: "Ingested") -> str:
    built = done.built
    versions = f" and {n} further versions" if (n := built.versions - built.documents) else ""
    empty = f", {built.blank:,} of them empty" if built.blank else ""
    return f"{built.documents} documents{versions}{empty}"


def _notes(done: "Ingested") -> list[str]:
    built, tally = done
    notes = [tally.describe_left_out()]
    if built.undated:
        notes.append(f"Undated, so never visible under a date bound: {built.undated:,}.")
    if tally.unreadable_dates:
        notes.append(f"Undated because a date could not be read: {tally.unreadable_dates:,}.")
    if tally.cut_short:
        notes.append(f"Kept, though cut short by the crawler or our limit: {tally.cut_short:,}.")
    return list(filter(None, notes))
