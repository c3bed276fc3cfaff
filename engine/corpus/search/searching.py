"""One page of a search: rank, then read only the documents that the page shows."""

from functools import cache
from pathlib import Path

from toolrooms.engine.corpus.directory import OpenIndexes
from toolrooms.engine.corpus.search.ranking import Ranked, Ranker
from toolrooms.engine.corpus.search.results import Match, Results, SearchRequest, Weights
from toolrooms.engine.corpus.search.snippets import best_window
from toolrooms.engine.corpus.segments.analysis import parse
from toolrooms.engine.corpus.segments.catalog import Meaning
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.failures import Trouble, Unreadable, adjusted

_WORDS_AT_ONCE = 100_000
_open_in_worker = cache(OpenIndexes)


def search_file(path: Path, request: SearchRequest, weights: Weights) -> Results:
    """What a worker process runs."""
    return search_page(_open_in_worker().get(path), request, weights)


def search_page(
    index: Index, request: SearchRequest, weights: Weights, meaning: Meaning | None = None
) -> Results:
    question, depth = parse(request.text, signs=index.format > 1), request.page.stop
    fused, missing = None, 0
    try:
        ranker = Ranker(index, question, weights.k1, weights.b, request.before, request.after)
        if meaning:
            fused, missing = ranker.hybrid(*meaning, weights.vectors, depth)
        ranked = fused or (ranker.newest(depth) if request.by_date else ranker.bm25(depth))
        matches = _matches(index, request, ranked, ranker.idf)
    except (ValueError, LookupError, TypeError):  # SQLite does not check what a blob holds.
        raise Unreadable(f"{index.path.name} is damaged: build it again") from None
    trouble = []
    if missing:
        message = f"documents with no vector yet: {missing:,}; run toolrooms corpus embed"
        trouble.append(Trouble(source=f"corpus:{index.path.stem}", kind="partial", message=message))
    if not (question.terms or fused):
        message = "The query has only stop words or punctuation, which are not indexed."
        trouble.append(adjusted("query", message))
    return Results(matches, ranked.total, "hybrid" if fused else "bm25", trouble)


def _matches(
    index: Index, request: SearchRequest, ranked: Ranked, idf: dict[str, float]
) -> list[Match]:
    start = request.page.start
    numbers, scores = ranked.numbers[start:].tolist(), ranked.scores[start:].tolist()
    placed = list(zip(range(start + 1, request.page.stop + 1), numbers, scores, strict=False))
    if not request.windows:
        docids = index.docids(numbers)
        return [Match(rank, docids[number], score) for rank, number, score in placed]
    matches = []
    # One statement for all is quicker, but each document may be huge.
    words = index.lengths.take(ranked.numbers[start:]).sum()
    read = index.documents(numbers) if words < _WORDS_AT_ONCE else {}
    for rank, number, score in placed:
        found = read.get(number) or index.documents([number])[number]
        window = best_window(found.text, idf, signs=index.format > 1)
        matches.append(Match(rank, found.docid, score, found.title, found.url, window, found.date))
    return matches
