"""One page of a search: rank, then read only the documents that the page shows."""

from pathlib import Path

from toolrooms.engine.corpus.directory import MAX_OPEN
from toolrooms.engine.corpus.search.query import parse
from toolrooms.engine.corpus.search.ranking import Ranked, Ranker
from toolrooms.engine.corpus.search.results import Match, Results, SearchRequest, Weights
from toolrooms.engine.corpus.segments.catalog import Manifest, Meaning
from toolrooms.engine.corpus.segments.files import reading
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.failures import Trouble, adjusted
from toolrooms.engine.snippets import snippet

_WORDS_AT_ONCE = 100_000
_open_in_worker: dict[Manifest, Index] = {}


def search_in_worker(
    path: Path,
    manifest: Manifest,
    request: SearchRequest,
    weights: Weights,
    meaning: Meaning | None,
) -> Results:
    """Raises FilesGone if the manifest is neither the latest nor held, and was not open here."""
    index = _open_in_worker.pop(manifest, None)
    if index is None or index.path != path:
        for at, (known, other) in enumerate(reversed(list(_open_in_worker.items())), 1):
            if at >= MAX_OPEN or not other.on_disk:
                del _open_in_worker[known]
        index = Index(path, manifest)
    _open_in_worker[manifest] = index
    return search_page(index, request, weights, meaning)


def search_page(
    index: Index, request: SearchRequest, weights: Weights, meaning: Meaning | None = None
) -> Results:
    question, depth = parse(request.text, index.tokeniser), request.page.stop
    fused, missing = None, 0
    with reading(index.path):
        ranker = Ranker(index, question, weights.k1, weights.b, request.before, request.after)
        if meaning:
            fused, missing = ranker.hybrid(*meaning, weights.vectors, depth)
        ranked = fused or (ranker.newest(depth) if request.by_date else ranker.bm25(depth))
        matches = _matches(index, request, ranked, ranker.idf)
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
    # Reading all at once is quicker, but each document may be huge.
    words = index.lengths.take(ranked.numbers[start:]).sum()
    read = index.documents(numbers) if words < _WORDS_AT_ONCE else {}
    for rank, number, score in placed:
        found = read.get(number) or index.documents([number])[number]
        window = snippet(found.text, idf, index.tokeniser)
        matches.append(Match(rank, found.docid, score, found.title, found.url, window, found.date))
    return matches
