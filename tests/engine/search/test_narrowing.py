import asyncio
import re

import pytest

from tests.support import backends as b
from tests.support.backends import urls
from tests.support.corpora import build
from tests.support.doors import Http, agent_token
from tests.support.services import (
    ARXIV,
    DUCKDUCKGO,
    FUTURE,
    GDELT,
    HN,
    WIKIPEDIA,
    arxiv,
    gdelt,
    hn,
    sealed,
    wikipedia,
)
from tests.support.upstream import hang

NARROWED = 'oil +"price cut" -Pennzoil site:a.example -site:b.a.example'
HEADLINE = "Texaco agrees to pay three billion dollars"


def titles(reply):
    return [hit["title"] for hit in reply.data["results"]]


def said(reply):
    return " ".join(trouble["message"] for trouble in reply.trouble)


@pytest.mark.parametrize(
    ("engine", "route", "sent"),
    [
        ("gdelt", GDELT, 'oil "price cut" domain:a.example -domain:b.a.example -Pennzoil'),
        ("hn", HN, 'oil "price cut" -Pennzoil'),
        ("arxiv", ARXIV, 'AND all:"price cut" ANDNOT all:pennzoil'),
        ("wikipedia", WIKIPEDIA, '"price cut" -Pennzoil'),
        ("duckduckgo", DUCKDUCKGO, 'oil "price cut" site:a.example -site:b.a.example -Pennzoil'),
    ],
)
async def test_operators_reach_the_engines_that_have_them(ada, upstream, engine, route, sent):
    reply = await ada(f"find {NARROWED} engine:{engine}")
    (request,) = upstream.seen(route)
    assert any(sent in value for value in (request.params or request.form()).values())
    assert reply.ok and not reply.trouble


async def test_what_an_engine_lacks_is_checked_here_and_named(desk, upstream):
    rows = [
        {"url": "https://a.example/1", "title": "Oil", "content": f"{'Oil. ' * 200}Pennzoil's."},
        {"url": "https://b.a.example/2", "title": "Oil"},
        {"url": "https://c.example/3", "title": "Oil"},
        {"url": "https://a.example/4", "title": "Oil"},
    ]
    upstream.on(b.TAVILY, {"results": rows})
    reply = await (await desk())(f"web search {NARROWED} engines:tavily")
    assert urls(reply) == ["https://a.example/4"] and "total" not in reply.data
    assert upstream.seen(b.TAVILY)[0].json()["query"] == 'oil "price cut"'
    assert '+"price cut" was not applied by tavily' in said(reply)
    assert "-Pennzoil was not applied by tavily" in said(reply)


async def test_under_a_bound_words_are_ruled_out_by_the_old_text(ada, upstream):
    then, now = "2020-01-01T00:00:00Z", "2024-01-01T00:00:00Z"
    histories = {
        "Texaco": [(then, "'''Texaco''' sells oil."), (now, f"Pennzoil {FUTURE}")],
        "Getty": [(then, "'''Getty''' sold oil to Pennzoil.")],
    }
    upstream.on(WIKIPEDIA, wikipedia(histories))
    reply = await ada("find oil -Pennzoil before:2021-01-01")
    assert titles(reply) == ["Texaco"] and sealed(reply)
    assert "pennzoil" not in str([r.params for r in upstream.seen(WIKIPEDIA)]).lower()
    assert "pennzoil" not in upstream.seen(ARXIV)[0].params["search_query"]
    assert (await ada("find -Pennzoil")).code == "usage"


async def test_an_option_inside_a_model_s_query_is_named(game, ada):
    async with Http(game.server.http_port, await agent_token(game)) as scout:
        await scout("goto library")
        reply = await scout("find", {"query": "oil after:2024-01-01 sort:date", "engine": "hn"})
    assert [trouble["source"] for trouble in reply.trouble] == ["after", "sort"]
    assert "sort:date in query was read as text" in reply.text


async def test_the_sorts_order_merged_hits(ada, upstream):
    upstream.on(HN, hn(("Tides old", "2020-01-01"), ("Tides late", "2024-03-30")))
    upstream.on(GDELT, gdelt(("Tides news", "20240115T000000Z")))
    oldest = await ada("find tides sort:oldest before:2024-04-01")
    assert titles(oldest) == ["Tides old", "Tides news", "Tides late"]
    assert upstream.seen(GDELT)[0].params["sort"] == "dateasc"
    assert "only 90 days" in said(oldest) and "hn cannot look for its oldest" in said(oldest)
    assert titles(await ada("find tides before:2024-04-01"))[-1] == "Tides late"
    assert titles(await ada("find tides sort:recent before:2024-04-01"))[0] == "Tides late"


async def test_a_room_chooses_its_default_order(game, upstream):
    upstream.on(HN, hn(("Tides old", "2020-01-01"), ("Tides late", "2024-03-30")))
    await game.start(
        yaml="start: a\nrooms: {a: {title: A, tools: [{use: search, engines: hn, sort: date}]}}"
    )
    ada = await game.join("Ada")
    assert titles(await ada("search tides"))[0] == "Tides late"
    assert titles(await ada("search tides sort:relevance"))[0] == "Tides old"


async def test_copies_of_a_story_are_one_hit_with_a_count(ada, upstream):
    def row(title, url, day="20240115"):
        return {"title": title, "url": url, "seendate": f"{day}T143000Z"}

    rows = [row("Texaco pays", f"https://www.a.example/1?utm_source={n}") for n in range(30)]
    rows += [
        row(HEADLINE, "https://b.example/"),
        row(f"{HEADLINE} | Daily Bugle", "https://dailybugle.example/"),
        row(HEADLINE.replace("three", "four"), "https://c.example/"),
    ]
    upstream.on(GDELT, {"articles": rows})
    upstream.on(HN, hn((f"{HEADLINE} - Reuters", "2024-01-16"), (HEADLINE, "2023-01-01")))
    reply = await ada("find Texaco engine:gdelt,hn")
    found = sorted((hit.get("copies", 0), hit["outlet"]) for hit in reply.data["results"])
    hacker_news = "news.ycombinator.com"
    assert found == [(0, "c.example"), (0, hacker_news), (2, "b.example"), (29, "a.example")]
    assert "utm_source=0 (14:30 UTC, +29 copies)" in reply.text


async def test_a_program_gets_the_sentence_with_the_fact(ada, upstream):
    fact = f"After {'very ' * 30}long talks, Texaco paid 3 billion."
    upstream.on(HN, hn(("Oil", "2024-01-01"), story_text=f"{'Other news. ' * 90}{fact} The end."))
    reply = await ada("find Texaco engine:hn")
    assert fact in reply.text and 250 < len(reply.data["results"][0]["snippet"]) <= 340


async def test_a_corpus_gives_its_true_total_and_takes_a_long_query(game):
    await game.start(
        yaml="start: a\nrooms: {a: {title: A, tools: [{use: search, engines: 'corpus:c'}]}}"
    )
    await asyncio.to_thread(build, "c", {f"d{n}": f"oil w{n} x{n} y{n}" for n in range(45)})
    ada = await game.join("Ada")
    replies = [await ada("search oil " + "and " * 490)]
    while replies[-1].data["more"]:
        replies.append(await ada("more"))
    assert {reply.data["total"] for reply in replies} == {45}
    assert len({url for reply in replies for url in urls(reply)}) == 45
    assert (await ada("search " + "oil " * 501)).code == "too_large"


@pytest.mark.parametrize(
    "typed", ["arXiv:2001.01234", "2001.01234", "https://arxiv.org/pdf/2001.01234.pdf"]
)
async def test_an_arxiv_id_finds_that_paper_as_it_stood(ada, upstream, typed):
    versions = {
        "2001.01234": arxiv(("2001.01234v2", FUTURE, "2023-01-03T00:00:00Z")),
        "2001.01234v1": arxiv(("2001.01234v1", "Tides", "2020-01-06T00:00:00Z")),
    }
    upstream.on(ARXIV, lambda request: versions[request.params["id_list"]])
    assert titles(await ada(f"find {typed} engine:arxiv")) == [FUTURE]
    assert titles(await ada(f"find {typed} engine:arxiv before:2021-01-01")) == ["Tides"]


async def test_a_trace_has_a_row_for_a_source_that_is_still_out(game, ada, upstream, monkeypatch):
    monkeypatch.setattr("toolrooms.engine.upstream.outcomes.SHORT_WAIT", 0.2)
    upstream.on(GDELT, hang)
    upstream.on(HN, hn(("Tides", "2024-01-01")))
    person = await game.wire("Bob")
    await person.type("goto library")
    assert "still out" in await person.type("find tides engine:gdelt,hn")
    assert re.search(r"ask gdelt .* still waiting", await person.type("trace last"))
