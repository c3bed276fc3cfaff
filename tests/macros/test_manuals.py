import re

import pytest

from tests.support.mcp_servers import on_loopback
from tests.support.process import ROOT


def block(page, language):
    return "".join(
        re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
    )


async def play(game, page):
    await game.start(yaml=block(page, "yaml"), rate_limits=True, upstream_pacing=True)
    ada = await game.join("Ada")
    examples = re.findall(r"^> (.*)\n((?:[^>].*\n)*)", block(page, "console"), re.M)
    assert len(examples) > 3
    for line, shown in examples:
        game.clock.advance(seconds=3)
        reply = await ada(line)
        assert reply.ok, reply.text
        assert set(shown.splitlines()) <= set(reply.text.splitlines()), reply.text


@pytest.mark.parametrize("page", ["connectors.md", "macros.md"])
async def test_a_page_with_an_mcp_server(game, page):
    (game.folder / "docs_server.py").write_text(block(page, "python"))
    await play(game, page)


async def test_the_page_on_apis(game, monkeypatch):
    exec(block("apis.md", "python"), service := {})
    async with on_loopback(lambda _: service["app"]) as base:
        monkeypatch.setenv("LAB_URL", base)
        monkeypatch.setenv("LAB_KEY", "lab-key")
        await play(game, "apis.md")
