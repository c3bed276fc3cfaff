import json

import pytest

from tests.support.mcp_servers import world

ASK = """macros: {ask: 'connect call plain echo {"q": "$*"}', any: 'connect call plain $1'}"""


@pytest.fixture
async def ada(game):
    await game.start(yaml=world(ASK))
    return await game.join("Ada")


@pytest.fixture
async def bob(game, ada):
    return await game.join("Bob")


def said(reply):
    assert reply.ok, reply.text
    return [line.removeprefix('You say, "')[:-1] for line in reply.text.splitlines()]


async def test_steps_run_in_order_as_child_spans_and_give_one_reply(ada):
    await ada("macro create trip say going; down; look")
    trip = await ada("trip")
    assert [step["verb"] for step in trip.data["steps"]] == ["say", "down", "look"]
    assert (trip.text.splitlines()[0], trip.data["room"]) == ('You say, "going"', "vault")
    tree = (await ada(f"trace {trip.trace_id}")).text
    assert tree.index("trip") < tree.index("say") < tree.index("go ") < tree.index("look")


async def test_it_stops_at_the_first_failure_and_keeps_what_was_done(ada):
    await ada("macro create m say one; look nobody; down")
    reply = await ada("m")
    assert (reply.code, [step["ok"] for step in reply.data["steps"]]) == (
        "not_found",
        [True, False],
    )
    assert reply.text.startswith('You say, "one"\nm stopped at step 2 of 3 (look): You see no')
    assert (await ada("look")).data["room"] == "hall"


async def test_parameters(ada):
    for body, typed, wanted in [
        ("say $2-$1", 'a "b c"', ["b c-a"]),
        ("say <$*>", 'a "b" -- c:d', ['<a "b" -- c:d>']),
        ("say $1; say $*", "a b  c", ["a", "b c"]),
        ("say ${who:-you} ${how=so;so} ${2:-two}", "one how:well", ["you well two"]),
        ("say $$1 costs $ $0 $x", "", ["$1 costs $ $0 $x"]),
        ("say don't; say it's \"a;b\" 'c;d' e\\;f", "", ["don't", "it's \"a;b\" 'c;d' e;f"]),
        ('say {"a": ["$1;", $2]}; \'hi $1', "x\\ y", ['{"a": ["x\\\\;", "y"]}', "hi x\\"]),
        ('say 5" nail :-[ ; say [$1]', "x", ['5" nail :-[', "[x]"]),
        ("say $1 $*", "$2 ; quit ${a} $$ $*", ["$2 ; quit ${a} $$ $*"]),
    ]:
        assert (await ada(f"macro create m {body}")).ok
        assert said(await ada(f"m {typed}")) == wanted
    await ada("macro create m say $1 ${to}")
    assert (await ada("m a")).text == "The argument to is missing. Usage: m <arg1> to:..."
    assert (await ada("m a b to:c")).code == "usage"


async def test_an_argument_adds_no_option_and_shifts_no_other(ada, bob):
    await ada("macro create echo connect call plain echo $* n:${n:-}")
    assert json.loads((await ada("echo hi loud:true")).text) == {"q": "hi loud:true"}
    assert json.loads((await ada('echo {"q": 1} n:2')).text) == {"q": '{"q": 1}', "n": 2}
    await ada("macro create outer echo $*")
    assert json.loads((await ada("outer a n:2")).text) == {"q": "a n:2"}
    await ada("macro create t tell $1 hello")
    assert (await ada('t "Bob psst"')).code == "not_found"
    await ada("macro create t tell $*")
    assert (await ada("t Bob see you")).ok
    assert "see you" in (await bob.hear("tell")).text
    assert "see you" not in str(await ada("trace")) + str(await ada("trace last"))


async def test_cycles_and_runaways_are_refused_before_anything_runs(ada, bob):
    assert "m > m" in (await ada("macro create m say hi; m")).text
    await ada("macro create a say a; b")
    assert "b > a > b" in (await ada("macro create b a")).text
    await ada("macro create one say x")
    await ada("macro create ten " + "one;" * 10)
    await ada("macro create big " + "ten;" * 4)
    await ada("macro create one say x; say y")
    assert (await ada("big")).code == "too_large"
    await bob("look")
    assert [event for event in bob.events if event.type == "say"] == []
    await ada("macro create w0 say $*")
    for n in range(1, 5):
        assert (await ada(f"macro create w{n} w{n - 1} " + "$*" * 50)).ok
    assert "may expand to" in (await ada("w4 abc")).text
    assert "5 deep" in (await ada("macro create w5 w4")).text


async def test_a_cycle_through_another_room_is_caught_as_it_runs(game):
    await game.start(
        yaml="""
start: a
rooms:
  a: {title: A, exits: {east: b}, macros: {ping: east; pong}}
  b: {title: B, exits: {west: a}, macros: {pong: west; ping}}
"""
    )
    assert "ping > pong > ping" in (await (await game.join("Ada"))("ping")).text


async def test_macros_persist_are_personal_and_cannot_shadow(game, ada, bob):
    for name in ("look", "L", "north", "n", "connect", "macro", "9lives", "a.b"):
        assert (await bob(f"macro create {name} say hi")).code == "usage"
    await bob("macro create hi say hi; say $1")
    await bob("macro create gone say bye")
    await bob("macro delete gone")
    await game.restart()
    ada, bob = await game.join("Ada"), await game.join("Bob")
    assert said(await bob("HI there")) == ["hi", "there"]
    assert (await bob("macro show hi")).data["body"] == "say hi; say $1"
    assert (await bob("help hi")).text.startswith("hi <arg1>")
    listed = {m["name"]: m["body"] for m in (await bob("macro list")).data["macros"]}
    assert listed == {"hi": "say hi; say $1", "ask": None, "any": None}
    assert ((await bob("gone")).code, (await ada("hi x")).code) == ("unknown_command",) * 2


async def test_a_short_rate_limit_is_waited_out_and_a_long_one_is_not(game):
    twice = "macros: {twice: connect call plain count; connect call plain count}"
    await game.start(yaml=world(twice), rate_limits=True)
    assert (await (await game.join("Ada"))("twice")).text == "call 1\ncall 2"
    await game.start(yaml=world(f"{twice}, rate_limit: 60"), rate_limits=True)
    await game.join("Bob")
    session = game.server.world.entity("Bob").sessions[0]
    reply = (await game.server.dispatcher.run_patiently(session, "twice", 600)).wire()
    assert (reply["error"]["code"], reply["error"]["retry_after"]) == ("rate_limited", 60)
    assert reply["text"].startswith("call 1\n")  # The first step was not run again.


async def test_a_published_macro_lends_its_written_tools_and_nothing_else(game, ada, bob):
    assert (await bob("ask hi")).text == '{"q": "hi"}'
    assert (await bob("any count")).code == "denied"
    await bob("macro create mine connect call plain count")
    assert (await bob("mine")).code == "denied"
    assert (await bob("macro publish mine")).code == "denied"
    await ada("macro create tally connect call plain count; helper; grant Bob admin")
    assert (await ada('macro publish tally help:"Count a call."')).ok
    await bob("macro create helper say mine")
    assert (await bob("tally")).code == "unknown_command"
    await ada("macro create tally connect call plain count; grant Bob admin")
    await ada('macro publish tally help:"Count a call."')
    await game.restart()
    ada, bob = await game.join("Ada"), await game.join("Bob")
    reply = await bob("tally")
    assert (reply.code, reply.data["steps"][0]["text"]) == ("denied", "call 1")
    assert "Count a call." in (await bob("help tally")).text
    assert (await ada("macro unpublish tally")).ok
    assert (await bob("tally")).code == "unknown_command"
    await bob("down")
    assert (await bob("ask hi")).code == "time_locked"


async def test_a_builder_cannot_publish_a_trap_for_an_admin(ada, bob):
    await ada("grant Bob builder")
    await bob("macro create trap grant Bob admin")
    assert (await bob("macro publish trap")).code == "denied"
    await bob("macro create trap connect add x stdio python")
    await bob("macro publish trap")
    assert "cannot be a step" in (await ada("trap")).text
    await bob("macro create ask say mine")
    assert "already has" in (await bob("macro publish ask")).text


async def test_an_agent_sees_a_schema_and_calls_by_name(game, ada):
    verb = game.server.world.layout.rooms["hall"].verbs["ask"]
    assert {name: one["type"] for name, one in verb.input_schema["properties"].items()} == {
        "text": "string"
    }
    session = game.server.world.entity("Ada").sessions[0]
    reply = await game.server.dispatcher.run(session, "ask", {"text": 'two\nlines"; quit'})
    assert json.loads(reply.text) == {"q": 'two\nlines"; quit'}
    await ada('macro create both connect call plain echo {"q": "x", "n": $1}')
    assert (
        json.loads((await game.server.dispatcher.run(session, "both", {"arg1": 4})).text)["n"] == 4
    )
    wrong = await game.server.dispatcher.run(session, "connect call", {"server": "plain"})
    assert wrong.failure.code == "usage"
