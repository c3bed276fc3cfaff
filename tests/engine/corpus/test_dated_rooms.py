"""Dated corpora as a user meets them: on the command line, and in a room with no network."""

import json

import pytest

from tests.support.corpora import HARBOUR, build, ids, run, search

FERRY = "https://www.port.example/ferry/"
PAGE = {"id": "ferry", "url": FERRY, "title": "Ferry"}
NEWS = [
    PAGE | {"text": "The ferry is late.", "date": "2024-03-01"},
    PAGE | {"text": "The ferry sank.", "date": "2024-06-01"},
    {"id": "fares", "text": "Ferry, ferry, ferry fares.", "date": "2024-02-01T09:00Z"},
    {"id": "Eastby Quay", "title": "Eastby Quay", "text": "A stone quay.", "date": "2024-01-10"},
    {"id": "Quay", "title": "Quay", "text": "#REDIRECT Eastby Quay", "date": "2024-01-11"},
    {"id": "rumour", "text": "An undated ferry rumour."},
]
WORLD = """
start: hall
rooms:
  hall:
    title: Hall
    tools: [{use: search}, {use: research}]
    exits: {in: then, up: both, down: late, out: paper}
  then:
    title: Then
    asof: 2024-04-01
    rate_limit: 600
    tools: [{use: search, engines: ["corpus:news"]}, {use: research}]
  both: {title: Both, tools: [{use: search, engines: ["corpus:news", "corpus:gone", wikipedia]}]}
  paper: {title: Paper, tools: [{use: search, engines: ["corpus:gazette"]}]}
  late: {title: Late, asof: 2025-01-01, tools: [{use: search, engines: ["corpus:news"]}]}
"""


@pytest.fixture
def visit(game):
    build("news", NEWS)

    async def visit(room, **settings):
        if not game.server:
            await game.start(yaml=WORLD, **settings)
        return await game.join(f"Ada{room}", room)

    return visit


def urls(reply):
    return [hit["url"].removeprefix("corpus://news/") for hit in reply.data["results"]]


def test_the_command_line_takes_dates():
    build("news", NEWS)
    assert ids("news", "ferry", "--before", "2024-03-01T23:00Z") == ["fares"]
    assert ids("news", "late", "--before", "2024-03-02") == ["ferry"]
    assert ids("news", "late") == []
    assert ids("news", "ferry", "--after", "2024-02-02") == ["ferry"]
    newest = search("news", "ferry", "--sort", "date")["results"]
    assert [hit["date"] for hit in newest] == ["2024-06-01", "2024-02-01T09:00:00Z", None]
    assert "is late" in run("get", "news", "ferry", "--before", "2024-05-01").out
    assert "sank" in run("get", "news", "ferry").out
    for docid, flag in (("rumour", "--before"), ("ferry", "--after")):
        assert run("get", "news", docid, flag, "2024-07-01").status == 1
    assert "2024-01-10 to 2024-06-01" in run("list").out
    assert "no such date" in run("search", "news", "x", "--before", "2024-02-30").err
    crossed = run("search", "news", "x", "--before", "2024-02-01", "--after", "2024-03-01")
    assert "is later than --before" in crossed.err
    with open("q.jsonl", "w") as file:
        json.dump({"qid": "q", "text": "ferry"}, file)
    trec = run("search", "news", "--queries", "q.jsonl", "--before", "2024-03-01").out
    assert [line.split()[2] for line in trec.splitlines()] == ["fares"]
    build("plain", HARBOUR)
    assert "has no dates" in run("search", "plain", "sea", "--before", "2024-03-01").err


def test_c_plus_plus_and_c_sharp_are_words_of_their_own():
    padding = "Nothing here. " * 40
    texts = {"c": "Vitamin C", "cpp": f"{padding}Modern C++17.", "cs": "(c#)", "tag": "c #tag"}
    build("c", texts)
    assert [ids("c", query) for query in ("C++", "C#?", "c")] == [["cpp"], ["cs"], ["c", "tag"]]
    assert "C++17" in search("c", "c++")["results"][0]["snippet"]


@pytest.mark.parametrize("large_from", [0, 5000])
async def test_a_locked_room_works_with_no_network_and_no_turns(visit, upstream, large_from):
    ada = await visit("then", rate_limits=True, corpus_workers_from=large_from)
    assert urls(await ada("search ferry")) == ["fares", "ferry"]
    assert (await ada("read 2")).data["text"] == "The ferry is late."
    assert urls(await ada("search ferry sort:date")) == ["ferry", "fares"]
    later = await ada("search ferry after:2024-03-01")
    assert urls(later) == ["ferry"] and "2024-03-01" in later.text
    assert (await ada("fetch http://port.example/ferry#top")).data["text"] == "The ferry is late."
    for title in ("eastby quay", "Quay", "https://en.wikipedia.org/wiki/Eastby_Quay"):
        assert (await ada(f"wiki {title}")).data["text"] == "A stone quay."
    for line in (
        "wiki Paris",
        "wiki Quay asof:2024-01-11",
        "fetch https://other.example/",
        "fetch corpus://news/rumour",
    ):
        assert (await ada(line)).error["code"] == "not_found", line
    dossier = await ada("research is the ferry late?")
    assert dossier.data["date_strict"]
    assert "The ferry is late." in str(dossier.data) and "sank" not in str(dossier.data)
    assert not upstream.requests


async def test_a_public_service_is_asked_only_if_it_is_listed_too(visit, upstream):
    ada = await visit("both")
    assert (await ada(f"fetch {FERRY}")).data["text"] == "The ferry sank."
    assert (await ada("wiki Quay")).data["source"] == "corpus:news"
    assert not (await ada("fetch https://other.example/ asof:2024-04-01")).ok
    assert not upstream.requests
    await ada("wiki Paris")
    assert upstream.requests
    found = await ada("search ferry")
    assert "fares" in urls(found) and "There is no corpus gone" in str(found.trouble)


async def test_spans_are_shown_and_a_search_past_the_end_says_so(visit):
    then, late, hall = [await visit(room) for room in ("then", "late", "hall")]
    assert "2024-01-10 to 2024-06-01" in (await late("sources")).text
    assert "2024-01-10 to 2024-06-01" in str((await hall("sources")).data)
    sealed = str((await then("sources")).data)
    assert "2024-01-10 to the time lock" in sealed and "2024-06" not in sealed
    assert "ends on 2024-06-01" in (await late("search ferry")).trouble[0]["message"]
    assert not (await late("search ferry before:2024-06-02")).trouble


@pytest.mark.parametrize("kept", ["news", "*"])
async def test_the_operator_keeps_a_corpus_to_the_rooms_that_mount_it(visit, kept):
    hall = await visit("hall", corpus_mounted_only=kept)
    for line in ("search ferry engine:corpus:news", "fetch corpus://news/ferry"):
        assert (await hall(line)).error["code"] == "denied"
    assert "corpus:news" not in str((await hall("sources")).data)
    assert "news" not in (await hall("search x engine:corpus:none")).text
    assert (await hall("search corpus engine:corpus:manual")).ok
    assert urls(await (await visit("then"))("search ferry"))


async def test_only_an_admin_mounts_a_corpus_that_is_kept_to_its_rooms(visit, game):
    ada, bob = await visit("hall", corpus_mounted_only="news"), await game.join("Bob")
    await ada("grant Bob builder")
    await bob("build room den")
    for engines in ("corpus:news", "hn,corpus:NEWS"):
        assert (await bob(f"build mount search engines:{engines} room:den")).code == "denied"
    assert (await bob("build mount search engines:corpus:gazette room:den")).ok
    assert (await bob("build describe Dusty. room:then")).ok
    assert (await ada("build mount search engines:corpus:news room:den")).ok


async def test_a_wikis_redirect_is_no_hit(visit):
    assert urls(await (await visit("then"))("search quay")) == ["Eastby%20Quay"]


async def test_when_the_network_fails_the_reply_points_to_the_newspaper(visit, upstream):
    ada = await visit("hall")
    for host in ("hn.algolia.com", "en.wikipedia.org"):
        upstream.on(host, "down", 500)
    for line in ("search tides engine:hn", "wiki Tide", "research tides retriever:search:hn"):
        assert "goto paper" in (await ada(line)).text
    await ada("goto paper")
    assert (await ada("search barrage")).data["results"]


async def test_research_asks_a_corpus_the_whole_of_a_long_question(visit):
    dossier = await (await visit("then"))(f"research {'perhaps ' * 80}the ferry is late?")
    assert "The ferry is late." in str(dossier.data)
