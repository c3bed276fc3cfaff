import asyncio
import re

import pytest

from tests.support.manual import blocks
from tests.support.process import toolrooms
from tests.support.services import (
    ARXIV,
    CDX,
    DUCKDUCKGO,
    GDELT,
    HN,
    REPLAY,
    WIKIPEDIA,
    capture,
    cdx,
    duckduckgo,
    gdelt,
    hn,
)
from tests.support.upstream import Answer
from toolrooms.world.dispatch.tool_schemas import tool_inputs

NEWS = gdelt(("tides ebb flow", "20240101T000000Z"))
KIT = '''
from datetime import date
from toolrooms import Args, Bound, Call, Said, verb

class Dates(Args):
    before: Bound = None
    asof: date | None = None
    until: Bound = None

class Own(Args):
    complete: str = ""

def kit():
    @verb("dates", dated=True)
    async def dates(call: Call, args: Dates) -> Said:
        """Say the dates."""
        return Said(text=f"{call.bound:%F} {args.before:%F} {args.asof} {args.until:%F}")

    @verb("own", tool=True, timeless=True)
    async def own(call: Call, args: Own) -> Said:
        """Say the argument."""
        return Said(text=args.complete)

    @verb("news")
    async def news(call: Call, args: Args) -> Said:
        """Say what is new."""
        return Said(text="The pier burns.")

    return [dates, own, news]
'''
LOCKED = "start: a\nrooms:\n  a: {title: A, asof: 2024-06-01, tools: [search, {use: '%s:kit'}]}"


@pytest.fixture
async def paced(game, upstream):
    await game.start(upstream_pacing=True, rate_limits=True)
    upstream.on(GDELT, NEWS)
    return [await game.join(name, "library") for name in ("Ada", "Bob")]


async def test_a_command_that_sent_nothing_costs_no_turn(paced, game):
    ada, bob = paced
    await ada("find tides engine:gdelt")
    skipped = await bob("find ebb engine:gdelt")
    assert skipped.error["retry_after"] == skipped.trouble[0]["retry_after"] == 5
    assert (await bob("find ebb engine:hn")).ok


async def test_the_time_to_come_back_allows_for_the_callers_own_rate(paced, game):
    ada, bob = paced
    await ada("find tides engine:gdelt")
    game.clock.advance(seconds=3.7)
    [trouble] = (await bob("find ebb engine:gdelt,hn")).trouble
    assert trouble["retry_after"] == 3
    game.clock.advance(seconds=3)
    again = await bob("find ebb engine:gdelt,hn")
    assert again.ok and not again.trouble


async def test_complete_waits_for_the_queue_and_the_callers_turn(paced):
    ada, _ = paced
    await ada("find tides engine:gdelt")
    reply = await ada("find complete:true ebb engine:gdelt,hn")
    assert reply.data["results"] and not reply.trouble and reply.data["query"] == "ebb"
    assert any("gdelt: place 1 in its queue" in event.text for event in ada.events)


async def test_complete_is_whole_or_fails(ada, upstream):
    upstream.on(HN, hn(("tides", "2024-01-01")))
    answers = [NEWS, Answer("", 503)]
    upstream.on(GDELT, lambda request: answers.pop())
    assert not (await ada("find tides engine:gdelt,hn complete:true")).trouble
    upstream.on(GDELT, "", 503)
    reply = await ada("find tides ebb engine:gdelt,hn complete:true")
    assert reply.code == "upstream_failed" and "gdelt" in reply.text and reply.error["retry_after"]
    assert (await ada("find tides ebb engine:gdelt,hn complete:false")).ok
    assert (await ada("find tides complete:perhaps")).code == "usage"


async def test_complete_reaches_a_macros_steps_and_a_session_can_have_it_always(paced, game):
    ada, _ = paced
    await ada("find tides engine:gdelt")
    assert (await ada("macro create news find $* engine:gdelt")).ok
    assert (await ada("news ebb complete:true")).ok
    [session] = game.server.world.entities["ada"].sessions
    session.complete = True
    assert (await ada("find flow engine:gdelt")).ok


async def test_the_web_chain_skips_to_its_next_backend_and_is_whole(game, upstream):
    await game.start(upstream_pacing=True, search_backends="duckduckgo,hn")
    ada = await game.join("Ada", "library")
    upstream.on(DUCKDUCKGO, duckduckgo(("tides ebb", "https://a.example/")))
    upstream.on(HN, hn(("tides ebb", "2024-01-01")))
    await ada("web search tides")
    began = game.clock.time()
    reply = await ada("web search ebb complete:true")
    assert reply.ok and reply.troubles == {"duckduckgo": "skipped"} and game.clock.time() == began


async def test_every_tool_offers_complete(ada, game):
    layout = game.server.world.layout
    verbs = [*layout.everywhere.values(), *layout.rooms["library"].verbs.values()]
    tools = [verb for verb in verbs if verb.tool and verb.schema is None]
    assert tools and all("complete" in tool_inputs(verb)["properties"] for verb in tools)
    assert "complete:" in (await ada("help find")).text


async def test_a_person_sees_the_hits_in_hand_and_the_rest_is_cached(ada, game, upstream):
    release = asyncio.Event()

    async def slow(request):
        await release.wait()
        return NEWS

    upstream.on(GDELT, slow)
    upstream.on(HN, hn(("tides at noon", "2024-01-01")))
    person = await game.wire("Bob")
    await person.type("goto library")
    person.send("find tides engine:gdelt,hn")
    assert b"tides at noon" in await person.until("gdelt (still out")
    release.set()
    assert len((await ada("find tides engine:gdelt,hn")).data["results"]) == 2
    assert len(upstream.seen(GDELT)) == 1


async def test_an_outage_of_the_archive_is_named_as_its_own(ada, upstream):
    upstream.on(CDX, "", 503)
    reply = await ada("archive https://paper.example/a asof:2024-06-01")
    assert "wayback" in reply.text and "site" not in reply.text and reply.error["retry_after"]


async def test_pictures_do_not_rest_the_archive(ada, upstream):
    upstream.on(CDX, lambda request: cdx(request.params["url"], "20240530000000"))
    picture = capture("20240530000000", b"\x89PNG\r\n\x1a\n\0\0", **{"Content-Type": "image/png"})
    upstream.on(REPLAY, picture)
    for n in range(4):
        reply = await ada(f"archive https://paper.example/{n}.png asof:2024-06-01")
        assert reply.troubles == {"wayback": "unreadable"}


@pytest.mark.parametrize("status", [401, 403, 406])
async def test_a_refusal_shows_in_sources_and_readiness(ada, upstream, status):
    for host in (HN, WIKIPEDIA, "gamma-api.polymarket.com"):
        upstream.on(host, "", status)
    await ada("find tides engine:hn,wikipedia")
    await ada("data markets tides")
    health = {one["name"]: one["health"] for one in (await ada("sources")).data["sources"]}
    states = {one["name"]: one["state"] for one in (await ada("readiness")).data["checks"]}
    for name in ("hn", "wikipedia", "polymarket"):
        assert "blocked" in health[name] and states[name] == "degraded", name


async def test_trace_shows_a_failed_request_and_a_resting_source(ada, upstream):
    upstream.on(ARXIV, "", 503)
    first, *_, last = [(await ada("find tides engine:arxiv")).trace_id for _ in range(4)]
    assert re.search(r"GET export.arxiv.org.*503", (await ada(f"trace {first}")).text)
    assert re.search(r"ask arxiv.*skipped", (await ada(f"trace {last}")).text)


async def test_setting_the_date_back_locks_nobody_out(paced, game, upstream):
    ada, _ = paced
    upstream.on(HN, "", 429, {"Retry-After": "30"})
    await ada("find tides engine:gdelt,hn")
    upstream.on(HN, hn())
    game.clock.set_back(hours=1)
    game.clock.advance(seconds=30)
    reply = await ada("find ebb engine:gdelt,hn")
    assert reply.ok and not reply.trouble


async def test_a_lock_clamps_every_bound_argument_and_a_kit_keeps_its_own_complete(game):
    (game.folder / "dates_kit.py").write_text(KIT)
    await game.start(yaml=LOCKED % "dates_kit")
    ada = await game.join("Ada")
    for typed in ("", "before:2025-01-01 asof:2025-01-01 until:2025-01-01"):
        assert (await ada(f"dates {typed}")).text.split()[:4] == ["2024-06-01"] * 4
    reply = await ada("dates asof:2023-01-01 until:2020-01-01")
    assert reply.text == "2023-01-01 2023-01-01 2023-01-01 2020-01-01"
    assert (await ada("own complete:nearly")).text == "nearly"


async def test_a_kit_s_verb_that_says_nothing_of_dates_is_closed_under_a_lock(game):
    (game.folder / "news_kit.py").write_text(KIT)
    await game.start(yaml=(LOCKED % "news_kit").replace("asof: 2024-06-01, ", ""))
    ada = await game.join("Ada")
    assert (await ada("macro create latest news")).ok and (await ada("macro publish latest")).ok
    assert (await ada("news")).text == "The pier burns."
    await ada("timelock Ada 2024-06-01")
    for line in ("news", "latest"):
        reply = await ada(line)
        assert reply.code == "time_locked" and "burns" not in reply.text

    checked = await toolrooms("check", game.folder / "world.yaml")
    assert (
        checked.status == 0
        and "Warning: news is refused" in checked.out
        and "dates" not in checked.out
    )


async def test_the_documented_kit_keeps_to_a_lock(game):
    (game.folder / "tides.py").write_text(*blocks("extending.md", "python", "Adding a verb"))
    await game.start(yaml=LOCKED.replace("2024-06-01", "2025-03-02") % "tides")
    ada = await game.join("Ada")
    for line in ("tides", "tides before:2026-01-01"):
        assert (await ada(line)).data["heights"] == {"2025-03-01": 4.1}
    assert "Warning" not in (await toolrooms("check", game.folder / "world.yaml")).out
