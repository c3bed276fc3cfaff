import asyncio
import json
import sys

import msgpack
import pytest
import trustme

from tests.support.broker import BROKER_PASSWORD, WORLD, Broker
from tests.support.doors import revoke
from tests.support.process import ROOT, execute, serving, toolrooms
from tests.support.services import DUCKDUCKGO, duckduckgo
from tests.support.upstream import hang
from toolrooms.gateways.mqtt import door, outbox

TRACE = "0af7651916cd43dd8448eb211c80319c"


@pytest.fixture
async def broker(tmp_path):
    broker = Broker(tmp_path / "broker")
    yield broker
    await broker.stop()


async def token(game, name):
    accounts = game.server.world.accounts
    return await accounts.credentials.issue(await accounts.create(name, kind="agent"))


@pytest.fixture
async def scout(game, broker):
    await broker.start()
    await game.start(mqtt=broker.url())
    return await broker.client("scout", await token(game, "Scout"))


async def readiness(game, state, saying=""):
    async with asyncio.timeout(30):
        while True:
            checks = [check for checker in game.server.tools.checkers for check in checker()]
            mqtt = next(check for check in checks if check.name == "mqtt")
            if mqtt.state == state and saying in mqtt.detail:
                return mqtt
            await asyncio.sleep(0.02)


async def said(player):
    await player("look")
    return [event.data["message"] for event in player.events if event.type == "say"]


async def test_an_agent_is_seen_heard_and_hears(game, scout):
    ada = await game.join("Ada")
    await ada("tell Scout while you were out")
    look = await scout("look", id=7)
    assert (look.ok, look.id, look.data["room"], scout.last.qos) == (True, 7, "workbench", 1)
    assert (await scout.next("event")).data["message"] == "while you were out"
    assert "Scout" in (await ada("look")).data["present"]
    assert "id" not in await scout("say héllo")
    assert await said(ada) == ["héllo"]
    await ada("say welcome")
    assert (await scout.next("event")).text == 'Ada says, "welcome"'


async def test_msgpack_is_answered_in_kind_on_an_older_protocol(game, broker, scout):
    ada, old = await game.join("Ada"), await broker.client("scout", version=4)
    await old.send(msgpack.packb({"token": scout.token, "line": "look", "id": "m"}))
    await old.next("reply")
    assert msgpack.unpackb(old.last.payload)["id"] == "m"
    await ada("say hi")
    await old.next("event")
    assert msgpack.unpackb(old.last.payload)["type"] == "say"


async def test_v5_correlation_response_topic_and_traceparent(scout):
    look = {"token": scout.token, "line": "look"}
    parent = ("traceparent", f"00-{TRACE}-b7ad6b7169203331-01")
    await scout.send(
        look, ResponseTopic=f"{scout.prefix}/in/1", CorrelationData=b"\0a", UserProperty=parent
    )
    assert (await scout.next("in/1")).trace_id == TRACE
    assert scout.last.properties.CorrelationData == b"\0a"
    assert (await scout("look", traceparent=parent[1])).trace_id == TRACE
    for topic in ("entity/rival/reply", "entity/scout2/x", "entity/scout/command", "status"):
        await scout.send(look, ResponseTopic=f"{WORLD}/{topic}")
        assert (await scout.next("reply")).troubles == {"response_topic": "adjusted"}


async def test_the_token_must_be_the_names_own_and_still_good(game, scout):
    ada = await game.join("Ada")
    for wrong in (await token(game, "Rival"), "tr_nonsense", None, 7):
        assert (await scout("say forged", token=wrong, id="x")).code == "denied"
    assert await said(ada) == []
    assert (await scout("look")).ok
    await revoke(game, "scout", scout.token)
    assert "Scout" not in (await ada("look")).data["present"]
    await ada("say secret")
    assert (await scout("look")).code == "denied"
    assert not [message for message in scout.others if b"secret" in message.payload]


async def test_bad_payloads_are_named_and_the_door_stays_open(scout):
    odd_id = json.dumps({"token": scout.token, "line": "look", "id": "\ud800"}).encode()
    for bad in (b"", b"look", b"[1]", b"\xff\xfe{", b"\x81\x90\x01", b"[" * 60000, b"{}", odd_id):
        await scout.send(bad)
        assert (await scout.next("reply")).code == "usage", bad[:20]
    await scout.send(b" " * 1_000_000)
    assert (await scout.next("reply")).code == "too_large"
    assert (await scout("say \ud800 ok", id=1)).ok
    await scout.send(json.dumps({"token": scout.token, "line": "look"}).encode("utf-8-sig"))
    assert (await scout.next("reply")).ok


async def test_a_command_sent_twice_runs_once_even_across_a_restart(game, scout):
    ada, once = await game.join("Ada"), {"token": scout.token, "line": "say once", "id": "a"}
    await asyncio.gather(scout.send(once), scout.send(once))
    assert await scout.next("reply") == await scout.next("reply")
    for _ in range(2):
        await scout.send({"token": scout.token, "line": "say v5"}, CorrelationData=b"c")
        await scout.next("reply")
        await scout("say no id")
    assert await said(ada) == ["once", "v5", "no id", "no id"]

    await game.restart()
    await readiness(game, "ok")
    ada = await game.join("Ada")
    assert "not run again" in (await scout("say once", id="a")).text
    game.clock.advance(minutes=11)
    assert (await scout("say once", id="a")).ok
    assert await said(ada) == ["once"]


async def test_a_rate_limited_command_may_be_sent_again(game, broker):
    await broker.start()
    await game.start(mqtt=broker.url(), rate_limits=True)
    scout = await broker.client("scout", await token(game, "Scout"))
    await scout("goto library")
    await scout("find tides")
    assert (await scout("find waves", id=1)).code == "rate_limited"
    game.clock.advance(seconds=4)
    assert (await scout("find waves", id=1)).ok


async def test_a_retained_command_never_runs(game, scout):
    await scout.send({"token": scout.token, "line": "describe changed"}, retain=True)
    assert "retained" in (await scout.next("reply")).text
    await game.restart()
    await readiness(game, "ok")
    assert (await scout("look me")).data["description"] == ""


async def test_a_burst_is_answered_in_order(scout):
    scout.client.pending_calls_threshold = 1000
    commands = [{"token": scout.token, "line": "look", "id": n} for n in range(200)]
    await asyncio.gather(*map(scout.send, commands))
    assert [(await scout.next("reply")).id for _ in commands] == list(range(200))


async def test_waiting_commands_and_replies_are_bounded(game, scout, monkeypatch):
    monkeypatch.setattr(door, "MAX_WAITING", 3)
    monkeypatch.setattr(door, "MAX_REPLY_BYTES", 1500)
    await scout("goto library")
    assert (await scout("sources")).code == "too_large"
    game.upstream.on(DUCKDUCKGO, hang)
    for line in ("find slow engine:duckduckgo", "look", "look"):
        await scout.send({"token": scout.token, "line": line})
    refused = await scout("look", id="over")
    assert (refused.id, refused.code) == ("over", "rate_limited")


async def test_the_acl_keeps_each_agent_to_its_own_topics(game, broker, scout):
    rival = await broker.client("rival", await token(game, "Rival"), topic="#")
    stolen = json.dumps({"token": scout.token, "line": "describe stolen"})
    for topic in (f"{scout.prefix}/command", f"{scout.prefix}/reply", f"{WORLD}/status"):
        await rival.client.publish(topic, stolen, qos=1)
    assert (await scout("look me")).data["description"] == ""
    assert (await rival("who")).ok
    assert await rival.next("status") == {"online": True}
    assert {message.topic.value.split("/")[-2] for message in rival.others} == {"rival"}


async def test_a_broker_that_is_down_or_restarts_is_found_again(game, broker, monkeypatch):
    monkeypatch.setattr(outbox, "MAX_MESSAGES", 6)
    await game.start(mqtt=broker.url())
    down = await readiness(game, "degraded", "refused")
    assert "s3cret" not in str(down)
    ada, secret = await game.join("Ada"), await token(game, "Scout")
    for _ in range(2):
        await broker.start()
        await readiness(game, "ok")
        assert (await (await broker.client("scout", secret))("look")).ok
        await broker.stop()
        await readiness(game, "degraded")
    for n in range(10):
        assert (await ada(f"say {n}")).ok
    await readiness(game, "degraded", "messages dropped")


async def test_a_wrong_password_or_user_is_named(game, broker):
    await broker.start()
    await game.start(mqtt=f"mqtt://toolrooms:wrong@127.0.0.1:{broker.port}")
    refused = await readiness(game, "degraded", "Not authorized")
    assert "wrong" not in refused.detail
    await game.start(mqtt=broker.url("scout"))
    await readiness(game, "degraded", "does not let this user publish")
    await game.start(
        mqtt=f"mqtt://toolrooms@127.0.0.1:{broker.port}", mqtt_password=BROKER_PASSWORD
    )
    await readiness(game, "ok")
    assert (await (await broker.client("scout", await token(game, "Scout")))("look")).ok


async def test_tls_checks_the_broker_and_can_show_a_certificate(game, broker):
    ca, folder = trustme.CA(), broker.folder
    ca.cert_pem.write_to_path(folder / "ca.pem")
    for name in ("broker", "client"):
        pem = ca.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
        pem.write_to_path(folder / f"{name}.pem")
    await broker.start(
        "cafile ca.pem\ncertfile broker.pem\nkeyfile broker.pem\nrequire_certificate true"
    )
    url = broker.url(scheme="mqtts")
    await game.start(mqtt=url)
    await readiness(game, "degraded", "CERTIFICATE_VERIFY_FAILED")
    await game.start(mqtt=url, mqtt_ca=folder / "ca.pem")
    assert "CERTIFICATE_VERIFY_FAILED" not in (await readiness(game, "degraded")).detail
    await game.start(mqtt=url, mqtt_ca=folder / "ca.pem", mqtt_cert=folder / "client.pem")
    assert f"connected to 127.0.0.1:{broker.port}" in (await readiness(game, "ok")).detail


@pytest.mark.parametrize("ending", ["kill", "terminate"])
async def test_the_world_is_marked_offline_however_it_ends(tmp_path, broker, ending):
    await broker.start()
    watcher = await broker.client("scout", topic=f"{WORLD}/status")
    async with serving(tmp_path / "data", "--mqtt", broker.url()) as server:
        assert await watcher.next("status") == {"online": True}
        getattr(server, ending)()
        assert await watcher.next("status") == {"online": False}
        assert await server.wait() == {"kill": -9, "terminate": 0}[ending]
        assert "s3cret" not in server.log() and "Traceback" not in server.log()
    late = await broker.client("rival", topic=f"{WORLD}/status")
    assert await late.next("status") == {"online": False}


async def test_a_bad_url_is_one_plain_message():
    done = await toolrooms("serve", "--mqtt", "mqtt://user:hun/ter2@127.0.0.1")
    assert done.status == 2
    assert "--mqtt: must be mqtt://" in done.err and "ter2" not in done.err


async def test_the_example_agent(game, broker, scout):
    ada = await game.join("Ada", "library")
    game.upstream.on(DUCKDUCKGO, duckduckgo(("Tidal power", "https://tides.example/")))
    done = await execute(
        *(sys.executable, ROOT / "examples/mqtt_agent.py", broker.url("scout"), "tidal", "power"),
        env={"TOOLROOMS_TOKEN": scout.token},
    )
    assert (done.status, done.out) == (0, "Tidal power https://tides.example/\n"), done.err
    assert await said(ada) == ["I found: Tidal power"]
