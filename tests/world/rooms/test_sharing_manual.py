"""The examples in docs/sharing.md, run as they are written."""

from tests.support.manual import blocks, play


async def test_the_sessions_play(game):
    await game.start(yaml=blocks("sharing.md", "yaml")[0])
    ada = await game.wire("Ada")
    await game.server.world.accounts.create("Bob")
    await play(ada, blocks("sharing.md", "text"))
