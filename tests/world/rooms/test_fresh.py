"""`fresh:true` on the Library's own verbs."""

import pytest

from tests.support.sources import SOURCES, every_key


@pytest.mark.parametrize("source", ["hn", "duckduckgo", "wayback", "markets", "odds", "fred"])
async def test_fresh_asks_the_source_again(game, upstream, source):
    line, routes = SOURCES[source]
    await game.start(**every_key(upstream))
    for route, answer in routes.items():
        upstream.on(route, answer)
    ada = await game.join("Ada", "library")
    assert (await ada(line)).ok
    asked = len(upstream.seen())
    assert (await ada(line)).cached and len(upstream.seen()) == asked
    for _ in range(2):
        reply = await ada(f"{line} fresh:true")
        assert reply.ok and not reply.cached and len(upstream.seen()) > asked
        asked = len(upstream.seen())
