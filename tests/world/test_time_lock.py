import pytest

from tests.support.services import DUCKDUCKGO, FUTURE, HN, WIKIPEDIA, hn, sealed, wikipedia


@pytest.fixture(autouse=True)
def stories(upstream):
    upstream.on(HN, hn((f"tides {FUTURE}", "2025-01-01"), ("tides", "2020-01-01")))


async def test_a_room_s_lock_cannot_be_loosened_but_can_be_tightened(ada, upstream):
    assert "Time lock" in (await ada("down")).text
    for option in ("", "before:2026-01-01", "before:2099-01-01"):
        reply = await ada(f"find tides {option}")
        assert sealed(reply) and reply.data["before"] == "2024-11-04T00:00:00Z"
    assert reply.troubles == {"before": "adjusted"}
    assert (await ada("find tides before:2019-01-01")).data["results"] == []
    assert (await ada("find tides engine:duckduckgo")).code == "time_locked"
    assert (await ada("data series APU0000701111")).code == "time_locked"
    assert not upstream.seen(DUCKDUCKGO)


async def test_an_account_s_lock_holds_against_the_cache_and_a_restart(ada, game):
    bob = await game.join("Bob", "library")
    assert not sealed(await bob("find tides engine:hn"))
    await ada('timelock bob "1 Jun 2024"')
    assert sealed(await bob("find tides engine:hn"))
    assert (await bob("timelock bob off")).code == "denied"
    await game.restart()
    ada, bob = await game.join("Ada"), await game.join("Bob", "capsule")
    assert (await bob("find tides")).data["before"] == "2024-06-01T00:00:00Z"
    await ada("timelock bob off")
    assert (await bob("look")).data["asof"] == "2024-11-04T00:00:00Z"


async def test_a_world_s_lock_bounds_global_tools(game):
    await game.start(yaml="start: a\nasof: 2024-01-01\neverywhere: [data]\nrooms: {a: {title: A}}")
    ada = await game.join("Ada")
    assert (await ada("data series APU0000701111")).code == "time_locked"


async def test_more_and_read_carry_nothing_into_a_locked_room(ada, upstream):
    history = [
        ("2020-01-01T00:00:00Z", "Old tides."),
        ("2025-01-01T00:00:00Z", f"{FUTURE} " * 2000),
    ]
    upstream.on(WIKIPEDIA, wikipedia({"Tides": history}))
    await ada("find tides engine:wikipedia")
    assert (await ada("read 1")).data["next_offset"]
    await ada("down")
    assert (await ada("more")).code == "time_locked"
    assert (await ada("read 1")).data["text"] == "Old tides."
