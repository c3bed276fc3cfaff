import re

from tests.support.process import ROOT


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/macros.md").read_text(), re.S)


async def test_every_example_in_the_manual_works(game):
    (program,), (world,) = blocks("python"), blocks("yaml")
    (game.folder / "docs_server.py").write_text(program)
    await game.start(yaml=world, rate_limits=True)
    ada = await game.join("Ada")
    examples = re.findall(r"^> (.*)\n((?:[^>].*\n)*)", "".join(blocks("console")), re.M)
    assert len(examples) > 10
    for line, shown in examples:
        game.clock.advance(seconds=3)
        reply = await ada(line)
        assert reply.ok, reply.text
        assert set(shown.splitlines()) <= set(reply.text.splitlines()), reply.text
