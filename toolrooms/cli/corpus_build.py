"""`toolrooms corpus build` and `add`: documents into a corpus."""

from pathlib import Path
from typing import Annotated

import typer

from toolrooms.cli.corpus_setup import Name, reporting
from toolrooms.cli.flags import EncodingFlag
from toolrooms.corpus import Corpus
from toolrooms.engine.corpus.inputs.options import parse_options
from toolrooms.engine.corpus.inputs.pipeline import Ingested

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
    encoding: EncodingFlag = "",
) -> None:
    """Make a corpus of documents. If it is interrupted, run it again to resume."""
    options = parse_options(field or (), date_format, site or (), lang or (), every, encoding)
    with reporting(skip_bad) as report:
        corpus = Corpus(name, report=report)
        done = corpus.build(
            inputs, options, source=source, replace=replace, workers=workers, scheduler=scheduler
        )
    kept = f" Vectors kept: {done.built.vectors_kept:,}." if done.built.vectors_kept else ""
    print(f"Built {name}: {_amount(done)}, in {corpus.path}.{kept}", *_notes(done), sep="\n")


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
    encoding: EncodingFlag = "",
) -> None:
    """Append documents and versions to a corpus: all of them, or none."""
    options = parse_options(field or (), date_format, site or (), lang or (), every, encoding)
    with reporting(skip_bad) as report:
        done = Corpus(name, report=report).add(
            inputs, options, workers=workers, scheduler=scheduler
        )
    print(f"Added to {name}: {_amount(done)}.", *_notes(done), sep="\n")


def _amount(done: Ingested) -> str:
    built = done.built
    versions = f" and {n} further versions" if (n := built.versions - built.documents) else ""
    empty = f", {built.blank:,} of them empty" if built.blank else ""
    return f"{built.documents} documents{versions}{empty}"


def _notes(done: Ingested) -> list[str]:
    built, tally = done
    notes = [tally.describe_left_out()]
    if built.undated:
        notes.append(f"Undated, so never visible under a date bound: {built.undated:,}.")
    if tally.unreadable_dates:
        notes.append(f"Undated because a date could not be read: {tally.unreadable_dates:,}.")
    if tally.cut_short:
        notes.append(f"Kept, though cut short by the crawler or our limit: {tally.cut_short:,}.")
    return list(filter(None, notes))
