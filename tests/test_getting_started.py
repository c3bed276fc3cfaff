"""The four paths of docs/start.md, and the verb of docs/architecture.md, run as written."""

import os
import re
from pathlib import Path

from tests.support.process import ROOT, TOOLROOMS, execute, need, serving, toolrooms

END = "<end of command>"


def blocks(title, language, page="start.md"):
    section = (ROOT / "docs" / page).read_text().split(f"\n## {title}\n")[1].split("\n## ")[0]
    return re.findall(rf"```{language}\n(.*?)```", section, re.S)


def turns(title):
    found = re.findall(r"^[>$] (.*)\n((?:[^>$].*\n)*)", "".join(blocks(title, "console")), re.M)
    assert len(found) > 2
    return found


def assert_shown(shown, seen):
    pattern = ".*".join(re.escape(part.strip()) for part in shown.split("..."))
    assert re.fullmatch(pattern, seen.strip(), re.S), seen


async def follow(title, port=4080):
    lines, shown = zip(*turns(title), strict=True)
    script = "".join(f"{line}\necho '{END}'\n" for line in lines).replace(":4080", f":{port}")
    path = f"{Path(TOOLROOMS).parent}:{os.environ['PATH']}"
    done = await execute("sh", "-ec", script, env={"PATH": path})
    assert done.status == 0, done
    for expected, seen in zip(shown, done.out.split(END)[:-1], strict=True):
        assert_shown(expected, seen)


async def test_a_player(game):
    await game.start(rate_limits=True)
    wire = await game.wire("Ada")
    for line, shown in turns("A player"):
        assert_shown(shown, (await wire.type(line)).replace("\r", "").removeprefix("Working...\n"))


async def test_an_agent_author(tmp_path):
    need("curl")
    Path("examples").symlink_to(ROOT / "examples")
    async with serving(tmp_path / "data") as server:
        await follow("An agent author", server.http_port)
    assert "referendum" in Path("reader/report.html").read_text()


async def test_a_world_builder():
    for kind in ("csv", "yaml"):
        Path(f"harbour.{kind}").write_text(*blocks("A world builder", kind))
    await follow("A world builder")


async def test_a_macro_author():
    Path("desk.yaml").write_text(*blocks("A macro author", "yaml"))
    await follow("A macro author")


async def test_make_backtest_is_the_documented_command():
    planned = await execute(need("make"), "--dry-run", "backtest", cwd=ROOT)
    (command,) = [line for line, _ in turns("An agent author") if " backtest " in line]
    assert command in " ".join(planned.out.replace("\\\n", "").split())


async def test_the_verb_with_a_chart():
    Path("tides.py").write_text(*blocks("Adding a verb", "python", "architecture.md"))
    Path("w.yaml").write_text('start: a\nrooms: {a: {title: A, tools: [{use: "tides:kit"}]}}')
    done = await toolrooms("run", "--world", "w.yaml", "tides before:2025-03-03")
    assert done.out.splitlines() == ["2025-03-01: 4.1 m", "2025-03-02: 4.6 m"], done
