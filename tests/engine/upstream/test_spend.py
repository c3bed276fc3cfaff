import asyncio

from tests.support import backends as b
from tests.support.backends import configured, listed, rows
from tests.support.services import DUCKDUCKGO, duckduckgo
from tests.support.upstream import hang


async def test_the_world_s_cap_holds_under_concurrent_calls_and_a_restart(game, upstream):
    await game.start(**configured(upstream, "tavily"), spend_cap=0.025)
    release = asyncio.Event()

    async def slow(request):
        await release.wait()
        return listed(rows("a"))

    upstream.on(b.TAVILY, slow)
    upstream.on(DUCKDUCKGO, duckduckgo(*rows("d")))
    players = [await game.join(name) for name in ("Ada", "Bob", "Cyd", "Dee", "Eve", "Fay")]
    asks = [asyncio.ensure_future(p(f"web search tides {n}")) for n, p in enumerate(players)]
    await upstream.asked(DUCKDUCKGO, 3)
    release.set()
    replies = await asyncio.gather(*asks)
    assert sorted(r.data["engines"][0] for r in replies) == ["duckduckgo"] * 3 + ["tavily"] * 3

    await game.restart()
    ada = await game.join("Ada")
    refused = await ada("web search tides again engines:tavily")
    assert (refused.code, refused.error["retry_after"]) == ("spend_cap", 12 * 3600)
    assert (await ada("spend")).data["total"] == 0.024 and len(upstream.seen(b.TAVILY)) == 3
    assert "Raise TOOLROOMS_SPEND_CAP" in (await ada("readiness")).text
    game.clock.advance(hours=12)
    assert (await ada("web search tides again engines:tavily")).ok
    assert (await ada("spend")).data["total"] == 0.008


async def test_an_entity_s_cap_holds_within_one_command_and_binds_nobody_else(game, upstream):
    await game.start(**configured(upstream), entity_spend_cap=0.01)
    for path in (b.TAVILY, b.EXA):
        upstream.on(path, listed(rows("a")))
    ada, bob = await game.join("Ada"), await game.join("Bob")
    assert (await bob("web search tides engines:tavily,exa")).troubles == {"exa": "spend_cap"}
    await game.restart()
    ada, bob = await game.join("Ada"), await game.join("Bob")
    assert (await bob("web search tides engines:exa")).code == "spend_cap"
    assert (await bob("web search tides engines:tavily")).cached
    assert (await ada("web search tides engines:exa")).ok
    for player, names in ((ada, ["bob", "ada"]), (bob, ["bob"])):
        assert [row["name"] for row in (await player("spend")).data["by_entity"]] == names


async def test_a_shared_call_is_paid_once_and_a_refused_one_not_at_all(game, upstream):
    await game.start(**configured(upstream))
    upstream.on(b.TAVILY, listed(rows("a")))
    upstream.on(b.EXA, "", 402)
    search = game.server.tools.search.search
    await asyncio.gather(*(search("tides", ["tavily", "exa"]) for _ in range(5)))
    assert game.server.tools.spend.today() == [("tavily", "", 1, 0.008, "")]


async def test_a_call_cut_short_by_a_stop_stays_on_the_bill(game, upstream):
    await game.start(**configured(upstream))
    upstream.on(b.TAVILY, hang)
    (await game.join("Ada")).wire.send("web search tides")
    await upstream.asked(b.TAVILY)
    await game.restart()
    assert (await (await game.join("Ada"))("spend")).data["yours"] == 0.008
