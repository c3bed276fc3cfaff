"""What has ended is freed at once. Left to the garbage collector, it would stall the server."""

import gc
import weakref

import pytest

from tests.gateways.browser.test_socket import dial, hello, run
from tests.gateways.mcp.test_plain_answers import CALL, HEADERS
from tests.support.doors import Http, agent_token
from tests.support.model import model_settings, script
from tests.support.services import HN, hn
from tests.support.waiting import until
from toolrooms.agents.residents.turn import AgentTurn


@pytest.fixture(autouse=True)
def no_collector():
    gc.disable()
    yield
    gc.enable()


def session_of_ada(game):
    (session,) = game.server.world.online["ada"].sessions
    return session


@pytest.mark.parametrize("quits", [True, False])
async def test_a_telnet_connection(game, quits):
    await game.start()
    ada = await game.join("Ada")
    (connection,) = game.server.telnet.connections
    held = weakref.WeakSet([connection, connection.telnet, connection.input, session_of_ada(game)])
    del connection
    assert len(held) == 4
    if quits:
        await ada("quit")
    ada.wire.close()
    await until(lambda: not held)


async def test_a_tab(game):
    await game.start()
    async with dial(game) as link:
        await hello(link, "create", "Ada")
        await run(link, "look")
        tab = weakref.ref(session_of_ada(game))
    await until(lambda: tab() is None)


async def test_an_mcp_call_with_its_result(game, upstream):
    await game.start()
    calls = []

    async def noting(request):
        (session,) = (
            s for e in game.server.world.online.values() for s in e.sessions if s.door == "mcp"
        )
        calls.extend(map(weakref.ref, session.running))
        return hn(("tides", "2020-01-01"))

    upstream.on(HN, noting)
    async with Http(game.server.http_port, await agent_token(game, room="library")) as http:
        assert (await http.post("/mcp/rooms/library", json=CALL, headers=HEADERS)).is_success
        (call,) = calls
        await until(lambda: call() is None)


async def test_a_residents_turn(game, upstream):
    await game.start(**model_settings(upstream))
    ada = await game.join("Ada")
    await ada("agent spawn Clerk")
    script(upstream, "Hello.")
    gc.collect()
    await ada("say Clerk, hello")
    assert (await ada.hear("say")).data["message"].startswith("Hello.")
    await until(lambda: not any(issubclass(type(one), AgentTurn) for one in gc.get_objects()))
