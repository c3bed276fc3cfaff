"""One page of a search: rank, then read only the documents that the page shows."""

from collections.abc import Sequence

from engine.corpus.analysis import parse
from engine.corpus.catalog import VectorSet
from engine.corpus.index import Index
from engine.corpus.ranking import FUSED_DEPTH, bm25, hybrid
from engine.corpus.results import Match, Results
from engine.corpus.snippets import best_window
from engine.failures import Trouble, Unreadable
from engine.settings import Settings


def search_page(
    index: Index,
    text: str,
    settings: Settings,
    page: range,
    meaning: tuple[VectorSet, Sequence[float]] | None = None,
    windows: bool = True,
) -> Results:
    """`meaning` is the query's vector with the set to scan. Without `windows`, no text is read."""
    question, depth = parse(text), FUSED_DEPTH if meaning else page.stop
    try:
        ranked, idf = bm25(index, question, settings.corpus_k1, settings.corpus_b, depth)
        if meaning:
            ranked = hybrid(
                index, ranked.numbers, *meaning, settings.corpus_vector_weight, page.stop
            )
    except (ValueError, IndexError, TypeError):  # SQLite does not check what a blob holds.
        raise Unreadable(f"{index.path.name} is damaged: build it again") from None
    numbers, scores = ranked.numbers[page.start :].tolist(), ranked.scores[page.start :].tolist()
    docids = {} if windows else index.docids(numbers)
    matches = []
    for rank, number, score in zip(page, numbers, scores, strict=False):
        if windows:
            found = index.document(number)
            window = best_window(found.text, idf)
            matches.append(Match(rank + 1, found.docid, score, found.title, found.url, window))
        else:
            matches.append(Match(rank + 1, docids[number], score))
    trouble = []
    if not (question.terms or meaning):
        message = "The query has only stop words or punctuation, which are not indexed."
        trouble.append(Trouble(source="query", kind="adjusted", message=message))
    return Results(matches, ranked.total, "hybrid" if meaning else "bm25", trouble)
