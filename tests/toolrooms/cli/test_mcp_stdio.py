import asyncio
import json
import os
import re

import pytest

from tests.support.doors import call, desktop
from tests.support.process import PIPES, ROOT, TOOLROOMS, toolrooms
from tests.support.services import FUTURE, HN, hn, sealed


async def test_the_guide_s_snippet_serves_the_library_and_waits_out_its_limit(upstream, tmp_path):
    upstream.on(HN, hn(("tides ebb", "2020-01-01")))
    snippet = re.search(r'^\{"mcpServers".*', (ROOT / "docs/start.md").read_text(), re.MULTILINE)
    async with desktop(json.loads(snippet[0])["mcpServers"]["toolrooms"]["args"]) as library:
        for query in ("tides", "ebb"):
            assert (await call(library, "find", {"query": query, "engine": "hn"})).ok
    assert not (tmp_path / "data").exists()


async def test_notes_are_offered_only_where_they_are_kept(tmp_path):
    async with desktop(["mcp", "--room", "library"]) as scratch:
        names = {tool.name for tool in (await scratch.list_tools()).tools}
    assert "find" in names and not names & {"note", "pin", "board", "watch_add"}
    async with desktop(["mcp"]) as roaming:
        assert not (await call(roaming, "command", {"line": "notebook note tides"})).ok
    kept = ["mcp", "--room", "library", "--data", str(tmp_path / "kept")]
    async with desktop(kept) as first:
        assert "Kept" in (await call(first, "note", {"text": "spring tides"})).text
    async with desktop(kept) as second:
        assert "spring tides" in (await call(second, "board", {})).text


async def test_run_says_that_a_scratch_world_s_notes_are_gone():
    assert "add --data" in (await toolrooms("run", "notebook note tides")).err
    assert "add --data" not in (await toolrooms("run", "look")).err


async def test_roaming_as_a_time_locked_account(upstream):
    upstream.on(HN, hn((f"tides {FUTURE}", "2025-01-01"), ("tides", "2020-01-01")))
    await toolrooms("account", "add", "Scout", "--agent")
    await toolrooms("account", "timelock", "Scout", "2024-01-01")
    async with desktop(["mcp", "--data", "data", "--account", "scout"], "2025-11-25") as world:
        await call(world, "go", {"exit": "north"})
        reply = await call(world, "command", {"line": "find tides engine:hn"})
        assert reply.data["results"] and sealed(reply)
        assert (await call(world, "command", {"line": "timelock scout off"})).code == "denied"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--room", "libary"], "library?"),
        (["--account", "Nobody"], "Nobody"),
        (["--corpus", "gazete"], "no corpus gazete"),
        (["--corpus", "gazette", "--world", "showcase"], "cannot go with --world"),
    ],
)
async def test_a_bad_flag_exits_2(flags, cause):
    done = await toolrooms("mcp", *flags)
    assert (done.status, done.out) == (2, "") and cause in done.err


async def test_a_signal_stops_it_and_its_scratch_world_is_removed(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    env = os.environ | {"TMPDIR": str(scratch)}
    process = await asyncio.create_subprocess_exec(
        TOOLROOMS, "mcp", stdin=asyncio.subprocess.PIPE, env=env, **PIPES
    )
    process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
    assert json.loads(await process.stdout.readline())["id"] == 1 and any(scratch.iterdir())
    process.terminate()
    assert await process.wait() == 0 and not any(scratch.iterdir())


async def test_runs_at_two_dates_side_by_side():
    async def headlines(date):
        async with desktop(["mcp", "--room", "newsroom", "--asof", date]) as run:
            assert f"The date is {date}." in run.instructions
            found = await run.call_tool("find", {"query": "barrage referendum", "sort": "date"})
            assert found.structured_content is None
            assert not (await run.call_tool("forecast", {"probability": 0.5})).is_error
            return found.content[0].text

    before, after = await asyncio.gather(headlines("2025-04-01"), headlines("2025-05-17"))
    assert "Islanders approve" in after and "Islanders approve" not in before


@pytest.mark.parametrize("dated", [[], ["--asof", "2025-04-01"]])
async def test_a_corpus_is_served_as_a_room_with_no_world_file(dated):
    async with desktop(["mcp", "--corpus", "gazette", *dated]) as room:
        names = [tool.name for tool in (await room.list_tools()).tools]
        assert names[:6] == ["find", "archive", "wiki", "changes", "timeline", "sources"]
        found = await room.call_tool("find", {"query": "barrage referendum approve"})
        assert "corpus://gazette/" in found.content[0].text
        assert ("Islanders approve" in found.content[0].text) is not bool(dated)
