"""A right ends when it is taken away, on every door."""

import asyncio
from time import time_ns

import pytest

from tests.support.clients import PASSWORD, visible
from tests.support.doors import Http, agent_token, revoke
from tests.support.every_door import DOORS, scout_at
from tests.support.private_room import PRIVATE_WORLD, build_staff
from tests.support.process import toolrooms
from tests.support.services import HN, hn
from tests.support.upstream import hang
from tests.support.waiting import until

WORLD = """
name: Workbench
start: hall
rooms:
  hall:
    title: Hall
    exits: {in: shop}
    items: {lamp: Bright.}
    tools: [{use: search, verbs: {search: find}}]
  shop:
    title: Shop
    role: builder
    exits: {out: hall}
    items: {key: Brass.}
    macros: {plans: look}
"""


async def resumes(game, ticket, name="Bob"):
    return (await game.socket(name, "resume", ticket)).ticket is not None


@pytest.mark.parametrize("door", DOORS)
async def test_a_demoted_builder_loses_the_room_that_it_stands_in(game, door):
    async with scout_at(game, door, "builder", yaml=WORLD) as (ada, scout):
        assert (await scout("in")).ok and (await scout("plans")).ok
        await ada("grant Scout player")
        lines = ("plans", "get key", "say hello", "emote waves")
        assert {(await scout(line)).code for line in lines} == {"denied"}
        assert (await scout("out")).ok and (await scout("in")).code == "denied"


@pytest.mark.parametrize("door", DOORS)
async def test_a_published_step_needs_the_rights_of_publisher_and_caller(game, door):
    async with scout_at(game, door, "admin", yaml=WORLD) as (ada, scout):
        bob = await game.join("Bob")
        for line in ("grant Bob builder", "build room vault", "build lock admin room:vault"):
            assert (await ada(line)).ok
        for name, body in (("hello", "lock player room:vault"), ("paint", "describe Red.")):
            await bob(f"macro create {name} build {body}")
            assert (await bob(f"macro publish {name}")).ok
        assert (await scout("hello")).code == "denied"
        assert game.server.world.layout.rooms["vault"].spec.role == "admin"
        for publisher, caller, code in (
            ("player", "builder", "denied"),
            ("builder", "player", "denied"),
            ("builder", "builder", None),
        ):
            await ada(f"grant Bob {publisher}")
            await ada(f"grant Scout {caller}")
            assert (await scout("paint")).code == code


async def test_a_demoted_builder_cannot_go_on_from_a_closed_rooms_reply(game, upstream):
    upstream.on(HN, hn(*[(f"Tides {n}", "2020-01-01") for n in range(4)]))
    yaml = WORLD + "    tools: [{use: search, verbs: {search: find}}]\n"
    async with scout_at(game, "http", "builder", yaml=yaml) as (ada, scout):
        for line in ("in", "find tides engine:hn limit:1", "out", "more"):
            assert (await scout(line)).ok
        await ada("grant Scout player")
        assert (await scout("more")).code == "denied"


async def test_a_demoted_builder_no_longer_hears_the_room(game):
    async with scout_at(game, "telnet", "builder", yaml=WORLD) as (ada, scout):
        await scout("in")
        for line in ("in", "say one", "grant Scout player", "say two", "tell Scout three"):
            await ada(line)
        await scout.hear("tell")
        assert [e.data["message"] for e in scout.events if e.type == "say"] == ["one"]


@pytest.mark.parametrize("door", DOORS)
async def test_a_kick_or_a_ban_ends_a_running_macro(game, upstream, door):
    upstream.on(HN, hang)
    order = "kick" if door in ("page", "mcp") else "ban"
    async with scout_at(game, door, yaml=WORLD, upstream_seconds=120) as (ada, scout):
        await scout("macro create go-on find tides engine:hn; describe too late")
        running, entity = asyncio.ensure_future(scout("go-on")), game.server.world.entity("Scout")
        await upstream.asked(HN)
        (session,) = entity.sessions
        assert (await ada(f"{order} Scout")).ok
        await until(lambda: not session.running)
        (reply,) = await asyncio.gather(running, return_exceptions=True)
        assert isinstance(reply, Exception) if session.by_password else reply.code == "denied"
        again = await game.server.dispatcher.run(session, "describe too late")
        assert again.failure.code == "denied" and not entity.description


@pytest.mark.parametrize("door", DOORS)
async def test_a_new_password_ends_other_logins_and_lists_tokens(game, door):
    async with scout_at(game, door) as (_, scout):
        wire, tab = (await game.join("Scout")).wire, await game.socket("Scout")
        spare = (await scout("token new spare")).data
        changed = await scout(f"password {PASSWORD} another-horse")
        assert changed.data["sessions_ended"] == 2 and spare["id"] in changed.text
        assert changed.text.endswith("Next: token revoke all")
        assert b"password was changed" in await wire.rest()
        assert "password was changed" in (await tab.next("bye")).text
        assert not await resumes(game, tab.ticket, "Scout")
        assert len((await scout("token revoke all")).data["revoked"]) == 2
        async with Http(game.server.http_port, spare["token"]) as http:
            assert (await http("look")).status == 401


async def test_a_label_called_all_keeps_its_meaning(ada):
    for label in ("all", "other"):
        await ada(f"token new {label}")
    assert [(await ada("token revoke all")).data["left"] for _ in range(3)] == [1, 0, 0]


@pytest.mark.parametrize("orders", [["kick Bob"], ["ban Bob", "unban Bob"]])
async def test_a_reconnecting_tab_needs_its_password_after_a_kick_or_a_ban(ada, game, orders):
    tab = await game.socket("Bob", "create")
    tab.close()
    await until(lambda: "bob" not in game.server.world.online)
    assert all([(await ada(order)).ok for order in orders])
    assert not await resumes(game, tab.ticket)
    assert (await ada("kick Bob")).code == "not_found"


@pytest.mark.parametrize("how", ["quit", "button"])
async def test_logging_out_ends_a_duplicated_tab_and_no_other(ada, game, how):
    tab, other = await game.socket("Bob", "create"), await game.socket("Bob")
    twin = await game.socket("Bob", "resume", tab.ticket)
    await twin.send(line="password")
    await twin.next("ask")
    if how == "quit":
        await tab("quit")
    else:
        async with Http(game.server.http_port) as http:
            await http.post("/logout", headers={"X-Name": "Bob", "X-Ticket": tab.ticket})
    assert await tab.next("bye") and "logged out" in (await twin.next("bye")).text
    assert not await resumes(game, tab.ticket) and (await other("look")).ok


async def test_the_first_account_is_an_admin_only_if_there_is_none_and_is_told(game):
    await game.start()
    await game.server.world.accounts.operator()
    assert "you are now its admin" in (await game.join("Ada")).greeting
    await game.start(data=game.folder / "second")
    await agent_token(game, role="admin")
    assert "admin" not in (await game.join("Ada")).greeting
    assert game.server.world.entity("Ada").role == "player"


async def test_a_refused_new_password_is_asked_for_again_unseen(game):
    await game.start()
    wire = await game.wire()
    await wire.until(b"Name: \xff\xf9")
    wire.send("Ada")
    for line in ("short", PASSWORD, "a-slip-of-the-finger", PASSWORD, PASSWORD):
        seen = await wire.until(b": \xff\xf9")
        assert b"\xff\xfb\x01" in seen and "Name" not in visible(seen)
        wire.send(line)
    assert await wire.until("Welcome, Ada.")


@pytest.mark.parametrize("running", [True, False])
async def test_nothing_of_a_removed_account_passes_to_a_new_one(game, running):
    await game.start(yaml=WORLD)
    ada, bob, tab = await game.join("Ada"), await game.join("Bob"), await game.socket("Bob")
    await ada("grant Bob builder")
    token = (await bob("token new")).data["token"]
    for line in ("get lamp", "macro create mine say hi", "macro publish mine", "agent spawn Clerk"):
        assert (await bob(line)).ok, line
    for line in ("tell Bob private", "ignore Bob"):
        await ada(line)
    if not running:
        await game.stop()
    done = await toolrooms("account", "remove", "bob", "--data", game.settings.data)
    assert done.out == "Removed Bob.\n", done.err
    if running:
        assert b"has been removed" in await bob.wire.rest()
    else:
        await game.restart()
    ada, bob = await game.join("Ada"), await game.join("Bob")
    assert "tell" not in (await bob("trace")).text and "lamp" not in (await bob("trace")).text
    assert "private" not in bob.greeting and (await bob("mail")).data["messages"] == []
    assert (await bob("look")).data["items"] == ["lamp"]
    assert (await bob("look")).data["present"] == ["Ada"]
    assert not (await bob("mine")).ok and (await bob("in")).code == "denied"
    assert (await bob("tell Ada hello")).ok and not await resumes(game, tab.ticket)
    async with Http(game.server.http_port, token) as http:
        assert (await http("look")).status == 401


@pytest.mark.parametrize("door", DOORS)
async def test_a_date_that_is_set_back_locks_nobody_out(game, door):
    async with scout_at(game, door, rate_limits=True, commands_per_second=1) as (_, scout):
        for _ in range(3):
            await scout("look")
        game.clock.set_back(hours=1)
        game.clock.advance(seconds=2)
        before = game.clock.monotonic()
        assert (await scout("look")).ok and game.clock.monotonic() == before


async def test_a_date_that_is_set_back_upsets_neither_traces_nor_uptime(ada, game, monkeypatch):
    await ada("describe Early.")
    game.clock.set_back(hours=1)
    monkeypatch.setattr(
        "toolrooms.engine.observability.tracing.time_ns", lambda: time_ns() - 3600 * 10**9
    )
    await ada("describe Late.")
    assert (await ada("trace last")).text.startswith("describe Late.")
    assert (await ada("stats")).data["uptime_seconds"] >= 0
    await game.restart()
    ada = await game.join("Ada")
    shown = [trace["command"] for trace in (await ada("trace")).data["traces"]]
    assert [line for line in shown if "describe" in line] == ["describe Early.", "describe Late."]


async def test_a_new_password_with_a_stray_blank_still_lets_its_owner_in(game):
    await game.start()
    tab = await game.socket("Bob", "create")
    await tab.send(line="password")
    for answer in (PASSWORD, "another horse ", "another horse "):
        await tab.next("ask")
        await tab.send(answer=answer)
    assert (await tab.next("reply")).ok
    assert (await game.socket("Bob", secret="another horse ")).ticket


@pytest.mark.parametrize("door", ["http", "mcp", "mqtt"])
@pytest.mark.parametrize("which", ["spare", "used"])
async def test_a_macro_takes_no_step_after_its_own_token_is_revoked(game, upstream, door, which):
    answered = asyncio.Event()

    async def slowly(request):
        await answered.wait()
        return hn()

    upstream.on(HN, slowly)
    async with scout_at(game, door, yaml=WORLD, upstream_seconds=120) as (_, scout):
        used = (await scout("token list")).data["tokens"][0]["id"]
        spare = (await scout("token new")).data
        await scout("macro create go-on find tides engine:hn; describe went on")
        running, entity = asyncio.ensure_future(scout("go-on")), game.server.world.entity("Scout")
        await upstream.asked(HN)
        await revoke(game, "Scout", used if which == "used" else spare["id"])
        answered.set()
        code = (await running).code
        assert (code, entity.description) == (
            ("denied", "") if which == "used" else (None, "went on")
        )
        if which == "used":
            async with Http(game.server.http_port, spare["token"]) as other:
                assert (await other("look")).ok


@pytest.mark.parametrize("door", DOORS)
async def test_whoever_is_put_out_cannot_go_on_from_what_they_found(game, door):
    build_staff()
    async with scout_at(game, door, yaml=PRIVATE_WORLD) as (ada, scout):
        await ada("invite Scout room:team")
        assert (await scout("watch add salary engine:corpus:staff")).ok
        assert (await scout("web search salary engines:corpus:staff max_results:1")).ok
        await ada("uninvite Scout room:team")
        for line in ("more", "read 1", "pin 1"):
            assert (await scout(line)).code == "denied", line
        assert "kept to the rooms" in (await scout("watch run 1")).text
