"""Watches and timed scripts, on the one scheduler."""

import pytest

from tests.support.backends import TAVILY, configured, listed, rows
from tests.support.services import DUCKDUCKGO

WORLD = """
start: hall
rooms:
  hall: {title: Hall}
  past: {title: Past, asof: 2020-01-01}
  desk: {title: Desk, tools: [search, board, watch]}
  team: {title: Team, members: [Bob], tools: [web_desk, watch]}
  shop: {title: Shop, role: builder, tools: [search, watch]}
"""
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
