"""An outside agent's calls that wait for a person. Residents' are in tests/agents."""

import asyncio
from pathlib import Path

import pytest

from tests.connectors.servers import switch_server
from tests.support.doors import Http, agent_token, call, desktop, revoke
from tests.support.every_door import DOORS, TOKEN_DOORS, scout_at
from tests.support.upstream import Answer, hang
from tests.support.waiting import until
from toolrooms.world.scheduler import Scheduler

WORLD = f"""
name: Workbench
start: hall
connectors:
  switch: {{command: [python, {switch_server.__file__}]}}
  press: {{http: "BASE/press"}}
rooms:
  hall:
    title: Hall
    exits: {{in: den}}
    connectors: [switch, press]
    tools:
      - {{use: mcp, connector: switch, only: [extend], approve: admin}}
      - {{use: board, approve: builder}}
      - search
    macros:
      twice: note before; extend by:$1; extend by:after
      careful: 'try: extend by:$1; else: extend by:undo'
      direct: connect call switch extend by:$1
    commands:
      print:
        approve: builder
        args: {{text: str}}
        request: {{connector: press, method: POST, path: /print, json: {{text: "${{text}}"}}}}
      poke: {{args: {{by: str}}, code: 'await ctx.call("switch", "extend", by=args.by)'}}
      post: await ctx.request("press", "POST", "/print", json={{"text":"scripted"}})
      run: {{args: {{line: str}}, code: "await ctx.run(args.line)"}}
      stamp: {{approve: admin, code: 'await ctx.call("switch", "extend", by="stamped")'}}
  den:
    title: Den
    members: [Bot]
    tools: [{{use: board, approve: builder}}]
"""
PRINT = "press/print"


def world(game):
    game.upstream.on(PRINT, Answer({"printed": True}))
    return WORLD.replace("BASE", game.upstream.base)


def printed(game):
    return [request.json()["text"] for request in game.upstream.seen(PRINT)]


@pytest.fixture
async def pair(game):
    await game.start(yaml=world(game))
    ada = await game.join("Ada")
    async with Http(game.server.http_port, await agent_token(game, "Bot")) as bot:
        yield ada, bot


@pytest.mark.parametrize("door", DOORS)
async def test_a_person_decides_on_every_door_and_the_call_runs_once(game, door):
    async with (
        scout_at(game, door, role="builder", yaml=world(game)) as (ada, scout),
        Http(game.server.http_port, await agent_token(game, "Bot")) as bot,
    ):
        held = await bot("print", {"text": 'Say "yes"'})
        assert (held.status, held.code, held.data) == (403, "held", {"approval": 1})
        assert (await bot("print", {"text": 'Say "yes"'})).data == {"approval": 1}
        assert (await bot("print no")).data == {"approval": 2}
        assert "approvals 1" in (await ada.hear("approval")).text and not printed(game)
        listed = await scout("approvals")
        assert r'"text": "Say \"yes\""' in listed.text and "approve 1 | deny 1" in listed.text
        assert (await scout("approve 1")).data["approvals"][0]["state"] == "done"
        assert (await scout("deny 2 Too curt")).ok
        for line in ("approve 1", "approve 2", "deny 1"):
            assert "already" in (await scout(line)).text
        assert printed(game) == ['Say "yes"']
        assert "printed" in (await bot("approvals 1")).text
        assert "Scout denied it: Too curt" in (await bot("approvals 2")).text
        assert [one["sender"] for one in (await bot("mail")).data["messages"]] == [
            "Approval 1",
            "Approval 2",
        ]
        assert (await ada("print mine")).ok


async def test_no_macro_or_script_is_a_way_round(pair, game):
    ada, bot = pair
    switch, expected = game.folder / "switch", "unset"
    ways = {"extend a": "a", "direct b": "b", "poke c": "c", "run extend d": "d"}
    for line, added in (ways | {"stamp": "stamped"}).items():
        assert (await bot(line)).code == "held", line
        assert (switch.read_text() if switch.exists() else "unset") == expected
        (waiting,) = (await ada("approvals")).data["approvals"]
        assert waiting["arguments"] == ({} if line == "stamp" else {"by": added})
        assert (await ada(f"approve {waiting['number']}")).ok
        assert switch.read_text() == (expected := expected + added)
    assert (await bot("post")).code == "held" and not printed(game)
    await ada("approve 6")
    assert printed(game) == ["scripted"]
    assert "stopped at step 1 of 3" in (await bot("twice e")).text
    assert (await bot("careful f")).code == "held"
    waiting = (await ada("approvals")).data["approvals"]
    assert [one["arguments"] for one in waiting if "by" in one["arguments"]] == [{"by": "f"}]


async def test_only_a_person_with_the_role_who_may_enter_decides(pair, game):
    ada, bot = pair
    bob, eve = await game.join("Bob"), await game.join("Eve")
    await ada("grant Bob builder")
    await ada("grant Bot admin")
    for line in ("extend x", "note open", "in", "note zebra"):
        await bot(line)
    assert "Only a person" in (await bot("approve 1")).text
    assert (await eve("approve 2")).code == "denied"
    assert (await eve("approvals")).data["approvals"] == []
    assert [one["number"] for one in (await bob("approvals")).data["approvals"]] == [2]
    assert [(await bob(f"approve {n}")).code for n in (1, 3)] == ["not_found"] * 2
    assert "cannot be a step" in (await ada("run approve 1")).text
    await ada("timelock Bob 2020-01-01")
    assert (await bob("approvals")).data["approvals"] == []
    assert (await ada("approve 3")).ok and (await ada("in")).ok
    assert (await ada("board")).data["entries"][0]["author"] == "Bot"


async def test_a_builder_cannot_lift_what_an_admin_must_approve(pair, game):
    ada, _ = pair
    bob = await game.join("Bob")
    await ada("grant Bob builder")
    assert (await ada("build mount markets approve:admin")).ok
    for line in ("build mount markets", "build unmount markets", "build mount board approve:none"):
        assert (await bob(line)).code == "denied", line


async def test_what_is_shown_is_what_runs(pair, game):
    ada, bot = pair
    assert (await bot("extend", {"with": "x"})).code == "usage"
    await bot("extend", {"by": "a\u202eb\nc"})
    assert r'"by": "a\u202eb\nc"' in (await ada("approvals")).text
    hit = (await bot("search barrage engine:corpus:gazette")).data["results"][0]
    await bot("pin 1")
    await bot("search harbour engine:corpus:gazette")
    await game.restart()
    ada = await game.join("Ada")
    answers = await asyncio.gather(ada("approve 1"), (await game.join("Ada"))("approve 1"))
    assert sorted(one.ok for one in answers) == [False, True]
    assert (game.folder / "switch").read_text() == "unseta\u202eb\nc"
    await ada("approve 2")
    assert (await ada("board")).data["entries"][0]["source"]["url"] == hit["url"]


async def test_it_runs_with_the_agents_rights_as_they_are_then(pair, game):
    ada, bot = pair
    await bot("print late")
    await revoke(game, "Bot")
    assert "was revoked" in (await ada("approve 1")).text and not printed(game)


async def test_one_under_way_at_a_stop_is_reported_and_not_repeated(pair, game):
    ada, bot = pair
    game.upstream.on(PRINT, hang)
    await bot("print once")
    ada.wire.send("approve 1")
    await game.upstream.asked(PRINT)
    await game.restart()
    ada = await game.join("Ada")
    assert "may have taken effect" in (await ada("approvals 1")).text
    assert "already lost" in (await ada("approve 1")).text and printed(game) == ["once"]


async def test_they_are_limited_in_number_and_age(pair, game):
    ada, bot = pair
    codes = [(await bot(f"print {n}")).code for n in range(51)]
    assert codes == ["held"] * 50 + ["too_large"]
    assert (await ada("approvals page:3")).data["approvals"][-1]["number"] == 50
    game.clock.advance(days=7)
    await game.server.dispatcher.part(Scheduler).run_due()
    assert "Nobody decided within 7 days" in (await bot("approvals 50")).text
    assert (await ada("approve 1")).code == "denied"


async def test_with_nobody_online_to_decide_they_hear_at_their_next_login(pair, game):
    ada, bot = pair
    await ada("quit")
    await until(lambda: "ada" not in game.server.world.online)
    await bot("print later")
    assert "approvals 1" in (await (await game.join("Ada"))("mail")).text


@pytest.mark.parametrize("door", TOKEN_DOORS)
async def test_a_persons_token_is_held_on_every_door_and_cannot_approve_itself(game, door):
    async with scout_at(game, door, role="admin", yaml=world(game)) as (_, program):
        assert "as approval 1" in (await program("print hello")).text
        assert "cannot approve its own" in (await program("approve 1")).text
        token = (await program("token new")).data["token"]
        async with Http(game.server.http_port, token) as http:
            assert (await http("approve 1")).code == "denied" and not printed(game)
        person = await game.join("Scout")
        assert (await person("approve 1")).ok and printed(game) == ["hello"]
        assert (await person("print typed")).ok and printed(game) == ["hello", "typed"]


async def test_a_limited_token_can_deny_but_not_approve(pair, game):
    ada, bot = pair
    await bot("print hello")
    token = (await ada("token new expires:7d")).data["token"]
    async with Http(game.server.http_port, token) as http:
        assert (await http("approve 1")).code == "denied"
        assert (await http("deny 1")).ok and not printed(game)


@pytest.mark.parametrize(
    ("flags", "said"), [((), "cannot be had"), (("--data", "d"), "approval 1")]
)
async def test_the_client_of_an_embedded_world_is_an_agent_too(game, flags, said):
    Path("w.yaml").write_text(world(game))
    async with desktop(["mcp", "--world", "w.yaml", *flags]) as client:
        assert said in (await call(client, "command", {"line": "print hello"})).text
        assert not (await call(client, "command", {"line": "approve 1"})).ok
    assert not printed(game)
