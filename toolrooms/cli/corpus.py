"""`toolrooms corpus`: the group of commands, and those that read a corpus."""

import json
import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from toolrooms.cli import corpus_build, corpus_follow, corpus_vectors
from toolrooms.cli.corpus_setup import Name, opened
from toolrooms.cli.flags import DataFlag, EncodingFlag, JsonFlag, date_flag, new_app, warn
from toolrooms.corpus import Corpus, CorpusMatches
from toolrooms.corpus_arguments import MAX_HITS
from toolrooms.engine.bounds import show
from toolrooms.engine.corpus.documents import show_date
from toolrooms.engine.corpus.inputs.lists import read_queries
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.search.mentions import PeriodLength
from toolrooms.engine.corpus.search.results import address
from toolrooms.engine.corpus.summary import CorpusSummary
from toolrooms.engine.failures import SetupError
from toolrooms.engine.reading.parts import lead_in, part_end
from toolrooms.engine.search_providers.provider import Sort
from toolrooms.engine.settings import load_settings
from toolrooms.engine.text import clean, counted, one_line, shorten

QUERIES_AT_ONCE = 100
GET_CHARS = 4000


BeforeFlag = Annotated[datetime | None, date_flag("The corpus as it stood then.")]
AfterFlag = Annotated[datetime | None, date_flag("Only what is dated then or later.")]

app = new_app()
app.command()(corpus_build.build)
app.command()(corpus_build.add)
app.command()(corpus_follow.follow)
app.command()(corpus_follow.unfollow)
app.command()(corpus_follow.update)


@app.command()
def remove(
    name: Name, docids: Annotated[list[str], typer.Argument(metavar="DOCID...", help="Their ids.")]
) -> None:
    """Delete documents for good, with all their versions and vectors."""
    with opened(name) as corpus:
        versions = corpus.remove(*docids)
    further = f" and {n} further versions" if (n := versions - len(set(docids))) else ""
    print(f"Removed from {name}: {len(set(docids))} documents{further}.")


@app.command("list")
def list_corpora(as_json: JsonFlag = False) -> None:
    """List the corpora."""
    corpora = Corpus.listed()
    if as_json:
        print(json.dumps(list(map(_summary_fields, corpora)), default=show_date))
        return
    width = max(len(one.name) for one in corpora)
    for one in corpora:
        about = one.error or (
            f"{one.documents:>8} documents {one.bytes / 1e6:8.1f} MB  "
            f"{one.span or 'no dates':24}  built {one.built[:10]} from "
            + "; vectors: ".join([one.source, *one.vectors])
        )
        print(clean(f"{one.name:{width}}  {about}"))


def _summary_fields(summary: CorpusSummary) -> dict[str, Any]:
    if summary.error:
        return {"name": summary.name, "error": summary.error}
    return {name: value for name, value in summary._asdict().items() if name != "error"}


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
    found = Corpus(name).read(docid, before=before, after=after)
    total = len(found.text)
    if offset and offset >= total:
        raise SetupError(f"--offset is past the end: the text has {total} characters.")
    end = part_end(found.text, offset, offset + max_chars)
    if as_json:
        part = {"text": found.text[offset:end], "offset": offset, "total_chars": total}
        part["next_offset"] = end if end < total else None
        part["lead_in"] = lead_in(found.text, offset)
        about = {"title": found.title, "url": found.url, "date": _dated(found.date)}
        print(json.dumps({"docid": docid, **about, **part}))
        return
    head = "\n".join(
        filter(None, map(one_line, (found.title, found.url, _dated(found.date) or "")))
    )
    onward = f" Next: --offset {end}" if end < total else ""
    parts = (
        head,
        clean(lead_in(found.text, offset) + found.text[offset:end]),
        f"Characters {offset} to {end} of {total}.{onward}",
    )
    print("\n\n".join(filter(None, parts)))


@app.command()
def search(
    name: Name,
    query: Annotated[
        list[str] | None, typer.Argument(help="Words, and site:, +word or -word.")
    ] = None,
    queries: Annotated[
        Path | None, typer.Option(help='{"qid", "text"} a line; prints a TREC run.')
    ] = None,
    k: Annotated[
        int | None, typer.Option("--k", "-k", min=1, max=MAX_HITS, help="Hits: 5, or 10 in a run.")
    ] = None,
    offset: Annotated[int, typer.Option(min=0, max=10**9, help="Hits to pass over.")] = 0,
    bm25: Annotated[bool, typer.Option("--bm25", help="Leave the vectors unused.")] = False,
    before: BeforeFlag = None,
    after: AfterFlag = None,
    sort: Annotated[
        Sort, typer.Option(help="date: the newest good matches. recent: relevance and age.")
    ] = "relevance",
    copies: Annotated[bool, typer.Option("--copies", help="List each near-copy too.")] = False,
    as_json: JsonFlag = False,
    data: DataFlag = None,
    encoding: EncodingFlag = "",
) -> None:
    """Search a corpus."""
    text = " ".join(query or ()).strip()
    if bool(text) == bool(queries):
        raise SetupError("Give a query or --queries FILE, one of the two.")
    if before and after and after > before:
        raise SetupError(f"--after {show(after)} is later than --before {show(before)}.")
    asked = read_queries(queries, Reporter(warn=warn), encoding) if queries else {"": text}
    if not asked:
        raise SetupError(f"{queries} holds no queries.")
    warned = set()

    def tell(qid: str, text: str, results: CorpusMatches) -> None:
        for trouble in results.trouble:
            if trouble not in warned:
                warned.add(trouble)
                warn(f"{f'Query {qid}: ' if qid else ''}{trouble.kind}: {trouble.message}")
        if as_json:
            print(json.dumps(({"qid": qid} if qid else {}) | _wire(name, text, offset, results)))
        elif queries:
            for match in results:
                ids = f"{_unspaced(qid)} Q0 {_unspaced(match.docid)}"
                print(f"{ids} {match.rank} {match.score:.8f} toolrooms-{results.ranking}")
        else:
            _show(results, offset)

    qids = list(asked)
    with Corpus(name, load_settings(data=data), warn=warn) as corpus:
        for start in range(0, len(qids), QUERIES_AT_ONCE):
            batch = qids[start : start + QUERIES_AT_ONCE]
            answers = corpus.search_each(
                [asked[qid] for qid in batch],
                before=before,
                after=after,
                k=k or (10 if queries else 5),
                offset=offset,
                sort=sort,
                bm25=bm25,
                snippets=as_json or not queries,
                operators=not queries,
                fold=not (queries or copies),
            )
            for qid, results in zip(batch, answers, strict=True):
                tell(qid, asked[qid], results)


@app.command()
def timeline(
    name: Name,
    query: Annotated[list[str], typer.Argument(help="Words that a document must all hold.")],
    by: Annotated[
        PeriodLength | None, typer.Option(help="By default, what suits the span.")
    ] = None,
    before: BeforeFlag = None,
    after: AfterFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Count the mentions of some words by day, week or month."""
    from toolrooms.world.rooms.search.timeline import MentionsOverTime

    text = " ".join(query)
    with Corpus(name, warn=warn) as corpus:
        found = corpus.timeline(text, by=by, before=before, after=after)
    reply = MentionsOverTime(**dict(found), query=text, corpus=name, before=before)
    print(reply.model_dump_json() if as_json else clean("\n".join(x.text for x in reply.lines())))


def _wire(name: str, query: str, offset: int, results: CorpusMatches) -> dict[str, Any]:
    end = offset + len(results)
    return {
        "corpus": name,
        "query": query,
        "ranking": results.ranking,
        "degraded": results.degraded,
        "trouble": [trouble.model_dump() for trouble in results.trouble],
        "total": results.total,
        "next_offset": end if results.more else None,
        "suggestions": results.suggestions,
        "results": [
            match._asdict()
            | {
                "date": _dated(match.date),
                "outlet": match.outlet,
                "address": address(name, match.docid),
            }
            for match in results
        ],
    }


def _dated(moment: datetime | None) -> str | None:
    return show_date(moment) if moment else None


def _show(results: CorpusMatches, offset: int) -> None:
    for match in results:
        head = (match.docid, shorten(one_line(match.title), 120), _dated(match.date))
        copies = f"+{counted(match.copies, 'copy', 'copies')}" if match.copies else ""
        print(f"{match.rank:2}. " + "  ".join(filter(None, (*head, copies))))
        for line in filter(None, (one_line(match.url), match.snippet)):
            print(f"    {line}")
    if results:
        first, last = results[0].rank, results[-1].rank
        onward = f" Next: --offset {last}" if results.more else ""
        total = "" if results.total is None else f" of {results.total}"
        print(f"Hits {first} to {last}{total}. Ranking: {results.ranking}.{onward}")
    elif offset and results.total != 0:
        total = "" if results.total is None else f" Matches: {results.total}."
        print(f"The hits end before --offset {offset}.{total} Ranking: {results.ranking}.")
    else:
        print(f"Nothing found. Ranking: {results.ranking}.")
    for word, near in results.suggestions.items():
        print(f"Nothing matches {word}. Did you mean {near}?")


def _unspaced(text: str) -> str:
    """A TREC run's columns are split at blanks."""
    return re.sub(r"\s", lambda blank: quote(blank[0]), text)


app.command()(corpus_vectors.embed)
app.command()(corpus_vectors.vectors)
