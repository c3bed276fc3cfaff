import re

from tests.macros import note_servers
from tests.support.manual import assert_shown, blocks, turns
from tests.support.mcp_servers import on_loopback
from tests.support.process import execute, need

GUIDE = "Wrap three servers in one verb"


async def assert_played_as_shown(game, page):
    await game.start(yaml=blocks(page, "yaml")[0], rate_limits=True, upstream_pacing=True)
    await assert_replies_as_shown(game, await game.join("Ada"), page)


async def assert_replies_as_shown(game, ada, page):
    for line, shown in turns(blocks(page, "console")):
        game.clock.advance(seconds=3)
        reply = await ada(line)
        assert reply.ok, reply.text
        assert_shown(shown, reply.text)


async def test_three_servers_in_one_verb(game):
    """npx and uvx would download the servers, so three with the same tools take their place."""
    notes = game.folder / "notes"
    await execute(need("git"), "init", notes)
    (world,) = blocks("first-macro.md", "yaml", GUIDE)
    command = rf"\1: {{command: [python, {note_servers.__file__}, \1]}}"
    await game.start(yaml=re.sub(r"(\w+): \{command: .*", command, world), rate_limits=True)
    ada, bob = await game.join("Ada"), await game.join("Bob")
    codes = []
    for line, shown in turns(blocks("first-macro.md", "console", GUIDE)):
        reply = await bob(line)
        assert_shown(shown, reply.text)
        codes.append(reply.code)
    assert codes == [None, "script_failed", "script_failed"]
    committed = await execute("git", "-C", notes, "show", "HEAD:tides.md")
    assert committed.out == "High water is at noon."
    assert (await ada("connect call memory read_graph")).data["structured"]["names"] == ["tides"]


async def test_the_page_on_macros(game):
    await game.start(rate_limits=True)
    await assert_replies_as_shown(game, await game.join("Ada", "newsroom"), "macros.md")


async def test_the_page_on_connectors(game):
    (game.folder / "docs_server.py").write_text(*blocks("connectors.md", "python"))
    await assert_played_as_shown(game, "connectors.md")


async def test_the_page_on_apis(game, monkeypatch):
    exec(*blocks("apis.md", "python"), service := {})
    async with on_loopback(lambda _: service["app"]) as base:
        monkeypatch.setenv("LAB_URL", base)
        monkeypatch.setenv("LAB_KEY", "lab-key")
        await assert_played_as_shown(game, "apis.md")
