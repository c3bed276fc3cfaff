"""`toolrooms corpus`: build, search and embed collections of documents."""

import asyncio
import json
import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

import typer

from engine.bounds import parse_instant, show
from engine.corpus.catalog import Format, VectorSet
from engine.corpus.corpora import Corpora, require_dates
from engine.corpus.documents import show_date
from engine.corpus.inputs.lists import read_queries
from engine.corpus.report import Report
from engine.corpus.results import Request, Results, address
from engine.failures import NotFound, SetupError, Unreadable
from engine.settings import load_settings
from engine.text import clean, one_line, shorten
from toolrooms.cli import corpus_build
from toolrooms.cli.corpus_setup import Name, opened_corpora, opened_directory, reporting, warn
from toolrooms.cli.flags import DataFlag, new_app

MAX_K = 10_000
GET_CHARS = 4000


def _date_flag(meaning: str) -> Any:
    def parse(text: str) -> datetime:
        try:
            return parse_instant(text)
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None

    return typer.Option(parser=parse, metavar="DATE", help=meaning)


BeforeFlag = Annotated[datetime | None, _date_flag("The corpus as it stood then.")]
AfterFlag = Annotated[datetime | None, _date_flag("Only what is dated then or later.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
FormatFlag = Annotated[Format | None, typer.Option("--format", help="int8 by default.")]
DimsFlag = Annotated[int | None, typer.Option(min=1, help="Keep only so many dimensions.")]
PrefixFlag = Annotated[str | None, typer.Option(help="An instruction put before each query.")]
RemakeFlag = Annotated[bool, typer.Option("--replace", help="Discard this model's stored vectors.")]

app = new_app()


app.command()(corpus_build.build)
app.command()(corpus_build.add)


@app.command("list")
def list_corpora(as_json: JsonFlag = False) -> None:
    """List the corpora."""
    rows: list[dict[str, Any]] = []
    with opened_directory() as directory:
        for name in directory.names():
            try:
                index = directory.open(name)
            except (Unreadable, NotFound) as failure:
                rows.append({"name": name, "error": failure.message})
                continue
            keys = ("documents", "versions", "undated", "source", "built", "span")
            facts = {key: getattr(index.facts, key) for key in keys}
            facts |= {"first": _dated(index.facts.first), "last": _dated(index.facts.last)}
            facts |= {"format": index.format, "digest": index.facts.digest or None}
            vectors = [stored.label for stored in index.vector_sets]
            rows.append(
                {"name": name, **facts, "bytes": index.path.stat().st_size, "vectors": vectors}
            )
    if as_json:
        print(json.dumps(rows))
        return
    width = max(len(row["name"]) for row in rows)
    for row in rows:
        about = row.get("error") or (
            f"{row['documents']:>8} documents {row['bytes'] / 1e6:8.1f} MB  "
            f"{row['span'] or 'no dates':24}  built {row['built'][:10]} from "
            + "; vectors: ".join([row["source"], *row["vectors"]])
        )
        print(clean(f"{row['name']:{width}}  {about}"))


@app.command()
def get(
    name: Name,
    docid: Annotated[str, typer.Argument(help="The document's id.")],
    offset: Annotated[int, typer.Option(min=0, help="The character to start from.")] = 0,
    max_chars: Annotated[int, typer.Option(min=1, help="How much text to print.")] = GET_CHARS,
    before: BeforeFlag = None,
    after: AfterFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a document, a part at a time."""
    with opened_directory() as directory:
        index = directory.open(name)
        require_dates(index.facts, before, bool(after))
        found = index.find(docid, before)
    if found is None or (after and not (found.date and found.date >= after)):
        since = f" dated {show(after)} or later" if after else ""
        then = f" as of {show(before)}" if before else ""
        raise NotFound(f"The corpus {name} has no document {docid}{since}{then}.")
    total = len(found.text)
    if offset and offset >= total:
        raise SetupError(f"--offset is past the end: the text has {total} characters.")
    end = min(offset + max_chars, total)
    if as_json:
        part = {"text": found.text[offset:end], "offset": offset, "total_chars": total}
        part["next_offset"] = end if end < total else None
        about = {"title": found.title, "url": found.url, "date": _dated(found.date)}
        print(json.dumps({"docid": docid, **about, **part}))
        return
    head = "\n".join(
        filter(None, map(one_line, (found.title, found.url, _dated(found.date) or "")))
    )
    onward = f" Next: --offset {end}" if end < total else ""
    parts = (
        head,
        clean(found.text[offset:end]),
        f"Characters {offset} to {end} of {total}.{onward}",
    )
    print("\n\n".join(filter(None, parts)))


@app.command()
def search(
    name: Name,
    query: Annotated[list[str] | None, typer.Argument(help="Words; quote a phrase.")] = None,
    queries: Annotated[
        Path | None, typer.Option(help='{"qid", "text"} a line; prints a TREC run.')
    ] = None,
    k: Annotated[
        int | None, typer.Option("--k", "-k", min=1, max=MAX_K, help="Hits: 5, or 10 in a run.")
    ] = None,
    offset: Annotated[int, typer.Option(min=0, max=10**9, help="Hits to pass over.")] = 0,
    bm25: Annotated[bool, typer.Option("--bm25", help="Leave the vectors unused.")] = False,
    before: BeforeFlag = None,
    after: AfterFlag = None,
    sort: Annotated[
        Literal["relevance", "date"], typer.Option(help="By date, the newest come first.")
    ] = "relevance",
    as_json: JsonFlag = False,
    data: DataFlag = None,
) -> None:
    """Search a corpus."""
    text = " ".join(query or ()).strip()
    if bool(text) == bool(queries):
        raise SetupError("Give a query or --queries FILE, one of the two.")
    asked = read_queries(queries, Report(warn=warn)) if queries else {"": text}
    if not asked:
        raise SetupError(f"{queries} holds no queries.")
    page, warned = range(offset, offset + (k or (10 if queries else 5))), set()
    by_date, windows = sort == "date", as_json or not queries
    request = Request("", page, before, after, by_date, vectors=not bm25, windows=windows)

    async def ask(corpora: Corpora, qid: str, text: str) -> None:
        results = await corpora.search(name, request._replace(text=text))
        for trouble in results.trouble:
            if trouble not in warned:
                warned.add(trouble)
                warn(f"{f'Query {qid}: ' if qid else ''}{trouble.kind}: {trouble.message}")
        if as_json:
            print(json.dumps(({"qid": qid} if qid else {}) | _wire(name, text, offset, results)))
        elif queries:
            for match in results.matches:
                ids = f"{_unspaced(qid)} Q0 {_unspaced(match.docid)}"
                print(f"{ids} {match.rank} {match.score:.8f} toolrooms-{results.ranking}")
        else:
            _show(results)

    async def ask_all() -> None:
        async with opened_corpora(data, None if bm25 else name) as corpora:
            for qid, text in asked.items():
                await ask(corpora, qid, text)

    asyncio.run(ask_all())


def _wire(name: str, query: str, offset: int, results: Results) -> dict[str, Any]:
    end = offset + len(results.matches)
    return {
        "corpus": name,
        "query": query,
        "ranking": results.ranking,
        "degraded": results.degraded,
        "trouble": [trouble.model_dump() for trouble in results.trouble],
        "total": results.total,
        "next_offset": end if end < results.total else None,
        "results": [
            match._asdict() | {"date": _dated(match.date), "address": address(name, match.docid)}
            for match in results.matches
        ],
    }


def _dated(moment: datetime | None) -> str | None:
    return show_date(moment) if moment else None


def _show(results: Results) -> None:
    for match in results.matches:
        head = (match.docid, shorten(one_line(match.title), 120), _dated(match.date))
        print(f"{match.rank:2}. " + "  ".join(filter(None, head)))
        for line in filter(None, (one_line(match.url), match.snippet)):
            print(f"    {line}")
    if results.matches:
        first, last = results.matches[0].rank, results.matches[-1].rank
        onward = f" Next: --offset {last}" if last < results.total else ""
        print(f"Hits {first} to {last} of {results.total}. Ranking: {results.ranking}.{onward}")
    else:
        found = f"The hits end at {results.total}" if results.total else "Nothing found"
        print(f"{found}. Ranking: {results.ranking}.")


def _unspaced(text: str) -> str:
    """A TREC run's columns are split at blanks."""
    return re.sub(r"\s", lambda blank: quote(blank[0]), text)


@app.command()
def embed(
    name: Name,
    stored_as: FormatFlag = None,
    dims: DimsFlag = None,
    max_chars: Annotated[
        int | None, typer.Option(min=1, max=10**6, help="Text embedded per document: 8000.")
    ] = None,
    query_prefix: PrefixFlag = None,
    replace: RemakeFlag = False,
    data: DataFlag = None,
) -> None:
    """Give each document a vector from TOOLROOMS_EMBEDDER. Run it again to resume."""
    from engine.corpus.vectors import Shape, embed

    shape = Shape(stored_as, dims, max_chars, query_prefix, replace)

    async def run() -> None:
        async with opened_corpora(data, name, embedding=True) as corpora:
            if corpora.embedder is None:
                raise SetupError("Set TOOLROOMS_EMBEDDER to openai, ollama or local.")
            if missing := corpora.embedder.missing():
                raise SetupError(f"The embedder cannot run: {missing}.")
            with reporting() as report:
                done = await embed(
                    corpora.directory.writable(name), corpora.embedder, shape, report
                )
            print(f"Embedded {done} documents." if done else "Every document has its vector.")
            _show_sets(corpora.directory.open(name).vector_sets)

    asyncio.run(run())


@app.command()
def vectors(
    words: Annotated[
        list[str], typer.Argument(metavar="NAME | import NAME VECTORS.f32 DOCIDS.txt")
    ],
    model: Annotated[str, typer.Option(help="Import: the model that made them.")] = "",
    source_dims: Annotated[int | None, typer.Option(min=1, help="Import: values in a row.")] = None,
    revision: Annotated[str, typer.Option(help="Import: the model's revision.")] = "",
    stored_as: FormatFlag = None,
    dims: DimsFlag = None,
    query_prefix: PrefixFlag = None,
    replace: RemakeFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """List a corpus's vectors, or import rows of float32 with a file of their ids."""
    from engine.corpus.vectors import Shape, import_vectors

    with opened_directory() as directory:
        match words:
            case ["import", name, floats, docids] if model and source_dims:
                shape = Shape(stored_as, dims, None, query_prefix, replace)
                files = directory.writable(name), Path(floats), Path(docids)
                revision = revision or load_settings().embed_revision
                with reporting() as report:
                    done = import_vectors(*files, model, revision, source_dims, shape, report)
                if not as_json:
                    print(f"Imported {done} vectors.")
            case [name] if not (
                model or source_dims or stored_as or dims or query_prefix or replace
            ):
                pass
            case _:
                raise SetupError(
                    "Usage: toolrooms corpus vectors NAME, or toolrooms corpus vectors import "
                    "NAME VECTORS.f32 DOCIDS.txt --model ID --source-dims N"
                )
        sets = directory.open(name).vector_sets
    if as_json:
        print(json.dumps([{k: v for k, v in s._asdict().items() if k != "id"} for s in sets]))
    else:
        _show_sets(sets)


def _show_sets(sets: list[VectorSet]) -> None:
    for s in sets:
        missing = f", {s.missing} missing" if s.missing else ""
        prefix = f", query prefix {s.query_prefix!r}" if s.query_prefix else ""
        shape = f"{s.format}, {s.dims} of {s.source_dims} dimensions"
        print(clean(f"{s.label}: {s.vectors} vectors{missing}, {shape}{prefix}"))
    if not sets:
        print("No vectors. toolrooms corpus embed makes them.")
