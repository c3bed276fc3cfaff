"""Who may use which verb: by role and gate, on every door, and through every kind of step."""

import re

import pytest

from tests.support.doors import Http, agent_token, mcp_client
from tests.support.every_door import DOORS, TOKEN_DOORS, scout_at
from tests.support.model import MODEL, model_settings, script
from tests.support.private_room import PRIVATE_WORLD, build_staff
from tests.support.sources import SOURCES, every_key

WORLD = """
name: Workbench
start: hall
everywhere: [data]
rooms:
  hall:
    title: Hall
    agents: {Clerk: You run things.}
    tools: [{use: search, role: builder, verbs: {search: seek, fetch: open}}]
    commands:
      run: {args: {line: str}, code: "(await ctx.run(args.line))['text']"}
      polish: {role: builder, code: "1"}
      audit: {role: admin, code: "1"}
"""
# Every verb that is not here is open to all.
NEEDS = {
    "admin": "grant, revoke, timelock, kick, ban, unban, announce, cache, cache clear, stats, "
    "build reload, build save, audit, invitation new, invitation list, invitation revoke",
    "builder": "build room, build describe, build link, build unlink, build item, build mount, "
    "build unmount, build lock, build destroy, build history, build revert, build export, "
    "build store, macro publish, macro unpublish, agent spawn, agent stop, connect add, "
    "connect auth, connect list, connect tools, connect call, connect remove, polish, "
    "connect import, connect login, connect logout, connect resources, connect read, "
    "connect prompts, approve, deny, seek, open, wiki, changes, timeline, sources",
    "world.code": "build code",
}
NEED_OF = {verb: need for need, verbs in NEEDS.items() for verb in verbs.split(", ")}
# A role and gates, with the needs that they meet.
STANDINGS = [
    ("admin", [], {"admin", "builder", "world.code"}),
    ("builder", ["world.code"], {"builder", "world.code"}),
    ("builder", ["shell.exec"], {"builder"}),
    ("player", ["world.code", "shell.exec"], {"world.code"}),
    ("player", [], set()),
]


def refused(text, verb):
    """The argument `!` means nothing, so a verb that is allowed does no more than complain."""
    return f"{verb} needs the {NEED_OF.get(verb, 'player')} " in text


def every_verb(game):
    layout = game.server.world.layout
    return [*layout.everywhere, *layout.rooms["hall"].verbs]


async def test_the_table_has_every_verb_that_needs_a_right(game):
    await game.start(yaml=WORLD)
    layout = game.server.world.layout
    verbs = (layout.everywhere | layout.rooms["hall"].verbs).values()
    assert {verb.name: verb.needs for verb in verbs if verb.needs != "player"} == NEED_OF


@pytest.mark.parametrize("door", DOORS)
async def test_each_standing_directly_and_through_a_macro_and_a_script(game, door):
    async with scout_at(game, door, yaml=WORLD) as (_, scout):
        world = game.server.world
        for n, verb in enumerate(NEED_OF):
            assert (await scout(f"macro create m{n} {verb} !")).ok
        for role, gates, met in STANDINGS:
            await world.change(world.entities["scout"], role=role, gates=gates)
            closed = {verb for verb, need in NEED_OF.items() if need not in met}
            tried = NEED_OF if met else every_verb(game)
            typed = {v for v in tried if refused((await scout(f"{v} !")).text, v)}
            by_macro = {v for n, v in enumerate(NEED_OF) if refused((await scout(f"m{n}")).text, v)}
            by_script = {v for v in NEED_OF if refused((await scout(f"run {v} !")).text, v)}
            assert (typed, by_macro, by_script) == (closed, closed, closed), (role, gates)


async def test_a_resident_has_a_players_rights_whoever_asks_and_whatever_it_is_granted(game):
    await game.start(yaml=WORLD, agent_tools="json", **model_settings(game.upstream))
    ada = await game.join("Ada")
    for verb in NEED_OF:
        await ada("grant Clerk admin")
        step = {"tool": "run", "arguments": {"line": f"{verb} !"}}
        script(game.upstream, {"step": step}, {"step": {"answer": "Done."}})
        game.clock.advance(hours=1)
        await ada("say Clerk, do it")
        await ada.hear("say")
        shown = game.upstream.seen(MODEL)[-1].json()["messages"][-1]["content"]
        # A task acts for its asker, so a resident's own macros are closed to it before any role.
        assert "yours alone" in shown if verb.startswith("macro ") else refused(shown, verb)


# Each way to the team's corpus or connector from the hall, with what it shows to a member.
ROUTES = {
    "find salary engine:corpus:staff": "zebra",
    "find salary engine:CORPUS:staff,corpus:manual": "zebra",
    "web search salary engines:corpus:staff": "zebra",
    "archive corpus://staff/pay": "zebra",
    "web fetch corpus://staff/pay": "zebra",
    "research salary of the keeper retriever:corpus:staff": "zebra",
    "research salary of the keeper retriever:asof:corpus:staff": "zebra",
    "watch add salary engine:corpus:staff": "zebra",
    "connect call payroll echo q:zebra": "zebra",
    "connect tools payroll": "The echo tool",
    "seek": "zebra",
    "open": "zebra",
    "anywhere": "zebra",
}
# And each reply that names them to a member.
LISTINGS = {
    "sources": "staff",
    "readiness": "staff payroll",
    "connect list": "payroll",
    "connect tools payrol": "payroll",
    "find salary engine:corpus:nothing": "staff",
    "archive corpus://nothing/pay": "staff",
    "build export": "staff payroll",
}


@pytest.mark.parametrize("door", DOORS)
async def test_what_a_room_mounts_is_for_its_members_by_every_route(game, door):
    build_staff()
    async with scout_at(game, door, "builder", yaml=PRIVATE_WORLD) as (ada, scout):
        lines = list(ROUTES)
        for n, line in enumerate(lines):
            assert (await scout(f"macro create m{n} {line}")).ok
        for order, is_member in (("invite", True), ("uninvite", False)):
            assert (await ada(f"{order} Scout room:team")).ok
            for n, line in enumerate(lines):
                for typed in (line, f"m{n}", *[f"run {line}"] * (not is_member)):
                    reply = await scout(typed)
                    assert (ROUTES[line] in reply.text + str(reply.data)) == is_member, typed
                    assert is_member or reply.code == "denied", (typed, reply.text)
            for line, names in LISTINGS.items():
                text = (await scout(line)).text
                named = [name for name in ("staff", "payroll") if name in text]
                assert named == (names.split() if is_member else []), line


@pytest.mark.parametrize("door", TOKEN_DOORS)
async def test_an_admins_token_for_the_hall_has_nothing_that_another_room_mounts(game, door):
    build_staff()
    async with scout_at(game, door, "admin", {"room": "hall"}, yaml=PRIVATE_WORLD) as (_, token):
        owner = await game.join("Scout")
        for line in ROUTES:
            for _ in range(2):  # So that its reply is kept, to be given again.
                await owner(line)
            for typed in (line, f"run {line}"):
                assert (await token(typed)).code == "denied", typed
            for typed in ("more", "read 1", "pin 1", "board", "watch list"):
                assert "zebra" not in str((await token(typed)).data), (line, typed)
        for line in (*LISTINGS, "help", "commands", "help echo"):
            await owner(line)
            assert not re.search("staff|payroll|The echo tool", (await token(line)).text), line


async def test_a_step_needs_the_room_of_its_caller_and_of_its_author(game):
    build_staff()
    await game.start(yaml=PRIVATE_WORLD)
    ada, bob, eve = [await game.join(name) for name in ("Ada", "Bob", "Eve")]
    for line in ("grant Bob builder", "grant Eve builder", "grant Eve world.code"):
        assert (await ada(line)).ok
    await eve("macro create stolen connect call payroll echo q:zebra")
    assert (await eve("macro publish stolen")).code == "denied"
    await bob("macro create lent connect call payroll echo q:$1")
    assert "only for those who may use" in (await bob("macro publish lent")).text
    assert (await bob("lent zebra")).ok and (await eve("lent zebra")).code == "denied"
    assert "The echo tool" not in (await eve("help lent")).text
    await eve("macro create lure find salary engine:corpus:staff")
    await eve("macro create pinned pin 1")
    await eve("macro create paged pin")
    for line in (
        "macro publish lure",
        "macro publish pinned",
        "macro publish paged",
        "build code bait -- await ctx.search('salary', engine='corpus:staff')",
        "build code snare -- await ctx.read('corpus://staff/pay')",
    ):
        assert (await eve(line)).ok
    assert (await bob("find salary engine:corpus:staff")).ok
    assert {(await bob(line)).code for line in ("lure", "bait", "snare", "pinned")} == {"denied"}
    for line in ("north", "archive staff.example/pay", "south"):
        assert (await bob(line)).ok
    assert (await bob("paged")).code == "denied" and (await bob("pin")).ok


async def test_a_resident_has_only_what_its_own_room_has_even_as_a_member_elsewhere(game):
    build_staff()
    await game.start(yaml=PRIVATE_WORLD, agent_tools="json", **model_settings(game.upstream))
    ada = await game.join("Ada")
    step = {"tool": "find", "arguments": {"query": "salary", "engine": "corpus:staff"}}
    script(game.upstream, {"step": step}, {"step": {"answer": "Done."}})
    await ada("say Clerk, look it up")
    await ada.hear("say")
    told = game.upstream.seen(MODEL)[-1].json()["messages"][-1]["content"]
    assert "kept to the rooms" in told and "zebra" not in told


@pytest.mark.parametrize("door", DOORS)
async def test_a_member_has_the_seven_library_verbs_in_the_room(game, upstream, door):
    build_staff()
    asked = [SOURCES[name] for name in ("markets", "odds", "fred")]
    for route, answer in (pair for _, routes in asked for pair in routes.items()):
        upstream.on(route, answer)
    async with scout_at(game, door, yaml=PRIVATE_WORLD, **every_key(upstream)) as (ada, scout):
        assert (await ada("invite Scout room:team")).ok and (await scout("north")).ok
        for line in ("find salary", "archive staff.example/pay", "wiki Pay", "echo zebra"):
            assert "zebra" in (await scout(line)).text, line
        listed = {one["name"] for one in (await scout("sources")).data["sources"]}
        assert listed == {"corpus:staff", "polymarket", "kalshi", "odds", "fred", "bls", "payroll"}
        for (line, _), field in zip(asked, ("markets", "sports", "observations"), strict=True):
            assert (await scout(line)).data[field], line


async def test_a_member_s_token_for_another_room_has_nothing_of_this_one(game):
    build_staff()
    await game.start(yaml=PRIVATE_WORLD)
    await game.join("Ada")
    bob = await game.join("Bob")
    for room, code in (("hall", "denied"), ("team", None)):
        token = (await bob(f"token new {room}bot room:{room}")).data["token"]
        async with Http(game.server.http_port, token) as bot:
            assert (await bot("find salary engine:corpus:staff")).code == code


async def test_no_schema_or_figure_tells_a_stranger_of_the_room(game):
    build_staff()
    await game.start(yaml=PRIVATE_WORLD)
    await game.join("Ada")
    bob, port, token = (
        await game.join("Bob", "team"),
        game.server.http_port,
        await agent_token(game),
    )
    for line in ("find salary", "echo zebra", "note zebra"):
        traced = (await bob(line))["trace_id"]
    async with Http(port, token) as http, mcp_client(port, token, "/mcp/rooms/hall") as hall:
        shown = [(await http.get(path)).text for path in ("/openapi.json", "/metrics", "/healthz")]
        shown += [str(await hall.list_tools())]
        for line in (
            "help echo",
            "echo",
            "search echo",
            "trace",
            f"trace {traced}",
            "spend",
            "map",
        ):
            shown.append(str((await http(line)).data))
    assert not re.search("staff|payroll|zebra|The echo tool", " ".join(shown))
