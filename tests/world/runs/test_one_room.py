"""A run that is given a room stays there, with only that room's verbs and sources."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support import corpora
from tests.support.doors import Http, mcp_client
from tests.support.services import HN, hn

APRIL = datetime(2025, 4, 1, tzinfo=UTC)
WORLD = """
start: hall
everywhere: [web, data]
macros: {anywhere: look}
rooms:
  hall:
    title: Hall
    exits: {in: archive, up: stacks}
    tools: [{use: search, verbs: {search: find}}, markets]
  stacks: {title: Stacks, tools: [{use: search, engines: ["corpus:open"]}]}
  archive:
    title: Archive
    role: builder
    members: [Ada]
    exits: {out: hall}
    macros: {polls: find barrage; read 1, abroad: web search barrage}
    tools: [{use: search, verbs: {search: find}, engines: ["corpus:gazette"]}]
"""
# A line, and whether it works for a run given the archive, given the hall, and given no room.
RIGHTS = [
    ("look", True, True, True),
    ("sources", True, True, True),
    ("forecast 0.5", True, True, True),
    ("find tides engine:hn", False, True, True),
    ("find barrage engine:corpus:gazette", True, False, False),
    ("find tides engine:corpus:open", False, False, True),
    ("fetch corpus://open/d", False, False, True),
    ("find tides engine:corpus:loose", False, True, True),
    ("fetch corpus://loose/d", False, True, True),
    ("polls", True, False, False),
    ("abroad", False, False, False),
    ("anywhere", False, False, True),
    ("web search tides engines:hn", False, False, True),
    ("data sources", False, False, True),
    ("map", False, False, True),
    ("out", False, False, False),
    ("in", False, False, False),
    ("north", False, False, False),
    ("goto hall", False, False, True),
    ("home", False, False, True),
]


@pytest.mark.parametrize(("column", "room"), [(1, "archive"), (2, "Hall"), (3, None)])
async def test_what_a_run_may_do_on_each_of_its_doors(game, upstream, column, room):
    upstream.on(HN, hn(("tides", "2020-01-01")))
    Path("in.jsonl").write_text(corpora.jsonl([{"id": "d", "text": "tides", "date": "2020-01-01"}]))
    for name in ("open", "loose"):
        corpora.run("build", name, "in.jsonl")
    await game.start(yaml=WORLD)
    port, expected = game.server.http_port, {row[0]: row[column] for row in RIGHTS}
    with await game.server.runs.open(APRIL, room) as run:
        async with (
            Http(port, run.token) as http,
            mcp_client(port, run.token, "/mcp?reply=full") as client,
        ):
            assert {line: (await http(line)).ok for line in expected} == expected
            results = {line: await client.call_tool("command", {"line": line}) for line in expected}
            assert {line: not result.is_error for line, result in results.items()} == expected
            assert (await http("look")).data["room"] == (room or "hall").lower()


async def test_it_is_shown_no_exit_and_no_other_rooms_verbs(game):
    await game.start(yaml=WORLD)
    with await game.server.runs.open(APRIL, "archive") as run:
        async with Http(game.server.http_port, run.token) as http:
            assert (await http("look")).data["exits"] == {}
            assert {verb["name"] for verb in (await http("help")).data["verbs"]} == {
                *("look", "help", "commands", "read", "more", "forecast"),
                *("find", "fetch", "wiki", "changes", "timeline", "sources", "polls"),
            }
            assert "hall" not in (await http("markets rates")).text.lower()
            other = await http.post("/mcp/rooms/hall", json={})
            assert other.status_code == 404 and "only the room archive" in other.text
