"""The examples in docs/building.md, run as they are written."""

import re

from tests.support.manual import blocks, play
from tests.support.process import toolrooms

PAGE = "building.md"
BELLS = """
from toolrooms import Args, Call, Said, Verb, verb


def kit(times: int = 1) -> list[Verb]:
    @verb("ring", timeless=True)
    async def ring(call: Call, args: Args) -> Said:
        "Ring the bell."
        return Said(text="Dong! " * times)

    return [ring]
"""


async def test_the_world_checks_and_the_sessions_play(game, upstream):
    upstream.on("ports/Port Isaac", {"high": "06:12"})
    world = blocks(PAGE, "yaml")[0]
    allowed = f"127.0.0.1:{upstream.port}"
    await game.start(
        yaml=world.replace("https://tides.example", upstream.base), fetch_allow=allowed
    )
    checked = await toolrooms("check", "world.yaml", env={"TOOLROOMS_FETCH_ALLOW": allowed})
    assert checked == (0, "No problems. Rooms: 2. Tests passed: 2 of 2.\n", "")
    await play(await game.wire("Ada"), blocks(PAGE, "text"))


async def test_the_python_kit_mounts_from_beside_the_file(tmp_path):
    tools = 'tools: [{use: "bells:kit", times: 3}]'
    (tmp_path / "far").mkdir()
    (tmp_path / "far/bells.py").write_text(BELLS)
    (tmp_path / "far/w.yaml").write_text(f"start: a\nrooms:\n  a:\n    title: A\n    {tools}\n")
    done = await toolrooms("run", "--world", "far/w.yaml", "ring")
    assert done.out.split() == ["Dong!"] * 3


async def test_the_world_of_several_files_checks(tmp_path):
    for block in blocks(PAGE, "yaml") + blocks(PAGE, "python"):
        if named := re.match(r"# ([\w/]+\.\w+)\n", block):
            (tmp_path / named[1]).parent.mkdir(exist_ok=True)
            (tmp_path / named[1]).write_text(block)
    checked = await toolrooms("check", "town.yaml")
    assert checked == (0, "No problems. Rooms: 2. Tests passed: 1 of 1.\n", "")
