"""`from toolrooms import Corpus`, as a script, a notebook and an async program use it."""

import asyncio
import re
import sys
import threading
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from tests.support.corpora import jsonl
from tests.support.process import ROOT, execute
from toolrooms import Corpus, NotFound, SetupError, Usage
from toolrooms.engine.scope import within

NEWS = [
    {"id": "ferry", "text": "The ferry is late.", "date": date(2024, 3, 1)},
    {"id": "ferry", "text": "The ferry sank.", "date": datetime(2024, 6, 1, 9, tzinfo=UTC)},
    {"id": 7, "text": "Ferry fares rise.", "date": "2024-02-01"},
    {"id": "rumour", "text": "A ferry rumour.", "date": float("nan")},
]


@pytest.fixture
def news():
    with Corpus("news") as corpus:
        corpus.build(NEWS)
        yield corpus


def test_it_builds_and_adds_from_records_and_paths_together(tmp_path):
    Path("a.jsonl").write_text(jsonl([{"id": "quay", "story": "The ferry quay."}]))
    news = Corpus("news", folder=tmp_path / "elsewhere")
    assert not news.exists()
    built = news.build(record for record in NEWS)
    assert (built.documents, built.versions, built.undated) == (3, 4, 1)
    added = news.add(Path("a.jsonl"), {"story": "A ferry bell."}, fields={"text": "story"})
    assert added.documents == 2
    assert news.add([]).documents == 0
    assert news.add(NEWS[:3]).left_out == {"repeats": 3}
    assert (news.search("ferry").total, news.path.parent.name) == (5, "elsewhere")


@pytest.mark.parametrize(
    "before", ["2024-04-01", "1 April 2024", date(2024, 4, 1), datetime.fromisoformat("2024-04-01")]
)
def test_a_date_is_text_a_day_or_a_time(news, before):
    found = news.search("ferry", before=before, sort="date", k=1)
    assert [(match.docid, match.snippet) for match in found] == [("ferry", "The ferry is late.")]
    assert (found.total, found.ranking) == (2, "bm25")
    assert news.read("ferry", before=before).text == "The ferry is late."


async def test_it_is_awaited_or_blocks_inside_a_running_loop():
    news = Corpus("news")
    await news.abuild(NEWS[:1])
    assert news.search("sank") == []
    await news.aadd(NEWS[1:])
    sank, fares = await asyncio.gather(news.asearch("sank"), news.asearch("fares"))
    assert (sank[0].date, fares[0].docid) == (NEWS[1]["date"], "7")
    assert (await news.aread("ferry")).text == "The ferry sank."


async def test_a_verb_that_uses_it_keeps_its_bound(news):
    with within(datetime(2024, 4, 1, tzinfo=UTC)):
        assert news.search("sank") == await news.asearch("sank") == []
        assert (await news.aread("ferry", before="2025")).text == "The ferry is late."


def test_mistakes_raise_and_change_nothing(news, caplog):
    with pytest.raises(SetupError, match='Python records, line 2: no "text" field'):
        news.add([{"text": "A ferry."}, {"headline": "A ferry."}])
    with pytest.raises(SetupError, match="a path, an address or a dict"):
        news.add([("a", "ferry")])
    with pytest.raises(SetupError, match="exists"):
        news.build(NEWS)
    with pytest.raises(Usage, match=r"before: .* ambiguous"):
        news.search("ferry", before="01/02/2024")
    with pytest.raises(Usage, match="before"):
        news.search("ferry", before="")
    with pytest.raises(TypeError, match="asof"):
        news.search("ferry", asof="2024-01-01")
    with pytest.raises(TypeError, match="lang"):
        news.add(NEWS, lang="en")
    with pytest.raises(NotFound):
        news.read("7", before="2024-01-01")
    assert news.search("ferry").total == 3
    assert news.add([{"text": "A bell."}, {"headline": "A"}], skip_bad=True).documents == 1
    assert "Skipped Python records, line 2" in caplog.text


def test_a_corpus_that_is_dropped_leaves_no_thread(news):
    threads = set(threading.enumerate())
    assert Corpus("news").search("ferry").total == 3
    assert [t for t in set(threading.enumerate()) - threads if t.name == "toolrooms-corpus"] == []


async def test_a_script_needs_no_main_guard_to_use_processes():
    Path("script.py").write_text(
        "from toolrooms import Corpus\n"
        "news = Corpus('news')\n"
        "print(news.build([{'text': 'ferry'}], workers=2).documents, len(news.search('ferry')))\n"
    )
    assert await execute(sys.executable, "script.py") == (0, "1 1\n", "")


async def test_the_manuals_example_prints_what_it_says():
    code = re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/corpus-python.md").read_text())[1]
    done = await execute(sys.executable, "-c", code)
    assert done == (0, "".join(re.findall(r"print\(.*  # (.*\n)", code)), "")


def test_the_list_of_corpora_is_typed():
    Corpus("news").build([{"text": "A ferry.", "date": "2026-01-05T10:00Z"}])
    Path("corpora/torn.db").write_text("No corpus")
    listed = {one.name: one for one in Corpus.listed()}
    assert (listed["news"].documents, listed["news"].last.hour) == (1, 10)
    assert "torn.db" in listed["torn"].error
