"""An acknowledged tell is never lost, whatever the network or the door does."""

import asyncio

import pytest

from tests.support.broker import Broker
from tests.support.clients import PASSWORD, Player, Wire, visible
from tests.support.doors import Http, agent_token, call, mcp_client
from tests.support.every_door import DOORS, scout_at
from tests.support.process import serving
from tests.support.proxy import Proxy
from tests.support.services import HN
from tests.support.sockets import Socket
from tests.support.upstream import hang
from tests.support.waiting import until

DO_GMCP, DO_MARK, WONT_MARK = b"\xff\xfd\xc9", b"\xff\xfd\x06", b"\xff\xfc\x06"


def waiting(game, name):
    return len(game.server.world.store.items(("mail", name)))


def messages(reply):
    return [one["message"] for one in reply.data["messages"]]


@pytest.mark.parametrize("door", DOORS)
async def test_mail_shows_recent_tells_again(game, door):
    async with scout_at(game, door) as (ada, scout):
        assert (await scout("mail")).text == "No messages."
        for n in range(25):
            await ada(f"tell Scout {n}")
        await scout("mail")
        latest = await scout("mail")
        assert messages(latest) == [str(n) for n in range(5, 25)] and "mail 2" in latest.text
        assert messages(await scout("mail 2")) == [str(n) for n in range(5)]
        await until(lambda: not waiting(game, "scout"))


@pytest.mark.parametrize("door", ["http", "mcp"])
async def test_an_agent_gets_every_acknowledged_tell_once_after_a_restart(ada, game, door):
    token = await agent_token(game)
    async with Http(game.server.http_port, token) as http:
        await http("look")
    codes = [(await ada(f"tell Scout {n}")).code for n in range(150)]
    assert codes == [None] * 100 + ["too_large"] * 50
    await game.restart()
    if door == "http":
        async with Http(game.server.http_port, token) as http, http.events() as events:
            heard = [await anext(events) for _ in range(100)]
    else:
        async with mcp_client(game.server.http_port, token) as client:
            heard = (await call(client, "events")).data["events"]
            assert (await call(client, "events")).data["events"] == []
    assert [event["data"]["message"] for event in heard] == [str(n) for n in range(100)]
    await until(lambda: not waiting(game, "scout"))


async def test_a_tab_whose_network_went_silent_gets_the_tell_when_it_is_back(ada, game):
    async with Proxy(game.server.http_port, delay=0.05) as proxy:
        tab = await Socket.open(proxy.port, "Bob", "create")
        await ada("tell Bob seen")
        await tab.next("event")
        await until(lambda: not waiting(game, "bob"))
        proxy.go_silent()
        assert (await ada("tell Bob unseen")).ok
        again = await game.socket("Bob", "resume", tab.ticket)
        assert (await again.next("event")).data["message"] == "unseen"
        assert messages(await again("mail")) == ["seen", "unseen"]


async def test_a_telnet_client_whose_network_went_silent_gets_it_at_the_next_login(ada, game):
    async with Proxy(game.server.telnet_port, delay=0.05) as proxy:
        wire = await Wire.open(proxy.port)
        wire.send(DO_GMCP)
        await wire.type(f"create Bob {PASSWORD}")
        await ada("tell Bob first")
        assert "first" in visible(await wire.until(DO_MARK))
        wire.send(WONT_MARK)
        await until(lambda: not waiting(game, "bob"))
        proxy.go_silent()
        assert (await ada("tell Bob second")).ok
        greeting = (await game.join("Bob")).greeting
        assert "second" in greeting and "first" not in greeting


async def test_what_a_silent_bare_socket_or_stream_lost_is_in_mail(ada, game):
    token, server = await agent_token(game), game.server
    async with (
        Proxy(server.telnet_port, 0.05) as telnet,
        Proxy(server.http_port, 0.05) as web,
        Http(web.port, token) as far,
        far.events(),
        Http(server.http_port, token) as near,
    ):
        await Player.join(telnet.port, "Bob")
        for proxy, name in ((telnet, "Bob"), (web, "Scout")):
            proxy.go_silent()
            assert (await ada(f"tell {name} in the dark")).ok
        for reader in (await game.join("Bob"), near):
            assert messages(await reader("mail")) == ["in the dark"]


async def test_a_tell_for_an_mqtt_agent_waits_for_the_broker(game):
    broker = Broker(game.folder / "broker")
    await broker.start()
    try:
        await game.start(mqtt=broker.url())
        ada, token = await game.join("Ada"), await agent_token(game)
        await (await broker.client("scout", token))("look")
        await broker.stop()
        assert (await ada("tell Scout meanwhile")).ok
        await game.stop()
        await broker.start("max_packet_size 1500")
        await game.restart()
        scout = await broker.client("scout", token)
        await scout("who")
        assert (await scout.next("event")).data["message"] == "meanwhile"
        await until(lambda: not waiting(game, "scout"))

        over = await scout("help", id="big")  # It is over the broker's packet limit.
        assert (over.code, over["id"]) == ("too_large", "big") and "1,500 bytes" in over.text
        assert (await scout("who")).ok
    finally:
        await game.stop()
        await broker.stop()


async def test_mail_stored_by_format_1_is_delivered_and_shown(ada, game):
    await game.server.world.accounts.create(
        "Bob", password=await game.server.world.accounts.hash(PASSWORD)
    )
    letter = {"sender": "Ada", "message": "of old", "sent": "2026-01-01T00:00:00Z"}
    await game.server.world.store.put(("mail", "bob", "01767225600000000000"), letter)
    await ada("tell Bob of late")
    bob = await game.join("Bob")
    assert 'told you (2026-01-01T00:00:00Z), "of old"' in bob.greeting
    assert messages(await bob("mail")) == ["of old", "of late"]


@pytest.mark.parametrize("how", ["kill", "terminate"])
async def test_a_tell_to_an_http_agent_outlasts_the_process(tmp_path, upstream, how):
    upstream.on(HN, hang)
    async with serving(tmp_path / "data") as server:
        ada = await Player.join(server.telnet_port, "Ada")
        token = (await ada("token new")).data["token"]
        await ada("north")
        await ada("quit")
        bob = await Player.join(server.telnet_port, "Bob")
        async with Http(server.http_port, token) as http:
            asking = asyncio.create_task(http("find tides engine:hn"))
            await upstream.asked(HN)
            assert (await bob("tell Ada last words")).ok
            getattr(server, how)()
            (reply,) = await asyncio.gather(asking, return_exceptions=True)
        assert how == "kill" or (reply.code, await server.wait()) == ("interrupted", 0)
        for player in (ada, bob):
            player.wire.close()
    async with (
        serving(tmp_path / "data") as server,
        Http(server.http_port, token) as http,
        http.events() as events,
    ):
        assert (await anext(events)).data["message"] == "last words"
