import pytest

from tests.support.manual import assert_shown, blocks, turns
from tests.support.mcp_servers import on_loopback


async def assert_played_as_shown(game, page):
    await game.start(yaml=blocks(page, "yaml")[0], rate_limits=True, upstream_pacing=True)
    ada = await game.join("Ada")
    for line, shown in turns(blocks(page, "console")):
        game.clock.advance(seconds=3)
        reply = await ada(line)
        assert reply.ok, reply.text
        assert_shown(shown, reply.text)


@pytest.mark.parametrize("page", ["connectors.md", "macros.md"])
async def test_a_page_with_an_mcp_server(game, page):
    (game.folder / "docs_server.py").write_text(*blocks(page, "python"))
    await assert_played_as_shown(game, page)


async def test_the_page_on_apis(game, monkeypatch):
    exec(*blocks("apis.md", "python"), service := {})
    async with on_loopback(lambda _: service["app"]) as base:
        monkeypatch.setenv("LAB_URL", base)
        monkeypatch.setenv("LAB_KEY", "lab-key")
        await assert_played_as_shown(game, "apis.md")
