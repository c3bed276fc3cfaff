"""A search as of a date equals a search of a corpus built from only what was visible then."""

import random
from datetime import UTC, datetime, timedelta
from math import log
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from toolrooms.engine.corpus.documents import Document, day_end
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.search.results import SearchRequest, Weights
from toolrooms.engine.corpus.search.searching import search_page
from toolrooms.engine.corpus.segments.analysis import chunks, words
from toolrooms.engine.corpus.segments.build import assemble
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.parts import write_part
from toolrooms.engine.corpus.vectors import writing as vectors

START = datetime(2024, 1, 1, tzinfo=UTC)
WEIGHTS = Weights(k1=2, b=0.75, vectors=0.5)
WORDS = ["tide", "tides", "moon", "ferry", "the", "C++", "港口"]
QUERIES = ["tide", "moon ferry C++", '"tide moon" ferry', '"moon the ferry"', "港口 tide tide"]

MOMENTS = st.builds(lambda half_days: START + timedelta(hours=12 * half_days), st.integers(0, 7))
DATES = st.none() | MOMENTS | MOMENTS.map(lambda moment: day_end(moment.date()))
TEXTS = st.lists(st.sampled_from([*WORDS, "filler " * 50]), max_size=6).map(" ".join)
DOCUMENTS = st.lists(
    st.builds(lambda a, b, c: Document(a, b, date=c), st.sampled_from("abcdefgh"), TEXTS, DATES),
    min_size=2,
    max_size=20,
    unique_by=lambda document: (document.docid, document.date),
)


class Embedder:
    model, revisions = "counts", ("",)

    async def prepare(self, download):
        pass

    async def embed(self, texts):
        return [vector(text) for text in texts]


def vector(text):
    # Equal texts tie, and 37 dimensions fill no SIMD register evenly.
    return np.random.default_rng(list(text.encode())).normal(size=37).tolist()


def made(path, *additions, run_words=10**6):
    """A corpus from lists of parts: the first list builds it, and each other is added."""
    for step, parts in enumerate(additions):
        paths = [path.with_suffix(f".{n}") for n in range(len(parts))]
        for part, documents in zip(paths, parts, strict=True):
            write_part(part, documents, "input", run_words)
        assemble(path, paths, Reporter(), label="input", append=step > 0)
    return path


def visible_at(documents, bound):
    dated = sorted((d for d in documents if d.date and d.date <= bound), key=lambda d: d.date)
    return list({document.docid: document for document in dated}.values())


@settings(max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(DOCUMENTS, MOMENTS, st.none() | MOMENTS, st.randoms(use_true_random=False))
async def test_later_documents_and_the_order_of_input_change_nothing(documents, bound, after, draw):
    visible = visible_at(documents, bound)
    draw.shuffle(visible)
    cut, add = sorted(draw.randint(1, len(documents)) for _ in range(2))
    steps = [[documents[:cut], documents[cut:add]], [documents[add:]]]
    with TemporaryDirectory() as folder:
        whole = made(Path(folder, "whole.db"), *(s for s in steps if any(s)), run_words=40)
        if not visible:
            found = search_page(Index(whole), SearchRequest(" ".join(WORDS), before=bound), WEIGHTS)
            assert (found.matches, found.total) == ([], 0)
            return
        then = made(Path(folder, "then.db"), [visible])
        for path in (whole, then):
            await vectors.embed(path, Embedder(), vectors.Shape(), Reporter())
        whole, then = Index(whole), Index(then)

    def ask(index, request, hybrid):
        stored = index.vector_sets and hybrid
        meaning = (index.vector_sets[0], vector(request.text)) if stored else None
        return search_page(index, request, WEIGHTS, meaning)

    for query in QUERIES:
        for hybrid, by_date in ((False, False), (True, False), (False, True)):
            request = SearchRequest(
                query, range(draw.randint(0, 1), 4), after=after, by_date=by_date
            )
            assert ask(whole, request._replace(before=bound), hybrid) == ask(then, request, hybrid)
    for docid in "abcdefgh":
        assert whole.find(docid, bound) == then.find(docid)


def test_scoring_only_the_likeliest_loses_no_hit_and_changes_no_score():
    draw = random.Random(1)
    vocabulary, shares = [f"w{n}" for n in range(200)], [1 / (n + 1) for n in range(200)]
    documents = [
        Document(
            f"d{n % 7000}",
            " ".join(draw.choices(vocabulary, shares, k=draw.randrange(1, 20))),
            date=START + timedelta(days=draw.randrange(100), seconds=n // 7000),
        )
        for n in range(9000)
    ]
    documents.append(Document("long", "w0 " * 70_000 + "w150 w1", date=START))
    index = Index(made(Path("c.db"), [documents[:3000], documents[3000:8000]], [documents[8000:]]))
    bound, after = START + timedelta(days=80), START + timedelta(days=20)
    visible = [(d, d.text.split()) for d in visible_at(documents, bound)]
    mean = sum(len(text) for _, text in visible) / len(visible)
    for query in ("w150 w0", "w0 w1 w2", "w90 w40 w1 w0 w0", '"w150 w1" w0', '"w0 w1" w30'):
        terms, scores, idf = query.replace('"', "").split(), {}, {}
        for word in terms:
            holders = [(d, text) for d, text in visible if word in text]
            idf[word] = log(1 + (len(visible) - len(holders) + 0.5) / (len(holders) + 0.5))
            for document, text in holders:
                count = text.count(word)
                gain = idf[word] * count / (count + 2 * (0.25 + 0.75 * len(text) / mean))
                scores[document] = scores.get(document, 0) + gain
        for document in scores if '"' in query else ():
            if f" {terms[0]} {terms[1]} " in f" {document.text} ":
                scores[document] += idf[terms[0]] + idf[terms[1]]
        for since in (None, after):
            kept = [d for d in scores if not since or d.date >= since]
            kept.sort(key=lambda d: (-round(scores[d], 9), -d.date.timestamp(), d.docid))
            request = SearchRequest(query, range(10), bound, since, windows=False)
            found = search_page(index, request, WEIGHTS)
            assert [m.docid for m in found.matches] == [d.docid for d in kept[:10]]
            assert [m.score for m in found.matches] == pytest.approx([scores[d] for d in kept[:10]])
            assert found.total == len(kept)


def test_the_digest_names_the_content_and_not_how_it_was_built():
    a, b, c = (Document(n, f"text {n}", date=START + timedelta(len(n))) for n in ("a", "b", "cc"))
    digest = Index(made(Path("one.db"), [[a, b, c]])).digest
    assert Index(made(Path("two.db"), [[c], [b]], [[a, c]])).digest == digest
    for changed in (c._replace(text="other"), c._replace(date=START), c._replace(url="x")):
        assert Index(made(Path("three.db"), [[a, b, changed]])).digest != digest


@given(st.text(st.sampled_from("Cc+#'’sS_ .=Ié1港\u0301\u0307\u0338\xad\x1b[m"), max_size=12))
@settings(max_examples=500, deadline=None)
def test_the_quick_cut_of_documents_agrees_with_that_of_queries(text):
    assert [word for chunk in chunks(text) for word in words(chunk.decode())] == words(text)
