"""An acknowledged tell is never lost, whatever the network or the door does."""

import asyncio

import pytest

from tests.support.broker import Broker
from tests.support.clients import PASSWORD, Player, Wire, visible
from tests.support.doors import REVISIONS, Http, agent_token, call, mcp_client
from tests.support.every_door import DOORS, scout_at
from tests.support.process import serving
from tests.support.proxy import Proxy
from tests.support.services import HN
from tests.support.sockets import Socket
from tests.support.upstream import hang
from tests.support.waiting import until

UNCONFIRMED = "Earlier tells that may not have reached you"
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
        assert "second" in greeting and "first" not in greeting and UNCONFIRMED not in greeting


async def test_a_bare_socket_that_comes_back_is_told_until_it_reads_its_mail(ada, game):
    async with Proxy(game.server.telnet_port, delay=0.05) as proxy:
        far = await Player.join(proxy.port, "Bob")
        await ada("tell Bob seen")
        await far.hear("tell")
        await far("look")
        proxy.go_silent()
        assert (await ada("tell Bob in the dark")).ok
    await game.restart()
    for _ in range(2):
        bob = await game.join("Bob")
        assert f"{UNCONFIRMED}: 1." in bob.greeting and "in the dark" not in bob.greeting
    assert messages(await bob("mail")) == ["seen", "in the dark"]
    assert UNCONFIRMED not in (await game.join("Bob")).greeting


async def test_a_bare_socket_that_only_listens_never_fills_its_box(ada, game):
    bob = await game.join("Bob")
    assert all([(await ada(f"tell Bob {n}")).ok for n in range(110)])
    assert [(await bob.hear("tell")).data["message"] for _ in range(110)][-1] == "109"


async def test_a_stream_that_comes_back_is_told_what_a_silent_drop_may_have_lost(ada, game):
    token, port = await agent_token(game), game.server.http_port
    async with Proxy(port, delay=0.05) as proxy, Http(proxy.port, token) as far, far.events():
        proxy.go_silent()
        assert (await ada("tell Scout in the dark")).ok
        await until(lambda: not waiting(game, "scout"))
        async with Http(port, token) as near, near.events() as events:
            notice = await anext(events)
            assert (notice.type, notice.data) == ("unconfirmed", {"count": 1})
            assert messages(await near("mail")) == ["in the dark"]


@pytest.mark.parametrize("revision", REVISIONS)
async def test_an_mcp_agent_that_comes_back_is_told_too(ada, game, revision):
    token, port = await agent_token(game), game.server.http_port
    async with Proxy(port, delay=0.05) as proxy:

        async def listen():
            async with mcp_client(proxy.port, token, revision=revision) as far:
                await call(far, "events", {"wait": 50})

        listening = asyncio.create_task(listen())
        await until(lambda: "scout" in game.server.world.online)
        proxy.go_silent()
        assert (await ada("tell Scout in the dark")).ok
        await until(lambda: not waiting(game, "scout"))
        assert not listening.done()
        listening.cancel()
    await asyncio.gather(listening, return_exceptions=True)
    async with mcp_client(port, token, revision=revision) as near:
        heard = await call(near, "events")
        assert heard.data["events"] == [] and heard.data["unconfirmed"]["data"] == {"count": 1}
        assert f"{UNCONFIRMED}: 1." in heard.text
        assert messages(await call(near, "command", {"line": "mail"})) == ["in the dark"]
        assert (await call(near, "events")).data == {"events": []}


async def test_an_mqtt_agent_is_told_of_what_the_broker_took_while_it_was_away(game):
    async with scout_at(game, "mqtt") as (ada, scout):
        await scout("look")
        await scout.client.unsubscribe(f"{scout.prefix}/#")
        assert (await ada("tell Scout in the dark")).ok
        await until(lambda: not waiting(game, "scout"))
        await scout.client.subscribe(f"{scout.prefix}/#", qos=1)
        for _ in range(2):  # The second is answered from the receipt.
            assert (await scout("look", id=1)).unconfirmed["data"] == {"count": 1}
        game.server.world.entity("Scout").sessions[0].close()  # As after being idle.
        await scout("look")
        assert (await scout.next("event")).type == "unconfirmed"
        assert messages(await scout("mail")) == ["in the dark"]
        assert "unconfirmed" not in await scout("look", id=1)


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
    for table, record in ("received", letter | {"message": "seen?"}), ("unconfirmed", True):
        await game.server.world.store.put((f"mail-{table}", "bob", "01767225500000000000"), record)
    await ada("tell Bob of late")
    bob = await game.join("Bob")
    assert 'told you (2026-01-01T00:00:00Z), "of old"' in bob.greeting
    assert f"{UNCONFIRMED}: 1." in bob.greeting
    assert messages(await bob("mail")) == ["seen?", "of old", "of late"]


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
