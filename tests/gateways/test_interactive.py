"""The loop that telnet and the page share: what a person can do while a command runs."""

import asyncio
import json

import pytest

from tests.support.clients import PASSWORD, visible
from tests.support.doors import Http, agent_token, call, mcp_client
from tests.support.every_door import DOORS, scout_at
from tests.support.services import HN, hn
from tests.support.upstream import hang
from tests.support.waiting import until

SLOW = "find tides engine:hn"
LOCKED = """
start: then
rooms:
  then:
    title: Then
    asof: 2024-11-01
    exits: {out: now}
    tools: [{use: search, verbs: {search: find}}]
    on_say: "'echo'"
  now: {title: Now}
"""


def held(upstream):
    """The slow tool answers once the returned event is set."""
    release = asyncio.Event()

    async def answer(request):
        await release.wait()
        return hn(("Tides", "2024-01-01"))

    upstream.on(HN, answer)
    return release


@pytest.fixture
async def wire(game, upstream):
    await game.start(upstream_seconds=120)
    upstream.on(HN, hang)
    wire = await game.wire("Ada")
    await wire.type("north")
    return wire


@pytest.mark.parametrize("stop", ["stop", b"\x03", b"\xff\xf4\xff\xfd\x06"])
async def test_telnet_looks_talks_and_stops_during_a_slow_tool(wire, game, upstream, stop):
    bob = await game.join("Bob", "library")
    await wire.until(b"Bob arrives.\r\n> \xff\xf9")
    wire.send(SLOW)
    await upstream.asked(HN)
    assert "Exits: " in await wire.type("look")
    wire.send("say still here")
    assert (await bob.hear("say")).data["message"] == "still here"
    wire.send("south")
    await wire.until("That waits")
    wire.send(stop)
    assert "not run: 1" in visible(await wire.until("Stopped."))
    await wire.until(b"\xff\xf9")
    assert "Library" in await wire.type("look")
    assert "interrupted" in await wire.type("trace")
    assert await wire.type("stop") == "Nothing is running."


@pytest.mark.parametrize("stop", [{"line": "stop"}, {"stop": True}])
async def test_the_page_looks_and_stops_during_a_slow_tool(wire, game, upstream, stop):
    tab = await game.socket("Ada")
    await tab.send(line=SLOW)
    await upstream.asked(HN)
    assert (await tab("look")).data["room"] == "library"
    await tab.send(**stop)
    assert (await tab.next("reply")).code == "interrupted"
    assert (await tab("south")).ok


async def test_a_program_and_a_paste_keep_their_order(wire, game, upstream):
    release, program = held(upstream), await game.join("Bob", "library")
    program.wire.send(SLOW)
    wire.send(f"{SLOW}\r\nsay after")
    await wire.until("Working...")
    program.wire.send("look")
    await asyncio.sleep(0.05)
    release.set()
    assert "results" in (await program.reply()).data and "exits" in (await program.reply()).data
    assert "Tides" in visible(await wire.until('You say, "after"'))


async def test_nothing_carries_a_caller_out_of_a_time_lock_in_mid_call(game, upstream):
    await game.start(yaml=LOCKED, upstream_seconds=120)
    release, wire = held(upstream), await game.wire("Ada")
    tab, ada = await game.socket("Ada"), game.server.world.entity("Ada")
    wire.send(SLOW)
    await upstream.asked(HN)
    await tab.send(line="out")
    assert (await tab("look")).data["room"] == "then"
    wire.send("say hello")  # The room's script waits for the turn, and by then she has left.
    await until(lambda: len(ada.sessions[0].running) == 2)
    assert ada.room == "then"
    release.set()
    assert (await tab.next("reply")).data["room"] == "now"
    assert "echo" not in visible(await wire.until("You left Then"))


async def test_stop_on_an_idle_connection_ends_the_account_s_other_command(wire, game, upstream):
    program = await game.join("Ada")
    program.wire.send(f"{SLOW}\r\nlook")
    await upstream.asked(HN)
    assert await wire.type("stop") == "Stopping."
    assert (await program.reply()).code == "interrupted" and (await program.reply()).ok


async def test_an_open_question_holds_up_no_other_connection(wire, game):
    tab, program = await game.socket("Ada"), await game.join("Ada")
    await tab.send(line="password")
    await tab.next("ask")
    wire.send("password")
    await wire.until("Old password: ")
    assert (await program("south")).ok
    await tab.send(stop=True)
    assert (await tab.next("reply")).code == "interrupted"
    for line, prompt in ((PASSWORD, "New"), ("look around", "again"), ("look around", "changed")):
        wire.send(line)
        await wire.until(prompt)


async def test_an_answer_that_looks_like_a_command_stays_an_answer(wire, game, upstream):
    program = await game.join("Ada")
    wire.send("build code hello")
    await wire.until("... ")
    program.wire.send(SLOW)
    await upstream.asked(HN)
    for line in ("1", "'not speech'", "."):  # After the first, the command waits for its turn.
        wire.send(line)
        await asyncio.sleep(0.15)
    program.wire.send(b"\x03")
    assert (await program.reply()).code == "interrupted"
    assert b"You say" not in await wire.until(b"> \xff\xf9")
    assert (await program("hello")).text == "not speech"


async def test_rights_lost_during_a_question_are_lost_to_its_command(ada, game):
    bob = await game.wire("Bob")
    for line in ("grant Bob builder", "grant Bob world.code"):
        await ada(line)
    bob.send("build code hello\r\n'hi'")
    await bob.until("... ")
    await until(lambda: not game.server.world.entity("Bob").command_lock.holder)
    await ada("revoke Bob world.code")
    bob.send(".")
    assert await bob.until("Your rights changed")


@pytest.mark.parametrize("door", DOORS)
async def test_stopping_the_server_answers_a_running_command(game, upstream, door):
    upstream.on(HN, hang)
    async with scout_at(game, door, upstream_seconds=120) as (_, scout):
        await scout("north")
        asking = asyncio.ensure_future(scout(SLOW))
        await upstream.asked(HN)
        server, game.server = game.server, None
        await server.__aexit__()
        reply = await asking
    assert (reply.code, reply.get("status", 503)) == ("interrupted", 503)
    assert "stopping" in reply.text


async def test_typed_arguments_are_measured_before_escaping(ada, game):
    token, port = await agent_token(game), game.server.http_port
    async with Http(port, token) as http, mcp_client(port, token) as client:
        for size, code in ((20_000, "not_found"), (65_537, "too_large")):
            thing = {"thing": "潮" * size}
            escaped = json.dumps({"line": "look", "arguments": thing})
            headers = {"content-type": "application/json"}
            posted = await http.post("/v1/command", content=escaped, headers=headers)
            assert posted.json()["error"]["code"] == code
            assert (await call(client, "look", thing)).code == code


async def test_a_burst_of_speech_disconnects_no_one_who_is_reading(game):
    await game.start(unread_bytes=1024, yaml="start: a\nrooms: {a: {title: A}}")
    ada, bob, tab = (
        await game.join("Ada"),
        await game.join("Bob"),
        await game.socket("Cy", "create"),
    )
    async with Http(game.server.http_port, await agent_token(game)) as http, http.events() as sse:

        async def listen(next_event):
            heard = 0
            while heard < 100:
                event = await next_event()
                heard += event.data["count"] if event.type == "missed" else event.type == "say"
            return heard

        readers = (bob._next, lambda: tab.next("event"), lambda: anext(sse))
        listening = asyncio.gather(*map(listen, readers))
        ada.wire.send(f"say {'🌊' * 2000}\r\n" * 100)
        assert all([(await ada.reply()).ok for _ in range(100)])
        assert await listening == [100] * 3
        assert sorted((await ada("look")).data["present"]) == ["Bob", "Cy", "Scout"]
