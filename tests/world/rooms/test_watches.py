"""Watches and timed scripts, on the one scheduler."""

from pathlib import Path

import pytest

from tests.support.backends import TAVILY, configured, listed, rows
from tests.support.corpora import build, command, jsonl
from tests.support.services import CDX, DUCKDUCKGO, HN, duckduckgo, hn

WORLD = """
start: hall
rooms:
  hall: {title: Hall}
  past: {title: Past, asof: 2020-01-01}
  desk: {title: Desk, tools: [search, board, watch]}
  team: {title: Team, members: [Bob], tools: [web_desk, watch]}
  shop: {title: Shop, role: builder, tools: [search, watch]}
"""
PAPER = """  paper: {title: Paper, tools: [{use: search, engines: ["corpus:news"]}, watch]}"""
ADD = "watch add tides engine:duckduckgo every:1h"


@pytest.fixture
async def pair(game, web):
    await game.start(yaml=WORLD)
    return await game.join("Ada", "desk"), await game.join("Bob", "desk")


async def pinned(player):
    return [entry["source"]["title"] for entry in (await player("board")).data["entries"]]


async def mail(player):
    return [letter["message"] for letter in (await player("mail")).data["messages"]]


async def test_it_asks_past_the_cache_and_reports_only_what_is_new(pair, web, later, game):
    ada, bob = pair
    await bob("search tides engine:duckduckgo")
    assert len((await bob(ADD)).data["results"]) == 2
    await bob("goto hall")
    web.append("three")
    await later(minutes=59)
    assert await pinned(ada) == []
    await later(minutes=1)
    await later(hours=1)
    assert await pinned(ada) == ["Tides three"]
    owner = game.server.world.entities["bob"]
    assert (owner.room, len(owner.last_search.urls)) == ("hall", 2)
    await bob("goto desk")
    web[:] = ["four", "one"]
    assert [hit["title"] for hit in (await bob("watch run 1")).data["results"]] == ["Tides four"]
    assert (await ada("watch stop 1")).code == "not_found"
    assert (await bob("watch stop 1")).ok
    web.append("five")
    await later(hours=2)
    assert await pinned(ada) == ["Tides four", "Tides three"]


async def new_titles(player):
    return [hit["title"] for hit in (await player("watch run 1")).data["results"]]


async def test_what_a_source_had_while_it_was_down_is_not_new(pair, web, upstream, game):
    _, bob = pair
    upstream.on(HN, "down", status=503)
    assert (await bob("watch add tides engine:hn")).ok
    game.clock.advance(days=1)
    upstream.on(HN, hn(("Tides old", "2020-01-05"), ("Tides new", "2026-10-02T09:00:00")))
    assert await new_titles(bob) == ["Tides new"]


async def test_a_sources_first_undated_hits_are_only_what_later_ones_are_compared_with(
    pair, web, upstream, game
):
    _, bob = pair
    upstream.on(HN, hn())
    upstream.on(DUCKDUCKGO, "down", status=503)
    assert (await bob("watch add tides engine:hn,duckduckgo")).ok
    for names, new in (("ab", []), ("abc", ["Tides c"])):
        game.clock.advance(hours=1)
        upstream.on(
            DUCKDUCKGO, duckduckgo(*((f"Tides {n}", f"https://{n}.example/") for n in names))
        )
        assert await new_titles(bob) == new


async def test_an_old_hit_that_rises_is_not_new_and_a_new_one_far_down_is(pair, upstream, game):
    _, bob = pair
    rows = [(f"Tides {n}", "2020-01-05") for n in range(12)]
    upstream.on(HN, hn(*rows[:5]))
    await bob("watch add tides engine:hn")
    game.clock.advance(days=1)
    upstream.on(HN, hn(*rows, ("Tides today", "2026-10-02T09:00:00")))
    assert await new_titles(bob) == ["Tides today"]
    assert int(upstream.seen(HN)[-1].params["hitsPerPage"]) >= 13


async def test_in_a_corpus_a_late_arrival_of_any_rank_is_new_and_a_query_may_be_long(game):
    old = [{"id": f"d{n}", "text": f"Ferry ferry {n}.", "date": "2020-01-01"} for n in range(45)]
    build("news", old)
    await game.start(yaml=WORLD + PAPER)
    ada = await game.join("Ada", "paper")
    added = await ada("watch add ferry " + "unmatched " * 100)
    assert added.data["total"] == 45 and len(added.data["results"]) == 8
    late = {
        "id": "late",
        "title": "Late",
        "text": "A ferry. " + "Calm. " * 99,
        "date": "2021-01-01",
    }
    Path("late.jsonl").write_text(jsonl([late]))
    assert (await command("add", "news", "late.jsonl")).status == 0
    assert await new_titles(ada) == ["Late"]
    assert (await ada("read 1")).data["title"] == "Late"
    await ada("goto desk")
    assert (await ada("watch add engine:hn " + "tides " * 100)).code == "too_large"


async def test_a_watch_that_posts_to_a_board_tells_its_owner(pair, web, later):
    ada, bob = pair
    await bob(ADD)
    web += ["three", "four"]
    await later(hours=1)
    await later(hours=1)
    assert await mail(bob) == ["New for tides, on the board in Desk: Tides three, and 1 more"]
    assert await mail(ada) == []


async def test_a_number_means_the_list_last_shown(pair, web, upstream):
    _, bob = pair

    async def meant(number):
        reply = await bob(f"notebook pin {number}")
        return reply.data["entry"]["source"]["title"] if reply.ok else reply.text

    await bob(f"{ADD} to:tell")
    await bob("pin 2")
    await bob("note Ask Kim")
    upstream.on(HN, hn(("Tides then", "2020-01-05")))
    await bob("search tides engine:hn before:2021-01-01")
    await bob("pin 1")
    await bob("board")
    assert [await meant(n) for n in (1, 3)] == ["Tides two", "Tides then"]
    assert "is a note" in await meant(2) and "1 to 3" in await meant(4)
    await bob("read 3")
    assert upstream.seen(CDX)[-1].params["to"] == "20210101000000"
    await bob("board then")
    assert "3 to 3" in await meant(1)
    web.append("three")
    await bob("watch run 1")
    assert await meant(1) == "Tides three"
    await bob("watch run 1")
    assert (await bob("read 1")).code == "not_found"


async def test_after_a_long_stop_each_makes_up_one_run_in_turn(pair, web, later, game, upstream):
    _, bob = pair
    for _ in range(3):
        await bob(f"{ADD} to:tell")
    await game.stop()
    game.clock.advance(days=3)
    web.append("three")
    await game.restart()
    asked = []
    for seconds in (0, 10, 10, 10, 600):
        await later(seconds=seconds)
        asked.append(len(upstream.seen(DUCKDUCKGO)) - 3)
    assert asked == [0, 1, 2, 3, 3]
    report = "New for tides: Tides three https://three.example/"
    assert await mail(await game.join("Bob")) == [report] * 3


async def test_a_source_that_keeps_failing_is_named_once(pair, later, upstream):
    _, bob = pair
    await bob(ADD)
    upstream.on(DUCKDUCKGO, "down", status=503)
    await later(hours=1)
    assert "duckduckgo" in (await bob("watch list")).text and await mail(bob) == []
    for _ in range(4):
        await later(hours=1)
    [told] = await mail(bob)
    assert "failed in the last 3 runs" in told and "duckduckgo" in told


@pytest.mark.parametrize(
    ("room", "take", "give_back", "told"),
    [
        ("desk", "ban Bob", "unban Bob", 0),
        ("shop", "grant Bob player", "grant Bob builder", 1),
        ("team", "uninvite Bob room:team", "invite Bob room:team", 1),
        ("desk", "timelock Bob 2020-01-01", "timelock Bob off", 0),
    ],
)
async def test_it_waits_while_its_owner_has_lost_the_right(
    pair, web, later, game, upstream, room, take, give_back, told
):
    ada, bob = pair
    await ada("grant Bob builder")
    await bob(f"goto {room}")
    assert (await bob(f"{ADD} to:tell")).ok
    assert (await ada(take)).ok
    web.append("three")
    for _ in range(4):
        await later(hours=1)
    assert len(upstream.seen(DUCKDUCKGO)) == 1
    assert (await ada(give_back)).ok
    await later(hours=1)
    letters = await mail(await game.join("Bob"))
    assert (len(letters), sum("three" in letter for letter in letters)) == (told + 1, 1)


async def test_no_tell_of_today_reaches_a_locked_room(pair, web, later):
    _, bob = pair
    await bob(f"{ADD} to:tell")
    await bob("goto past")
    web.append("three")
    await later(hours=1)
    assert await mail(bob) == []
    await bob("goto hall")
    await later(hours=1)
    assert len(await mail(bob)) == 1


async def test_under_a_lock_it_keeps_to_it_as_it_advances(pair, later):
    ada, bob = pair
    await bob(ADD)
    await ada("timelock Bob 2025-02-01")
    assert (await bob("watch list")).data["watches"] == []
    added = await bob("watch add barrage engine:corpus:gazette sort:date")
    assert "2026" not in str(added.data)
    await ada("timelock Bob 2025-04-01")
    await later(hours=6)
    dates = [entry["source"]["date"] for entry in (await bob("board")).data["entries"]]
    assert dates and all("2025-02-01" <= date <= "2025-04-01" for date in dates)


async def test_it_takes_its_owners_turn_at_the_rate_limit(game, web, later):
    await game.start(yaml=WORLD, rate_limits=True)
    bob = await game.join("Bob", "desk")
    await bob(ADD)
    await later(hours=1)
    assert (await bob("search waves engine:duckduckgo")).code == "rate_limited"


async def test_it_stops_at_its_owners_spend_cap(game, later, upstream):
    upstream.on(TAVILY, listed(rows("a")))
    await game.start(yaml=WORLD, **configured(upstream, "tavily"), entity_spend_cap=0.02)
    await game.join("Ada")
    bob = await game.join("Bob", "desk")
    await bob("watch add tides engine:tavily every:1h")
    for _ in range(4):
        await later(hours=1)
    assert len(upstream.seen(TAVILY)) == 2
    assert (await bob("search waves engine:tavily")).code == "spend_cap"
    assert "cap" in (await mail(bob))[0]


async def test_bad_watches_are_refused_and_a_removed_account_leaves_none(pair, later, game):
    _, bob = pair
    for rest in ("every:5m", "every:often", "before:2024-01-01", "engine:nosuch", "lang:klingon"):
        assert (await bob(f"watch add tides {rest}")).code == "usage", rest
    assert (await bob("watch list")).data["watches"] == []
    assert [(await bob(ADD)).code for _ in range(21)] == [None] * 20 + ["too_large"]
    world = game.server.world
    await world.accounts.remove(world.entities["bob"])
    assert (await (await game.join("Bob", "desk"))("watch list")).data["watches"] == []
    assert world.store.items(("schedule",)) == []


async def test_a_rooms_script_runs_by_itself_and_a_failure_shows(game, later):
    await game.start(
        yaml="""
start: a
rooms:
  a:
    title: A
    tools: [board]
    items: {lamp: x}
    commands:
      log: {every: 10m, role: admin, code: "await ctx.run('note tick')\\nctx.say('Dong')"}
      grab: {every: 1h, code: "await ctx.run('get lamp')"}
"""
    )
    ada = await game.join("Ada")
    game.clock.advance(minutes=10)
    assert (await ada.hear("script")).text == "Dong"
    await later(hours=5)
    assert [one["author"] for one in (await ada("board")).data["entries"]] == ["a timer"] * 2
    assert (await ada("look")).data["items"] == ["lamp"]
    assert "script grab of a" in (await ada("readiness")).text


async def test_a_script_from_inside_runs_only_while_its_author_may(pair, later):
    ada, bob = pair
    await ada("grant Bob builder")
    await ada("grant Bob world.code")
    assert (await bob("build code log every:1s -- 1")).code == "usage"
    assert (await bob("build code log every:1h -- await ctx.run('note tick')")).ok
    await later(hours=1)
    await ada("revoke Bob world.code")
    await later(hours=1)
    assert [one["author"] for one in (await ada("board")).data["entries"]] == ["Bob"]
