"""One page of a search: narrow, rank, fold copies, then read only the documents that it shows."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from toolrooms.engine.corpus.directory import MAX_OPEN
from toolrooms.engine.corpus.documents import to_stored
from toolrooms.engine.corpus.search import orders
from toolrooms.engine.corpus.search.copies import Stories, stories
from toolrooms.engine.corpus.search.filters import admitted
from toolrooms.engine.corpus.search.phrases import holding_all
from toolrooms.engine.corpus.search.query import each_word, parse
from toolrooms.engine.corpus.search.ranking import FUSED_DEPTH, Ranked, Ranker
from toolrooms.engine.corpus.search.results import Match, Results, SearchRequest, Weights
from toolrooms.engine.corpus.search.spelling import suggestions
from toolrooms.engine.corpus.search.visibility import Mask, Visible
from toolrooms.engine.corpus.segments.catalog import Manifest, Meaning
from toolrooms.engine.corpus.segments.files import reading
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.failures import Trouble, adjusted
from toolrooms.engine.snippets import snippet

# An agent under a time lock reads this, so it must not speak of later versions.
_LACKS_VECTORS = "it lacks vectors that a search as of a date needs; run toolrooms corpus embed"
_open_in_worker: dict[Manifest, Index] = {}

T = TypeVar("T")
Ranking = Callable[[int], Ranked]
"""A function from n to the top n documents."""


def run_in_worker(path: Path, manifest: Manifest, job: Callable[..., T], *arguments: Any) -> T:
    """Run `job` on the index at `manifest`. Raises FilesGone if its files have been deleted."""
    index = _open_in_worker.pop(manifest, None)
    if index is None or index.path != path:
        for at, (known, other) in enumerate(reversed(list(_open_in_worker.items())), 1):
            if at >= MAX_OPEN or not other.on_disk:
                del _open_in_worker[known]
        index = Index(path, manifest)
    _open_in_worker[manifest] = index
    return job(index, *arguments)


def search_page(
    index: Index, request: SearchRequest, weights: Weights, meaning: Meaning | None = None
) -> Results:
    question, page = parse(request.text, index.tokeniser), request.page
    fused, missing, trouble = None, 0, []
    source = f"corpus:{index.path.stem}"
    if meaning and meaning[0].skipped and request.before:
        # No gap, since the order by words is whole. The note is the same at every date.
        meaning, message = None, f"BM25 only: {_LACKS_VECTORS}"
        trouble.append(Trouble(source=source, kind="degraded", message=message, gap=False))
    with reading(index.path):
        visible = index.timeline.as_of(request.before)
        shown = _shown(index, request, visible)
        ranker = Ranker(index, question, weights.k1, weights.b, visible, shown)
        if meaning:
            depth = (
                2 * FUSED_DEPTH if request.fold or request.sort != "relevance" else page.stop + 1
            )
            fused, missing = ranker.hybrid(*meaning, weights.vectors, depth)
        # With no word to rank by, what `site:` or `+word` admits is listed by date.
        listing = not (question.terms or fused) and (
            request.filters.domains or request.filters.required
        )
        if listing:
            numbers = np.flatnonzero(_as_mask(shown, visible)).astype(np.uint32)
            rank: Ranking = partial(
                orders.by_date, index, ranker, numbers, request.sort == "oldest"
            )
        else:
            rank = _ranking(index, request, ranker, fused, visible, shown)
        found = _first(index, request, rank, page.stop)
        matches = matches_of(index, found, page, ranker.idf if request.windows else None)
        near = suggestions(index, ranker, visible, request.text) if request.windows else {}
    if missing:
        message = f"documents with no vector yet: {missing:,}; run toolrooms corpus embed"
        # No gap, since those documents are still ranked by their words.
        trouble.append(Trouble(source=source, kind="partial", message=message, gap=False))
    if not (question.terms or fused or listing):
        message = "The query has only stop words or punctuation, which are not indexed."
        trouble.append(adjusted("query", message))
    ranked = found.ranked
    more = len(ranked.numbers) > page.stop or len(found.copies) + sum(found.copies) < ranked.total
    # By meaning, every document matches more or less. Only the good matches can be counted.
    total = None if fused and request.sort in ("relevance", "recent") else ranked.total
    return Results(matches, total, "hybrid" if fused else "bm25", trouble, more, near)


def _shown(index: Index, request: SearchRequest, visible: Visible) -> Mask | None:
    shown = index.timeline.since(request.after, visible) if request.after else visible.mask
    if any(request.filters):
        return admitted(index, request.filters, _as_mask(shown, visible))
    return shown


def _as_mask(shown: Mask | None, visible: Visible) -> Mask:
    return np.ones(visible.reach, bool) if shown is None else shown


def _ranking(
    index: Index,
    request: SearchRequest,
    ranker: Ranker,
    fused: Ranked | None,
    visible: Visible,
    shown: Mask | None,
) -> Ranking:
    plain: Ranking = partial(_cut, fused) if fused else ranker.bm25
    if request.sort == "relevance":
        return plain
    if request.sort == "recent":
        latest = index.dates[: visible.reach].max
        now = (
            to_stored(request.before)
            if request.before
            else int(latest(where=_as_mask(visible.mask, visible), initial=0))
        )
        if fused:
            return partial(orders.recent_of_fused, index, ranker, fused, now)
        return partial(orders.recent, index, ranker, now)
    first_page = _first(index, request, plain, orders.FIRST_PAGE)
    words = each_word(request.text, index.tokeniser)
    with_all = holding_all(index, words, _as_mask(shown, visible) & bool(words))
    good = orders.good_matches(ranker, first_page.ranked.numbers[: orders.FIRST_PAGE], with_all)
    return partial(orders.by_date, index, ranker, good, request.sort == "oldest")


def _cut(ranked: Ranked, depth: int) -> Ranked:
    return Ranked(ranked.numbers[:depth], ranked.scores[:depth], ranked.total)


def _first(index: Index, request: SearchRequest, rank: Ranking, wanted: int) -> Stories:
    if request.fold:
        return stories(index, rank, wanted)
    ranked = rank(wanted)
    return Stories(ranked, [0] * len(ranked.numbers))


def matches_of(
    index: Index, found: Stories, page: range, idf: dict[str, float] | None
) -> list[Match]:
    """The matches of one page. `idf` chooses the snippets; without it no text is read."""
    part = slice(page.start, page.stop)
    numbers, scores = found.ranked.numbers[part], found.ranked.scores[part].tolist()
    ranks = range(page.start + 1, page.stop + 1)
    placed = dict(
        zip(numbers.tolist(), zip(ranks, scores, found.copies[part], strict=False), strict=True)
    )
    if idf is None:
        docids = index.docids(numbers)
        return [
            Match(rank, docids[n], score, copies=copies)
            for n, (rank, score, copies) in placed.items()
        ]
    matches = []
    for number, one in index.each_document(numbers):
        (rank, score, copies), window = placed[number], snippet(one.text, idf, index.tokeniser)
        matches.append(Match(rank, one.docid, score, one.title, one.url, window, one.date, copies))
    return sorted(matches)
