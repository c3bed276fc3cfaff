import asyncio

from tests.support.services import (
    ARXIV,
    DUCKDUCKGO,
    FUTURE,
    GDELT,
    HN,
    duckduckgo,
    gdelt,
    hn,
    sealed,
)
from tests.support.upstream import Answer
from toolrooms.engine.search_providers.provider import Hit, Provider


async def test_nothing_found_could_not_ask_and_asked_nobody_differ(ada, upstream):
    nothing = await ada("find tides engine:hn")
    assert nothing.ok and "Nothing found" in nothing.text
    upstream.on(HN, "", 429, {"Retry-After": "30"})
    failed, skipped = await ada("find ebb engine:hn"), await ada("find ebb engine:hn")
    assert (failed.troubles, failed.error["retry_after"]) == ({"hn": "throttled"}, 30)
    assert skipped.troubles == {"hn": "skipped"} and "could be asked" in skipped.text


async def test_a_block_is_named_and_not_cached(game, upstream):
    await game.start(upstream_pacing=True)
    ada = await game.join("Ada", "library")
    upstream.on(DUCKDUCKGO, "", 202)
    upstream.on(HN, hn(("tides", "2024-01-01")))
    first = await ada("find tides engine:duckduckgo,hn")
    assert first.ok and first.troubles == {"duckduckgo": "blocked"}

    upstream.on(DUCKDUCKGO, duckduckgo(("tides now", "https://a.example/")))
    game.clock.advance(minutes=11)
    assert len((await ada("find tides engine:duckduckgo,hn")).data["results"]) == 2
    assert len(upstream.seen(HN)) == 1


async def test_a_bounded_search_never_asks_an_undated_engine(ada, upstream):
    upstream.on(GDELT, "Please limit requests", 429)
    upstream.on(HN, hn(("tides", "2024-01-01")))
    reply = await ada("find tides before:2024-11-01")
    assert reply.data["results"] and reply.troubles == {"gdelt": "throttled"}
    assert (await ada("find tides engine:duckduckgo before:2024-11-01")).code == "usage"
    assert (await ada("find tides engines:web asof:2024-11-01")).ok
    assert not upstream.seen(DUCKDUCKGO)


async def test_every_hit_is_checked_again(ada, game):
    class Careless(Provider):
        name, category, bound_rule = "careless", "web", "it says so"

        async def search(self, query, http):
            days = {"tides": "2020-01-01T00:00Z", FUTURE: "2025-01-01T00:00Z", f"{FUTURE}?": None}
            return [
                Hit(title=t, url=f"https://x.example/{t}", published=d) for t, d in days.items()
            ]

    game.server.tools.providers.listed["careless"] = Careless()
    reply = await ada("find tides engine:careless before:2024-01-01")
    assert sealed(reply) and len(reply.data["results"]) == 1


async def test_one_page_from_two_engines_is_one_hit_and_ranks_first(ada, upstream):
    rows = [("tides a", "https://a.example/"), ("tides b", "https://www.b.example/x/?utm_source=d")]
    upstream.on(DUCKDUCKGO, duckduckgo(*rows))
    upstream.on(HN, hn(("tides", "2024-01-01"), url="http://b.example/x"))
    results = (await ada("find tides engine:duckduckgo,hn")).data["results"]
    assert [hit["engines"] for hit in results] == [["duckduckgo", "hn"], ["duckduckgo"]]


async def test_limit_more_and_adjustments(ada, upstream):
    upstream.on(HN, hn(*((f"tides {n}", "2024-01-01") for n in range(12))))
    assert len((await ada("find tides engine:hn")).data["results"]) == 8
    assert (await ada("more")).text.startswith(" 9. tides 8")
    reply = await ada("find tides engine:hn limit:99 before:2099-01-01")
    assert (
        reply.troubles == {"limit": "adjusted", "before": "adjusted"} and "as of now" in reply.text
    )
    assert "Did you mean arxiv?" in (await ada("find tides engine:arxv")).text


async def test_cache_is_per_room_by_query_and_bound_and_outlives_a_restart(game, upstream):
    await game.start("showcase")
    ada = await game.join("Ada", "research-lab")
    assert not (await ada("find Spring  Tides engine:hn")).cached
    assert not (await ada("find spring tides engine:hn before:2024-01-01")).cached
    await game.restart()
    ada = await game.join("Ada")
    assert (await ada("find spring tides engine:hn")).cached
    await ada("goto search-room")
    assert not (await ada("search spring tides engine:hn")).cached
    game.clock.advance(hours=5, minutes=59)
    assert (await ada("search spring tides engine:hn")).cached
    game.clock.advance(minutes=2)
    assert not (await ada("search spring tides engine:hn")).cached


async def test_a_full_cache_drops_its_oldest_entries(game, upstream):
    await game.start(cache_bytes=1024)
    ada = await game.join("Ada", "library")
    upstream.on(HN, hn(("tides", "2024-01-01")))
    for n in range(12):
        game.clock.advance(seconds=1)
        await ada(f"find tides {n} engine:hn")
    await game.restart()
    ada = await game.join("Ada")
    assert 0 < game.server.world.cache("library").size()[1] <= 1024
    assert (await ada("find tides 11 engine:hn")).cached
    assert not (await ada("find tides 0 engine:hn")).cached


async def test_identical_requests_share_one_call_and_hold_up_nobody(ada, game, upstream):
    release = asyncio.Event()

    async def slow(request):
        await release.wait()
        return hn(("tides", "2024-01-01"))

    upstream.on(HN, slow)
    bob, cy = await game.join("Bob", "library"), await game.join("Cy", "library")
    for player in (ada, bob):
        player.wire.send("find tides engine:hn\r\nsay done")
    await upstream.asked(HN)
    assert (await cy("say hello")).ok
    assert (await ada.hear("say")).text == 'Cy says, "hello"'
    release.set()
    for player in (ada, bob):
        assert (await player.reply()).data["results"]
        assert (await player.reply()).text == 'You say, "done"'
    assert len(upstream.seen(HN)) == 1


async def test_rate_limit_spans_verbs_connections_and_restarts(game):
    await game.start(rate_limits=True)
    ada, bob = await game.join("Ada", "library"), await game.join("Bob", "library")
    assert (await ada("find tides before:03/04/2026")).code == "usage"
    assert (await ada("find tides")).ok and (await ada("find tides")).cached
    assert (await bob("find ebb")).ok
    await game.restart()
    game.clock.advance(seconds=1)
    ada = await game.join("Ada")
    refusal = await ada("data series GDP")
    assert (refusal.code, refusal.error["retry_after"]) == ("rate_limited", 2)
    game.clock.advance(seconds=2)
    assert (await ada("find flow")).ok


async def test_a_room_sets_its_own_rate(game):
    yaml = "start: a\nrooms: {a: {title: A, rate_limit: 60, tools: [search]}}"
    await game.start(yaml=yaml, rate_limits=True)
    ada = await game.join("Ada")
    await ada("search tides")
    assert (await ada("search ebb")).error["retry_after"] == 60


async def test_pacing_skips_an_engine_whose_turn_has_not_come(game, upstream):
    await game.start(upstream_pacing=True)
    ada = await game.join("Ada", "library")
    upstream.on(GDELT, gdelt(("tides ebb", "20240101T000000Z")))
    await ada("find tides engine:gdelt")
    assert (await ada("find ebb engine:gdelt,hn")).troubles == {"gdelt": "skipped"}
    game.clock.advance(seconds=5)
    assert (await ada("find ebb engine:gdelt")).ok


async def test_repeated_failure_rests_an_engine_and_sources_says_so(ada, upstream):
    upstream.on(ARXIV, Answer("down", 503))
    for _ in range(3):
        await ada("find tides engine:arxiv")
    asked = len(upstream.seen(ARXIV))
    assert (await ada("find tides engine:arxiv")).troubles == {"arxiv": "skipped"}
    health = {source["name"]: source["health"] for source in (await ada("sources")).data["sources"]}
    assert health["arxiv"].startswith("resting") and "ODDS_API_KEY" in health["odds"]
    assert len(upstream.seen(ARXIV)) == asked
