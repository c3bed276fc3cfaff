"""A search as of a date equals a search of a corpus built from only what was visible then."""

import random
from datetime import UTC, datetime, timedelta
from itertools import product
from math import log
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from toolrooms.engine.corpus.documents import Document, day_end
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.search import nearest, visibility
from toolrooms.engine.corpus.search.counting import count_mentions
from toolrooms.engine.corpus.search.mentions import TimelineRequest
from toolrooms.engine.corpus.search.results import Filters, SearchRequest, Weights
from toolrooms.engine.corpus.search.searching import search_page
from toolrooms.engine.corpus.segments import inverting, merging, postings, vocabulary
from toolrooms.engine.corpus.segments.build import assemble
from toolrooms.engine.corpus.segments.files import writing
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.inverting import site_term
from toolrooms.engine.corpus.segments.parts import write_part
from toolrooms.engine.corpus.segments.removal import remove
from toolrooms.engine.corpus.vectors import writing as vectors

START = datetime(2024, 1, 1, tzinfo=UTC)
WEIGHTS = Weights(k1=2, b=0.75, vectors=0.5)
WORDS = ["tide", "tides", "moon", "ferry", "the", "C++", "港口", "moon-tide", "U.S.", "1,000"]
QUERIES = [
    "tide US 1000",
    "moon ferry C++",
    '"tide moon" ferry',
    '"moon the ferry" "moontide ferry"',
    "港口 tide tide",
    "moom fery tidas filer",
    "",
]
FILTERS = [
    *[Filters()] * 4,
    Filters(domains=("a.example",)),
    Filters(exclude=("news.a.example",), required=("tide",)),
    Filters(forbidden=("moon ferry", "the")),
    Filters(required=("the moon",), forbidden=("C++",)),
]

MOMENTS = st.builds(lambda half_days: START + timedelta(hours=12 * half_days), st.integers(0, 7))
DATES = st.none() | MOMENTS | MOMENTS.map(lambda moment: day_end(moment.date()))
TEXTS = st.sampled_from(["tide", "moon ferry"]) | st.lists(
    st.sampled_from([*WORDS, "filler " * 150]), max_size=6
).map(" ".join)
URLS = st.sampled_from(["", "https://news.a.example/1"])
IDS = "abcde"
IMPORTS = st.sampled_from([None, "by id", "by version"])
DOCUMENTS = st.lists(
    st.builds(Document, st.sampled_from(IDS), TEXTS, st.just(""), URLS, st.just(0), DATES),
    min_size=2,
    max_size=20,
    unique_by=lambda document: (document.docid, document.date),
)


class Embedder:
    model, revisions = "counts", ("",)

    async def prepare(self, download=False):
        pass

    async def embed(self, texts):
        return [vector(text) for text in texts]


def vector(text):
    # Equal texts tie, and 397 dimensions fill no SIMD register or word of signs evenly.
    return np.random.default_rng(list(text.strip().encode())).normal(size=397).tolist()


def add(path, parts, run_words=10**6):
    paths = [path.with_suffix(f".{n}") for n in range(len(parts))]
    for part, documents in zip(paths, parts, strict=True):
        write_part(part, documents, "input", "en", run_words)
    with writing(path):
        assemble(path, paths, Reporter(), label="input", append=path.exists())


def made(path, *additions):
    """A corpus from lists of parts: the first list builds it, and each other is added."""
    for parts in additions:
        add(path, parts)
    return Index.latest(path)


def history(documents, bound):
    """The versions up to a date, without those that say what the one before them said."""
    versions, newest = [], {}
    for d in sorted((d for d in documents if d.date and d.date <= bound), key=lambda d: d.date):
        if newest.get(d.docid) != (d.text, d.url):
            newest[d.docid] = (d.text, d.url)
            versions.append(d)
    return versions


def visible_at(documents, bound):
    return list({document.docid: document for document in history(documents, bound)}.values())


async def give_vectors(path, documents, imported):
    index = Index.latest(path)
    names = sorted({d.docid for d in documents if index.find(d.docid).text})
    if not imported or (imported == "by id" and not names):
        await vectors.embed(path, Embedder(), vectors.Shape(), Reporter())
    elif imported == "by id":
        floats, ids = path.with_suffix(".f32"), path.with_suffix(".ids")
        np.array([vector(index.find(name).text) for name in names], "<f4").tofile(floats)
        ids.write_text("\n".join(names))
        vectors.import_vectors(path, floats, ids, "counts", "", 397, vectors.Shape(), Reporter())
        await vectors.embed_missing(path, Embedder(), Reporter(), only_skipped=True)
    elif dated := [d for d in documents if d.date and d.text]:
        floats, ids = path.with_suffix(".f32"), path.with_suffix(".ids")
        np.array([vector(d.text) for d in dated], "<f4").tofile(floats)
        # The dates of these documents are exact, and a midnight would be read as a whole day.
        late = timedelta(microseconds=1)
        moments = [d.date + late if d.date.hour == 0 else d.date for d in dated]
        ids.write_text("".join(f"{d.docid}\t{m}\n" for d, m in zip(dated, moments, strict=True)))
        vectors.import_vectors(path, floats, ids, "counts", "", 397, vectors.Shape(), Reporter())


def at_site(index, bound):
    visible = index.timeline.as_of(bound)
    numbers = [
        n for _, p in index.postings([site_term("a.example")], visible.reach) for n in p.holders()
    ]
    return {index.docids([n])[n] for n in numbers if visible.mask is None or visible.mask[n]}


@pytest.fixture
def small_limits(monkeypatch):
    """So that a few documents take the paths that millions would."""
    monkeypatch.setattr(nearest, "CANDIDATES", 2)
    monkeypatch.setattr(visibility, "_BLOCK", 2)
    monkeypatch.setattr(merging, "POSITIONS_AT_ONCE", 200)
    monkeypatch.setattr(postings, "DENSE_HOLDERS", 2)


@pytest.mark.usefixtures("small_limits")
@settings(max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(DOCUMENTS, MOMENTS, st.none() | MOMENTS, IMPORTS, st.randoms(use_true_random=False))
async def test_later_documents_and_how_the_corpus_grew_change_nothing(
    documents, bound, after, imported, draw
):
    with TemporaryDirectory() as folder:
        whole, then, ending = (Path(folder, f"{name}.db") for name in ("whole", "then", "ending"))
        at = 0
        while batch := documents[at : (at := at + draw.randint(1, 6))]:
            cut = draw.randint(0, len(batch))
            add(whole, [batch[:cut], batch[cut:]], run_words=120)
            if draw.random() < 0.3:
                await give_vectors(whole, documents[:at], imported)
        await give_vectors(whole, documents, imported)
        if draw.random() < 0.3:
            remove(whole, [gone := documents[0].docid], Reporter())
            documents = [d for d in documents if d.docid != gone]
        visible, versions = visible_at(documents, bound), history(documents, bound)
        if not visible:
            request = SearchRequest(" ".join(WORDS), before=bound)
            found = search_page(Index.latest(whole), request, WEIGHTS)
            assert (found.matches, found.total) == ([], 0)
            return
        draw.shuffle(visible)
        for path, held in ((then, visible), (ending, versions)):
            add(path, [held])
            await give_vectors(path, held, imported)
        whole, then, ending = map(Index.latest, (whole, then, ending))

    def ask(index, request, hybrid):
        stored = index.vector_sets and hybrid
        meaning = (index.vector_sets[0], vector(request.text)) if stored else None
        return search_page(index, request, WEIGHTS, meaning)

    for query in QUERIES:
        for hybrid, sort in product((False, True), ("relevance", "date", "oldest", "recent")):
            filters, page = draw.choice(FILTERS), range(draw.randint(0, 1), 4)
            # `recent` counts age from the bound, so both sides are told it.
            before = bound if sort == "recent" else None
            request = SearchRequest(query, page, before, after, sort, filters=filters)
            assert ask(whole, request._replace(before=bound), hybrid) == ask(then, request, hybrid)
            if sort == "date":
                first = request._replace(before=bound, page=range(10))
                newest, plain = (
                    [match.date for match in ask(whole, first._replace(sort=s), hybrid).matches]
                    for s in ("date", "relevance")
                )
                assert newest == sorted(newest, reverse=True)
                assert all(date <= newest[0] for date in plain)
        for by in ("day", "week") if query else ():
            counted = TimelineRequest(
                draw.choice([query, "tide", "moon"]), by, None, after, filters
            )
            dated = count_mentions(whole, "c", counted._replace(before=bound), WEIGHTS)
            assert dated == count_mentions(ending, "c", counted, WEIGHTS)
    for docid in IDS:
        assert whole.find(docid, bound) == then.find(docid)
        numbers = whole.versions(docid, bound)
        listed = [whole.documents(numbers)[number] for number in numbers]
        assert listed == [d._replace(skip_repeat=False) for d in versions if d.docid == docid]
        assert np.array_equal(whole.sketches(numbers), ending.sketches(ending.versions(docid)))
    assert at_site(whole, bound) == {d.docid for d in visible if d.url}
    assert whole.digest_at(bound) == ending.digest_at(bound) == ending.digest_at(None)


def test_each_word_is_found_where_it_stands_however_common_or_long(tmp_path, monkeypatch):
    monkeypatch.setattr(inverting, "BATCH_BYTES", 2000)
    monkeypatch.setattr(vocabulary, "MAX_ENTRIES", 1000)
    draw = random.Random(1)
    # Some differ only past the bytes by which the vocabulary caches them.
    words = ["tide", "moon", *(f"{'w' * (n % 20 + 1)}{n}" for n in range(600))]
    shares = [1 / (n + 1) for n in range(len(words))]
    texts = [draw.choices(words, shares, k=draw.choice([0, 3, 30, 2500])) for _ in range(1500)]
    texts[1000:1250] = [["port", "tide"]] * 250
    texts += [["tide"]] * 3000
    documents = [Document(str(n), " ".join(text)) for n, text in enumerate(texts)]
    path = tmp_path / "c.db"
    made(path, [documents[:500], documents[500:1000]], [documents[1000:1300]], [documents[1300:]])
    remove(path, ["7", "1100"], Reporter())
    texts[7] = texts[1100] = []
    index = Index.latest(path)
    assert len(index.segments) > 1

    for word, reach in product(["port", *words[:30], *words[-20:]], (1101, len(texts))):
        counts = {n: text.count(word) for n, text in enumerate(texts[:reach]) if word in text}
        ((_, found),) = index.postings([word], reach)
        holders = found.holders()
        assert dict(zip(holders, found.look_up(holders)[1], strict=True)) == counts
        among = range(1, reach, 3)
        places = [n << 32 | at for n in among for at, w in enumerate(texts[n], 1) if w == word]
        assert index.places(word, np.array(among, np.uint32)).tolist() == places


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
    index = made(Path("c.db"), [documents[:3000], documents[3000:8000]], [documents[8000:]])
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
            request = SearchRequest(query, range(10), bound, since, windows=False, fold=False)
            found = search_page(index, request, WEIGHTS)
            assert [m.docid for m in found.matches] == [d.docid for d in kept[:10]]
            assert [m.score for m in found.matches] == pytest.approx([scores[d] for d in kept[:10]])
            assert found.total == len(kept)


def test_the_digest_names_the_content_and_not_how_it_was_built():
    a, b, c = (Document(n, f"text {n}", date=START + timedelta(len(n))) for n in ("a", "b", "cc"))
    digest = made(Path("one.db"), [[a, b, c]]).digest
    assert made(Path("two.db"), [[c], [b]], [[a, c]]).digest == digest
    for n, change in enumerate(({"text": "other"}, {"date": START}, {"url": "x"})):
        assert made(Path(f"{n}.db"), [[a, b, c._replace(**change)]]).digest != digest


async def test_the_digest_at_a_date_names_what_was_visible_then_with_its_vectors():
    a, b, c = (Document(n, f"text {n}", date=START + timedelta(len(n))) for n in ("a", "b", "ccc"))
    path, bound = Path("c.db"), START + timedelta(2)
    digests = [made(path, [[a]]).digest_at(bound), made(path, [[b]]).digest_at(bound)]
    for shape in (
        vectors.Shape(),
        vectors.Shape(dims=8, replace=True),
        vectors.Shape(query_prefix="q"),
    ):
        await vectors.embed(path, Embedder(), shape, Reporter())
        digests.append(Index.latest(path).digest_at(bound))
    assert len(set(digests)) == 5
    add(path, [[c, a._replace(text="revised", date=c.date)]])
    await vectors.embed(path, Embedder(), vectors.Shape(), Reporter())
    assert Index.latest(path).digest_at(bound) == digests[-1] != Index.latest(path).digest_at(None)
