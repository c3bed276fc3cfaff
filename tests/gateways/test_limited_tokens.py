"""What a token's limits leave of its account's rights: on every door, and through every step."""

import pytest

from tests.support.clients import PASSWORD
from tests.support.doors import Http, call, mcp_client
from tests.support.every_door import TOKEN_DOORS, scout_at
from tests.support.model import MODEL, model_settings, script
from tests.support.process import toolrooms
from tests.support.services import HN, hn

WORLD = """
name: Workbench
start: hall
everywhere: [data]
rooms:
  hall:
    title: Hall
    tools: [{use: search, verbs: {search: find}}]
    exits: {in: desk}
  desk:
    title: Desk
    members: [Scout, Clerk]
    exits: {out: hall}
    agents: {Clerk: You run things.}
    tools: [{use: search, verbs: {search: find}}, {use: board}, {use: watch}]
    macros:
      jot: note by a macro
      retry: "try: note once; else: if error.code: note twice"
      wander: goto hall
      notes: board
    commands:
      run: {args: {line: str}, code: "(await ctx.run(args.line))['text']"}
      count: ctx.store.set("n", 1)
"""
LIMITS = {"room": {"room": "desk"}, "readonly": {"readonly": True}, "expires": {"expires": "1h"}}
# Each line, with the limits that refuse it. Scout is an admin, who may do all of them.
REFUSED_BY = {
    "look": "",
    "find tides engine:hn": "",
    "board": "",
    "notes": "",
    "retry": "readonly",
    "run board": "",
    "token list": "",
    "note typed": "readonly",
    "jot": "readonly",
    "run note by a script": "readonly",
    "count": "readonly",
    "say hello": "readonly",
    "token new spare": "readonly",
    "out": "room",
    "goto hall": "room",
    "home": "room",
    "wander": "room",
    "run goto hall": "room",
    "data sources": "room",
    "mail": "room",
    "trace": "room",
    "notebook": "room",
    "who": "room",
    "build export": "room",
    "run build export": "room",
    "shout hello": "room readonly",
    "tell Ada hello": "room readonly",
    "macro create who invite Ada": "room readonly expires",
    "build describe Mine.": "room readonly",
    "watch add tides engine:hn": "room readonly expires",
    "grant Ada admin": "room readonly expires",
    "run grant Ada admin": "room readonly expires",
    "invite Ada": "room readonly expires",
    "invitation new role:admin": "room readonly expires",
    "agent spawn Helper": "room readonly expires",
    f"password {PASSWORD} another-horse": "room readonly expires",
}


@pytest.mark.parametrize("door", TOKEN_DOORS)
@pytest.mark.parametrize("limit", [*LIMITS, "none"])
async def test_each_limit_directly_and_through_a_macro_and_a_script(game, door, limit):
    async with scout_at(game, door, "admin", LIMITS.get(limit), yaml=WORLD) as (_, scout):
        codes = {}
        for line in REFUSED_BY:
            assert (await scout("goto desk")).ok
            codes[line] = (await scout(line)).code
    assert codes == {line: "denied" if limit in by else None for line, by in REFUSED_BY.items()}


@pytest.mark.parametrize("door", TOKEN_DOORS)
async def test_a_token_stops_when_it_expires(game, door):
    async with scout_at(game, door, "player", LIMITS["expires"], yaml=WORLD) as (_, scout):
        game.clock.advance(minutes=59)
        assert (await scout("describe In time.")).ok
        game.clock.advance(minutes=1)
        if door == "mcp":
            with pytest.raises(Exception, match="error response"):  # The SDK's word for a 401.
                await scout("describe Too late.")
        else:
            assert (await scout("describe Too late.")).code == "denied"
        assert game.server.world.entity("Scout").description == "In time."


async def limited(game, owner, words):
    return Http(game.server.http_port, (await owner(f"token new {words}")).data["token"])


async def test_no_token_makes_sees_or_revokes_a_stronger_one(game):
    await game.start(yaml=WORLD)
    ada = await game.join("Ada")
    await ada("token new full")
    async with await limited(game, ada, "bot room:desk expires:1d") as bot:
        for words in ("room:hall", "expires:2d"):
            assert "stronger" in (await bot(f"token new {words}")).text
        assert (await bot("token new same")).ok
        assert (await bot("token new less readonly:true expires:1h")).ok
        assert (await bot("token revoke full")).code == "not_found"
        assert (await bot.post("/v1/runs", json={"asof": "2024-01-01"})).status_code == 403
    await game.restart()
    listed = (await (await game.join("Ada"))("token list")).data["tokens"]
    assert {one["label"]: (one["room"], one["readonly"], one["expires"]) for one in listed} == {
        "full": (None, False, None),
        "bot": ("desk", False, "2026-10-02T12:00:00Z"),
        "same": ("desk", False, "2026-10-02T12:00:00Z"),
        "less": ("desk", True, "2026-10-01T13:00:00Z"),
    }


async def test_an_open_stream_ends_when_its_token_expires(ada, game):
    async with await limited(game, ada, "expires:1m") as bot:
        game.clock.advance(seconds=59)
        async with bot.events() as events:
            assert [event async for event in events] == []


async def test_a_run_ends_with_the_token_that_opened_it(ada, game):
    async with await limited(game, ada, "expires:10m") as admin:
        token = (await admin.post("/v1/runs", json={"asof": "2024-01-01"})).json()["token"]
    async with Http(game.server.http_port, token) as visitor:
        assert (await visitor("look")).ok
        game.clock.advance(minutes=10)
        assert (await visitor("look")).status == 401


async def test_a_rooms_token_gets_nothing_of_what_its_owner_does_elsewhere(game, upstream):
    upstream.on(HN, hn(*[(f"Tides {n}", "2020-01-01") for n in range(4)]))
    await game.start(yaml=WORLD)
    ada, bob = await game.join("Ada"), await game.join("Bob")
    async with await limited(game, ada, "room:hall") as bot, bot.events() as events:
        await ada("grant Bob admin")
        for player in (ada, bob):
            await player("in")
        await ada("find tides engine:hn limit:1")
        for line in ("say secret", "tell Ada secret", "shout secret"):
            await bob(line)
        assert [(await bot(line)).code for line in ("more", "read 1")] == ["not_found"] * 2
        await bob("out")
        await bob("say hello")
        assert [(await anext(events)).text for _ in range(2)] == [
            "Bob arrives.",
            'Bob says, "hello"',
        ]


async def test_mcp_offers_a_limited_token_only_what_it_may_use(game):
    await game.start(yaml=WORLD)
    await game.join("Ada")
    flags = ("--room", "Desk", "--readonly", "--expires", "7d", "--data", game.settings.data)
    token, port = (
        (await toolrooms("account", "token", "Ada", *flags)).out.strip(),
        game.server.http_port,
    )
    async with mcp_client(port, token, "/mcp/rooms/desk") as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert {"find", "board"} <= names and not {"note", "pin", "unpin"} & names
        assert (await call(client, "note", {"text": "x"})).code == "denied"
    async with Http(port, token) as http:
        assert (await http.post("/mcp/rooms/hall", json={})).status_code == 403
    wrong = await toolrooms("account", "token", "Ada", "--room", "dsk", *flags[-2:])
    assert "Did you mean desk?" in wrong.err


async def test_a_resident_answers_a_token_within_its_limits(game):
    await game.start(yaml=WORLD, agent_tools="json", **model_settings(game.upstream))
    ada = await game.join("Ada", "desk")
    async with await limited(game, ada, "room:desk") as bot:
        for speaker, refused in ((bot, True), (ada, False)):
            step = {"tool": "wander", "arguments": {}}
            script(game.upstream, {"step": step}, {"step": {"answer": "Done."}})
            await speaker("say Clerk, go for a walk")
            while (await ada.hear("say")).data["name"] != "Clerk":
                pass
            told = game.upstream.seen(MODEL)[-1].json()["messages"][-1]["content"]
            assert ("works only in the room desk" in told) is refused


async def test_a_ticket_is_no_token_and_a_token_no_ticket(ada, game):
    ticket, token = (await game.socket("Ada")).ticket, (await ada("token new")).data["token"]
    async with Http(game.server.http_port, ticket) as http:
        assert (await http("look")).status == 401
    assert (await game.socket("Ada", "resume", token)).ticket is None


@pytest.mark.parametrize("limit", [*LIMITS, "none"])
async def test_lists_of_verbs_leave_out_what_a_limit_refuses(game, limit):
    lines = ("board", "note typed", "say hello", "home", "invite Ada", "token new spare")
    async with scout_at(game, "http", "admin", LIMITS.get(limit), yaml=WORLD) as (_, scout):
        await scout("goto desk")
        helped = {one["name"] for one in (await scout("help")).data["verbs"]}
        looked, listed = (await scout("look")).data["verbs"], (await scout("commands")).data
    for line in lines:
        assert any(map(line.startswith, helped)) == (limit not in REFUSED_BY[line]), line
    assert ("note" in looked) == ("note" in listed["here"]) == (limit != "readonly")


async def test_look_follows_the_role_and_the_token_of_whoever_asks(game):
    await game.start(yaml="start: a\nrooms: {a: {title: A, tools: [{use: board, role: builder}]}}")
    ada, bob = await game.join("Ada"), await game.join("Bob")
    assert (await bob("look")).data["verbs"] == []
    await ada("grant Bob builder")
    async with await limited(game, bob, "readonly:true") as reader:
        assert "note" not in (await reader("look")).data["verbs"]
        assert "note" in (await bob("look")).data["verbs"]
        assert (await reader("look")).data["verbs"] == ["board", "board export"]
