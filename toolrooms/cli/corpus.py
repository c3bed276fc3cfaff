"""`toolrooms corpus`: build, search and embed collections of documents."""

import asyncio
import json
import re
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from engine.corpus.catalog import Format, VectorSet
from engine.corpus.corpora import Corpora
from engine.corpus.documents import read_documents, read_queries
from engine.corpus.files import corpus_path
from engine.corpus.folders import read_folder
from engine.corpus.lines import Report
from engine.corpus.manual import MANUAL
from engine.corpus.results import Results, address
from engine.failures import NotFound, SetupError, Unreadable
from engine.settings import load_settings
from engine.text import clean, one_line, shorten
from toolrooms.cli.corpus_setup import opened_corpora, opened_shelf, reporting, warn
from toolrooms.cli.flags import DataFlag, new_app

MAX_K = 10_000
GET_CHARS = 4000

Name = Annotated[str, typer.Argument(help="The corpus.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
FormatFlag = Annotated[Format | None, typer.Option("--format", help="int8 by default.")]
DimsFlag = Annotated[int | None, typer.Option(min=1, help="Keep only so many dimensions.")]
PrefixFlag = Annotated[str | None, typer.Option(help="An instruction put before each query.")]
RemakeFlag = Annotated[bool, typer.Option("--replace", help="Discard this model's stored vectors.")]

app = new_app()


@app.command()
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
    with opened_shelf() as shelf, reporting(skip_bad) as report:
        path = corpus_path(shelf.folder, name)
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


@app.command("list")
def list_corpora(as_json: JsonFlag = False) -> None:
    """List the corpora."""
    rows: list[dict[str, Any]] = []
    with opened_shelf() as shelf:
        for name in shelf.names():
            try:
                index = shelf.open(name)
            except (Unreadable, NotFound) as failure:
                rows.append({"name": name, "error": failure.message})
                continue
            facts = {key: getattr(index.facts, key) for key in ("documents", "source", "built")}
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
            f"{row['documents']:>8} documents {row['bytes'] / 1e6:8.1f} MB  {row['built'][:10]}  "
            + "; vectors: ".join([row["source"], *row["vectors"]])
        )
        print(clean(f"{row['name']:{width}}  {about}"))


@app.command()
def get(
    name: Name,
    docid: Annotated[str, typer.Argument(help="The document's id.")],
    offset: Annotated[int, typer.Option(min=0, help="The character to start from.")] = 0,
    max_chars: Annotated[int, typer.Option(min=1, help="How much text to print.")] = GET_CHARS,
    as_json: JsonFlag = False,
) -> None:
    """Print a document, a part at a time."""
    with opened_shelf() as shelf:
        found = shelf.open(name).find(docid)
    if found is None:
        raise NotFound(f"The corpus {name} has no document {docid}.")
    total = len(found.text)
    if offset and offset >= total:
        raise SetupError(f"--offset is past the end: the text has {total} characters.")
    end = min(offset + max_chars, total)
    if as_json:
        part = {"text": found.text[offset:end], "offset": offset, "total_chars": total}
        part["next_offset"] = end if end < total else None
        print(json.dumps({"docid": docid, "title": found.title, "url": found.url, **part}))
        return
    head = "\n".join(filter(None, map(one_line, (found.title, found.url))))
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
    count, warned = k or (10 if queries else 5), set()

    async def ask(corpora: Corpora, qid: str, text: str) -> None:
        windows = as_json or not queries
        results = await corpora.search(name, text, count, offset, vectors=not bm25, windows=windows)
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
        "results": [m._asdict() | {"address": address(name, m.docid)} for m in results.matches],
    }


def _show(results: Results) -> None:
    for match in results.matches:
        print(f"{match.rank:2}. {match.docid}  {shorten(one_line(match.title), 120)}".rstrip())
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
                done = await embed(corpora.shelf.writable(name), corpora.embedder, shape, report)
            print(f"Embedded {done} documents." if done else "Every document has its vector.")
            _show_sets(corpora.shelf.open(name).vector_sets)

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

    with opened_shelf() as shelf:
        match words:
            case ["import", name, floats, docids] if model and source_dims:
                shape = Shape(stored_as, dims, None, query_prefix, replace)
                files = shelf.writable(name), Path(floats), Path(docids)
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
        sets = shelf.open(name).vector_sets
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
