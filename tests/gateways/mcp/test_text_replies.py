import pytest

from tests.support.doors import REVISIONS, Http, agent_token, call, mcp_client
from tests.support.services import HN, hn
from tests.world.runs.test_runs import APRIL

COST = {"url": "gazette.example/barrage-cost", "asof": "2025-01-22"}


async def test_text_alone_with_nothing_there_as_an_answer(game):
    await game.start()
    port, token = game.server.http_port, await agent_token(game)
    async with mcp_client(port, token, "/mcp/rooms/newsroom") as full:
        page = await call(full, "archive", COST)
        assert (await full.call_tool("archive", COST | {"asof": "2020-01-01"})).is_error
    async with mcp_client(port, token, "/mcp/rooms/newsroom?reply=text") as text:
        assert not any(tool.output_schema for tool in (await text.list_tools()).tools)
        result = await text.call_tool("archive", COST)
        assert [block.text for block in result.content] == [f"{page.text}\nAs of 2025-01-22."]
        assert result.structured_content is None
        assert not (await text.call_tool("archive", COST | {"asof": "2020-01-01"})).is_error
        assert (await text.call_tool("archive", COST | {"asof": "never"})).is_error
    async with mcp_client(port, token, "/mcp?reply=text") as roaming:
        result = await roaming.call_tool("look", {"thing": ""})
        assert result.structured_content is None and '"archive"' in result.content[1].text
    async with Http(port, token) as http:
        assert "full or text" in (await http.post("/mcp?reply=txt", json={})).text


@pytest.mark.parametrize("revision", REVISIONS)
async def test_instructions_and_replies_state_the_date_in_force(game, revision):
    await game.start()
    port, locked = game.server.http_port, await agent_token(game, timelock=APRIL)
    async with mcp_client(port, locked, "/mcp/rooms/newsroom", revision) as client:
        assert "The date is 2025-04-01." in client.instructions
        assert (await call(client, "archive", COST)).text.endswith("As of 2025-01-22.")
        assert (await call(client, "sources")).text.endswith("As of 2025-04-01.")
    async with mcp_client(port, await agent_token(game, "Free"), revision=revision) as client:
        assert "The date is" not in client.instructions


async def test_a_short_rate_limit_is_waited_out(game, upstream):
    upstream.on(HN, hn(("tides ebb", "2020-01-01")))
    await game.start(rate_limits=True)
    token, began = await agent_token(game), game.clock.monotonic()
    async with mcp_client(game.server.http_port, token, "/mcp/rooms/library") as client:
        for query in ("tides", "ebb"):
            assert (await call(client, "find", {"query": query, "engine": "hn"})).ok
    assert game.clock.monotonic() - began >= 3


async def test_every_shipped_input_has_one_plain_type_and_may_be_empty(game):
    await game.start("showcase")
    port, token = game.server.http_port, await agent_token(game)
    for room in game.server.world.layout.rooms:
        async with mcp_client(port, token, f"/mcp/rooms/{room}?reply=text") as client:
            for tool in (await client.list_tools()).tools:
                for name, one in tool.input_schema["properties"].items():
                    assert isinstance(one.get("type"), str), (tool.name, name, one)
                if (room, tool.name) == ("newsroom", "find"):
                    empty = dict.fromkeys(tool.input_schema["properties"], "")
                    result = await client.call_tool("find", empty | {"query": "barrage"})
    assert not result.is_error and "corpus://gazette/" in result.content[0].text
