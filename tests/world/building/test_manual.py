"""The examples in docs/building.md, run as they are written."""

import re

from tests.support.process import ROOT, toolrooms

PAGE = (ROOT / "docs/building.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


async def test_the_world_checks_and_the_sessions_play(game, upstream):
    upstream.on("ports/Port Isaac", {"high": "06:12"})
    world = blocks("yaml")[0]
    allowed = f"127.0.0.1:{upstream.port}"
    await game.start(
        yaml=world.replace("https://tides.example", upstream.base), fetch_allow=allowed
    )
    checked = await toolrooms("check", "world.yaml", env={"TOOLROOMS_FETCH_ALLOW": allowed})
    assert checked == (0, "No problems. Rooms: 2. Tests passed: 2 of 2.\n", "")
    wire = await game.wire("Ada")
    steps = re.findall(r"^> (.*\n(?:\.\.\. .*\n)*)(.*)", "".join(blocks("text")), re.M)
    assert len(steps) > 10
    for typed, expected in steps:
        assert expected in await wire.type(typed.replace("\n... ", "\r\n").strip())


async def test_the_python_kit_mounts_from_beside_the_file(tmp_path):
    kit = next(block for block in blocks("python") if block.startswith("# bells.py"))
    tools = kit.partition("mounted with: ")[2].partition("\n")[0]
    (tmp_path / "far").mkdir()
    (tmp_path / "far/bells.py").write_text(kit)
    (tmp_path / "far/w.yaml").write_text(f"start: a\nrooms:\n  a:\n    title: A\n    {tools}\n")
    done = await toolrooms("run", "--world", "far/w.yaml", "ring")
    assert done.out.split() == ["Dong!"] * 3


async def test_the_world_of_several_files_checks(tmp_path):
    for block in blocks("yaml") + blocks("python"):
        if named := re.match(r"# ([\w/]+\.\w+)\n", block):
            (tmp_path / named[1]).parent.mkdir(exist_ok=True)
            (tmp_path / named[1]).write_text(block)
    checked = await toolrooms("check", "town.yaml")
    assert checked == (0, "No problems. Rooms: 2. Tests passed: 1 of 1.\n", "")
