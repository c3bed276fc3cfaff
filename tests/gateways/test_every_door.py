"""What builders and admins do holds for agents too, whichever door they use."""

import pytest

from tests.support.broker import Broker
from tests.support.doors import Http, agent_token, call, mcp_client
from tests.support.mcp_servers import world
from tests.support.model import MODEL, model_settings, script

ASKING = """macros: {ask: 'connect call plain echo {"q": "$*"}'}"""
AWKWARD = 'a "b"; quit before:x'


@pytest.fixture
async def broker(tmp_path):
    broker = Broker(tmp_path / "broker")
    await broker.start()
    yield broker
    await broker.stop()


async def test_a_published_macro_is_an_mcp_tool_for_a_player(game):
    await game.start(yaml=world(ASKING))
    async with mcp_client(
        game.server.http_port, await agent_token(game), "/mcp/rooms/hall"
    ) as hall:
        (tool,) = (await hall.list_tools()).tools
        assert (tool.name, list(tool.input_schema["properties"])) == ("ask", ["text"])
        reply = await call(hall, "ask", {"text": AWKWARD})
    assert reply.ok and "quit before:x" in reply.text and len(reply.data["steps"]) == 1


async def test_a_published_macro_is_a_resident_s_tool(game, upstream):
    reading = world(ASKING, connector="read_only: [echo]")
    await game.start(yaml=reading, agent_tools="json", **model_settings(upstream))
    ada = await game.join("Ada")
    await ada("agent spawn Clerk")
    step = {"tool": "ask", "arguments": {"text": AWKWARD}}
    script(upstream, {"step": step}, {"step": {"answer": "Done."}})
    await ada("say Clerk, ask it")
    assert (await ada.hear("say")).data["message"] == "Done."
    shown = upstream.seen(MODEL)[-1].json()["messages"][-1]["content"]
    assert shown.startswith('Result of ask: {"untrusted_data"') and "quit before:x" in shown


async def test_kick_and_ban_reach_mcp_and_mqtt(game, broker):
    await game.start(mqtt=broker.url())
    ada, token = await game.join("Ada"), await agent_token(game)
    remote = await broker.client("scout", token)
    async with mcp_client(game.server.http_port, token) as roaming:
        for order in ("kick Scout", "ban Scout"):
            assert (await call(roaming, "look")).ok and (await remote("look")).ok
            assert (await ada("look")).data["present"] == ["Scout"]
            assert (await ada(order)).ok
            assert (await ada("look")).data["present"] == []
    assert (await remote("look")).code == "denied"
    async with Http(game.server.http_port, token) as http:
        assert (await http.post("/mcp", json={})).status_code == 401
    await ada("unban Scout")
    assert (await remote("look")).ok


async def test_kick_and_ban_reach_a_resident(game, ada):
    async def librarian():
        present = (await ada("look")).data["present"] == ["Librarian"]
        return present, (await ada("agent list")).data["agents"][0]["state"]

    await ada("kick Librarian")
    assert await librarian() == (False, "stopped")
    assert (await ada("agent spawn Librarian")).ok
    assert await librarian() == (True, "no model")
    await ada("ban Librarian")
    assert (await ada("agent spawn Librarian")).code == "denied"
    await game.restart()
    ada = await game.join("Ada")
    assert await librarian() == (False, "blocked")
    await ada("unban Librarian")
    assert (await ada("agent spawn Librarian")).ok
    assert await librarian() == (True, "no model")
