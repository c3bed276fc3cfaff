import httpx

from tests.support.clients import PASSWORD
from tests.support.services import GDELT, HN, hn


async def test_only_admins_keep_order(ada, game):
    bob = await game.join("Bob")
    for line in (
        "kick Ada",
        "ban Ada",
        "unban Ada",
        "announce hi",
        "cache",
        "cache clear",
        "stats",
    ):
        assert (await bob(line)).code == "denied"
    await ada("grant Bob admin")
    for line in ("kick Ada", "ban Ada", "ban Bob"):
        assert (await ada(line)).code == "denied"


async def test_a_kick_ends_every_session_and_allows_a_return(ada, game):
    first, second = await game.wire("Bob"), await game.join("Bob")
    assert (await ada("kick bob calm down")).ok
    assert b"Ada has disconnected you: calm down" in await first.rest()
    assert b'"type": "kick"' in (await second.wire.rest()).replace(b'":"', b'": "')
    assert (await ada("kick Bob")).code == "not_found"
    assert (await (await game.join("Bob"))("look")).ok


async def test_a_ban_holds_on_every_door_until_lifted(ada, game):
    bob = await game.join("Bob")
    world = game.server.world
    headers = {
        "Authorization": f"Bearer {await world.accounts.credentials.issue(world.entity('Bob'))}"
    }

    def web():
        base = f"http://127.0.0.1:{game.server.http_port}"
        return httpx.AsyncClient(base_url=base, headers=headers, trust_env=False, timeout=30)

    async def look():
        async with web() as client:
            return (await client.post("/v1/command", json={"line": "look"})).status_code

    async with web() as client, client.stream("GET", "/v1/events") as stream:
        assert (await ada("ban Bob")).data["banned"] == ["Bob"]
        assert b"has banned you" in await stream.aread()
    assert b"has banned you" in await bob.wire.rest()
    await game.restart()
    wire = await game.wire()
    wire.send(f"connect Bob {PASSWORD}")
    await wire.until("Bob is banned")
    assert await look() == 401
    assert (await (await game.join("Ada"))("unban Bob")).ok
    assert await look() == 200 and (await (await game.join("Bob"))("look")).ok


async def test_ignore_silences_one_person_for_one_listener(ada, game):
    bob, cy = await game.join("Bob", "library"), await game.join("Cy", "library")
    assert (await bob("ignore ADA")).data["ignoring"] == ["Ada"]
    assert (await bob("ignore Bob")).code == "usage"
    await game.restart()
    ada, bob, cy = [await game.join(name) for name in ("Ada", "Bob", "Cy")]
    await ada("say one")
    await ada("emote waves")
    assert (await ada("tell Bob psst")).code == "denied"
    await cy("say two")
    await ada("south")
    await ada("announce closing soon")
    await bob("unignore Ada")
    await ada("tell Bob three")
    await bob.hear("tell")
    heard = [event.text for event in bob.events if event.type not in ("arrive", "leave")]
    assert heard == ['Cy says, "two"', 'Ada announces, "closing soon"']
    assert (await cy.hear("say")).data["message"] == "one"


async def test_cache_shows_its_size_and_clearing_asks_the_source_again(ada, game, upstream):
    upstream.on(HN, hn(("tides", "2024-01-01")))
    assert [(await ada("find tides engine:hn")).cached for _ in range(4)] == [False] + [True] * 3
    (row,) = (await ada("cache")).data["caches"]
    assert (row["room"], row["entries"], row["hit_rate"]) == ("library", 1, 0.75)
    assert (await ada("cache clear workbench")).data["entries"] == 0
    assert (await ada("cache clear nowhere")).code == "not_found"
    assert (await ada("cache clear libary")).text.endswith("Did you mean library?")
    assert (await ada("find tides engine:hn")).cached
    assert (await ada("cache clear")).data == {"entries": 1, "bytes": row["bytes"]}
    assert not (await ada("find tides engine:hn")).cached and len(upstream.seen(HN)) == 2
    await game.restart()
    assert (await (await game.join("Ada"))("cache")).data["caches"][0]["bytes"] == row["bytes"]


async def test_stats_counts_what_happened(ada, upstream):
    upstream.on(GDELT, "down", 500)
    before = (await ada("stats")).data
    await ada("find tides engine:gdelt")
    after = (await ada("stats")).data
    assert (after["commands"] - before["commands"], after["commands_failed"]) == (2, 1)
    assert after["connections"] == {"telnet": 1, "agent": 1}
    assert after["provider_failures"] == {"gdelt": 1}
    assert 0 < after["latency_p50_ms"] <= after["latency_p99_ms"]
