"""The examples in docs/sharing.md, run as they are written."""

import re

from tests.support.process import ROOT

PAGE = (ROOT / "docs/sharing.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


async def test_the_sessions_play(game):
    await game.start(yaml=blocks("yaml")[0])
    ada = await game.wire("Ada")
    await game.server.world.accounts.create("Bob")
    steps = re.findall(r"^> (.*)\n(.*)", "".join(blocks("text")), re.M)
    assert len(steps) > 15
    for typed, expected in steps:
        assert expected in await ada.type(typed), typed
