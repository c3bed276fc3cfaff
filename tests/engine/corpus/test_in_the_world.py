import tempfile
from pathlib import Path

from tests.support.corpora import HARBOUR, build, ids
from toolrooms.engine.corpus import builtin


async def test_find_and_read_need_no_network_or_date(ada, upstream):
    build("Port", [*HARBOUR, {"docid": "a b/%41?#/", "text": "moon moon"}])
    found = await ada("find moon engine:corpus:Port")
    assert [(hit["engine"], hit["ranking"]) for hit in found.data["results"]] == [
        ("corpus:Port", "bm25")
    ] * 2
    assert (await ada("read 1")).data["text"] == "moon moon"
    page = await ada("archive corpus://Port/tides offset:4 max_chars:4")
    assert (page.data["text"], page.data["total_chars"]) == ("moon", 23)
    for url in ("Port/blank", "Port/none", "none/tides", "../corpora/Port/tides", ""):
        assert (await ada(f"archive corpus://{url}")).error["code"] == "not_found"
    assert "Port, gazette, manual" in (await ada("find moon engine:corpus:none")).text
    assert (await ada("find moon engine:corpus:../corpora/Port")).error["code"] == "usage"
    assert not upstream.requests
    assert not (await ada("find moon")).data["results"]


async def test_documents_with_one_title_stay_apart(ada):
    title = "Minutes of the harbour board's weekly meeting"
    build("c", [{"docid": docid, "title": title, "text": "x"} for docid in ("a", "a/", "b")])
    assert len((await ada("find harbour engine:corpus:c")).data["results"]) == 3


async def test_a_rebuilt_corpus_is_seen_at_once(ada):
    for text in ("old moon", "new moon"):
        build("c", {"a": text})
        assert (await ada("find moon engine:corpus:c")).data["results"][0]["snippet"] == text
        assert (await ada("archive corpus://c/a")).data["text"] == text
    Path("corpora/c.db").unlink()
    assert (await ada("find moon engine:corpus:c")).error["code"] == "not_found"


async def test_nothing_of_a_corpus_passes_a_bound_or_a_lock(ada):
    build("c", HARBOUR)
    replies = [
        await ada("find moon engine:corpus:c before:2024-01-01"),
        await ada("archive corpus://c/tides asof:2024-01-01"),
    ]
    await ada("find sea engine:corpus:c limit:1")
    await ada("down")
    for line in (
        "more",
        "read 1",
        "find moon engine:corpus:c",
        "find x engine:corpus:none",
        "archive corpus://c/tides",
    ):
        replies.append(await ada(line))
    assert [reply.error["code"] for reply in replies] == ["usage"] + ["time_locked"] * 6
    assert not any("pulls" in str(reply) for reply in replies)


async def test_the_manual_is_there_at_first_and_leaves_no_folder(ada):
    assert "find time lock engine:corpus:manual" in (await ada("look")).text
    assert (await ada("find time lock engine:corpus:manual")).data["results"]
    assert (await ada("archive corpus://manual/corpora.md")).data["title"] == "Corpora"
    assert not Path("corpora").exists()


async def test_a_killed_server_would_leave_no_temporary_corpus(game, monkeypatch):
    (temporary := Path("temporary")).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary.absolute()))
    ada = await (await game.start(corpus_workers_from=0)).join("Ada")
    await ada("west")
    for _ in range(2):
        assert (await ada("find barrage")).data["results"]
        assert not list(temporary.glob("toolrooms-corpora-*"))


def test_the_manual_is_indexed_again_only_when_it_changes(monkeypatch):
    page, stored = Path("page.md"), Path("corpora/manual.db")
    monkeypatch.setattr(builtin, "files", lambda name: [page])
    monkeypatch.setenv("TOOLROOMS_CORPUS_DIR", "corpora")
    page.write_text("otters")
    assert ids("manual", "otter") == ["page.md"]
    first = stored.stat().st_mtime_ns
    assert (ids("manual", "seal"), stored.stat().st_mtime_ns) == ([], first)
    page.write_text("seals")
    assert ids("manual", "seal") == ["page.md"]


async def test_the_web_verbs_page_through_a_corpus_and_fetch_from_it(game):
    build("c", {str(n): f"moon number {n}" for n in range(40)})
    ada = await (await game.start("showcase")).join("Ada", "web-desk")
    later = await ada("web search engines:corpus:c moon page:3")
    assert [hit["url"] for hit in later.data["results"]] == [
        f"corpus://c/{n}" for n in range(20, 30)
    ]
    assert (await ada("web fetch corpus://c/7")).data["text"] == "moon number 7"
    await ada("goto stacks")
    assert len((await ada("find moon engine:corpus:c limit:20")).data["results"]) == 20
    assert "corpus-hybrid" in (await ada("readiness")).text
