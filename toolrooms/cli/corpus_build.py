"""`toolrooms corpus build` and `add`: documents into a corpus."""

from collections import Counter
from typing import Annotated

import typer

from toolrooms.cli.corpus_setup import Name, opened
from toolrooms.cli.flags import DataFlag, DateFormatFlag, EncodingFlag
from toolrooms.engine.corpus.inputs.pipeline import Added
from toolrooms.engine.corpus.inputs.reading import InputCounts
from toolrooms.engine.tokens import ENGLISH

Inputs = Annotated[
    list[str],
    typer.Argument(
        metavar="INPUT...",
        help="JSON Lines, CSV, Parquet, WARC, WET, MediaWiki XML, a folder, - for a pipe, "
        "an address, hf://datasets/OWNER/NAME/PATTERN or cc-news:2026-01-01..2026-01-07.",
    ),
]
SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Warn of bad input and go on.")]
Fields = Annotated[
    list[str] | None,
    typer.Option(metavar="OURS=YOURS", help="A field's name in your records: text=maintext."),
]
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
    language: Annotated[
        str, typer.Option(metavar="CODE", help="Stem words as this language: detected by default.")
    ] = "",
    skip_bad: SkipBad = False,
    field: Fields = None,
    date_format: DateFormatFlag = "",
    site: Sites = None,
    lang: Languages = None,
    every: Every = "",
    workers: WorkerCount = None,
    scheduler: Scheduler = "",
    encoding: EncodingFlag = "",
    data: DataFlag = None,
) -> None:
    """Make a corpus of documents. If it is interrupted, run it again to resume."""
    with opened(name, data) as corpus:
        done = corpus.build(
            inputs,
            source=source,
            language=language,
            replace=replace,
            skip_bad=skip_bad,
            fields=_fields(field),
            date_format=date_format,
            sites=site or (),
            languages=lang or (),
            every=every,
            encoding=encoding,
            workers=workers,
            scheduler=scheduler,
        )
    kept = f" Vectors kept: {done.vectors_kept:,}." if done.vectors_kept else ""
    print(f"Built {name}: {_amount(done)}, in {corpus.path}.{kept}", *_notes(done), sep="\n")
    if not language and done.language != ENGLISH:
        print(f"Its language was taken to be {done.language}. --language chooses another.")


def add(
    name: Name,
    inputs: Inputs,
    skip_bad: SkipBad = False,
    field: Fields = None,
    date_format: DateFormatFlag = "",
    site: Sites = None,
    lang: Languages = None,
    every: Every = "",
    workers: WorkerCount = None,
    scheduler: Scheduler = "",
    encoding: EncodingFlag = "",
    data: DataFlag = None,
) -> None:
    """Append documents and versions to a corpus: all of them, or none."""
    with opened(name, data) as corpus:
        done = corpus.add(
            inputs,
            skip_bad=skip_bad,
            fields=_fields(field),
            date_format=date_format,
            sites=site or (),
            languages=lang or (),
            every=every,
            encoding=encoding,
            workers=workers,
            scheduler=scheduler,
        )
    print(f"Added to {name}: {_amount(done)}.", *_notes(done), sep="\n")


def _fields(flags: list[str] | None) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    for ours, _, theirs in (flag.partition("=") for flag in flags or ()):
        fields.setdefault(ours, []).append(theirs)
    return fields


def _amount(done: Added) -> str:
    versions = f" and {n} further versions" if (n := done.versions - done.documents) else ""
    empty = f", {done.blank:,} of them empty" if done.blank else ""
    return f"{done.documents} documents{versions}{empty}"


def _notes(done: Added) -> list[str]:
    notes = [InputCounts(Counter(done.left_out)).describe_left_out()]
    if done.embedded:
        notes.append(f"Vectors made: {done.embedded:,}.")
    if done.undated:
        notes.append(f"Undated, so never visible under a date bound: {done.undated:,}.")
    if done.unreadable_dates:
        notes.append(f"Undated because a date could not be read: {done.unreadable_dates:,}.")
    if done.cut_short:
        notes.append(f"Kept, though cut short by the crawler or our limit: {done.cut_short:,}.")
    return list(filter(None, notes))
