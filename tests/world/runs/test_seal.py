"""Whatever anyone does in the world, and however much time passes, a run reads the same."""

import json
from datetime import UTC, datetime

import pytest

from tests.support.doors import Http, mcp_client
from tests.support.library import cast
from tests.support.model import model_settings
from tests.support.services import HN, hn
from toolrooms.world.call import Call
from toolrooms.world.verb import Args, verb
from toolrooms.world.view import Said

APRIL = datetime(2025, 4, 1, tzinfo=UTC)
MARK = "zebrafish"
WORLD = """
start: hall
everywhere: [web, data]
connectors:
  desk:
    command: [python, -m, toolrooms.demo_server]
    tools: {spell: {timeless: true}}
  gauge: {http: "BASE/gauge", tools: {/level: {dated: {param: until, format: date}}}}
rooms:
  hall:
    title: Hall
    description: Bare boards.
    exits: {east: annex}
    items: {lamp: {description: Brass.}}
    on_enter: ctx.reply(ctx.store.get("last") or "Welcome.")
    on_say: ctx.store.set("last", args.message)
    commands:
      last: {code: 'ctx.reply(ctx.store.get("last") or "Nothing.")'}
      level: {request: {connector: gauge, path: /level}}
      gossip: {request: {connector: gauge, path: /gossip}}
    macros:
      polls: find barrage referendum; read 1
      letters: connect call desk spell text:$1
      company: who
      fallback: "try: look nothing; else: if error.code: who"
    tools:
      - {use: search, verbs: {search: find}, engines: ["corpus:gazette", hn]}
      - {use: mcp, connector: desk}
      - tests.world.runs.test_seal:kit
      - research
      - ground
      - ideas
      - board
  annex: {title: Annex, exits: {west: hall}}
"""
PLANTED = [
    f"say {MARK}",
    f"emote {MARK}",
    f"announce {MARK}",
    f"describe {MARK}",
    f"idea add {MARK}",
    f"note {MARK}",
    f"find {MARK} engine:hn",
    "get lamp",
    f"macro create {MARK}_macro say {MARK}",
    f"macro publish {MARK}_macro",
    f"build describe {MARK}",
    f"build item {MARK}_item {MARK}",
    f"build room {MARK}_room {MARK}",
    f"build link {MARK}_exit {MARK}_room room:hall",
    "goto hall",
    f"build code {MARK}_script ctx.reply('{MARK}')",
    f"agent spawn {MARK}_agent {MARK}",
    "build lock asof:2020-01-01 room:annex",
]
NEW_NAMES = [f"{MARK}_{kind}" for kind in ("macro", "script", "exit")]
TAILS = ["", "1", "lamp", "barrage", "barrage idea:1", "annex", "hall", MARK, f"{MARK}_room"]


def kit():
    def saying(name, **traits):
        @verb(name, **traits)
        async def say(call: Call, args: Args) -> Said:
            """Say the date."""
            return Said(text=str(call.bound if traits else call.world.clock.now()))

        return say

    return [saying("vouched", dated=True), saying("unvouched"), saying("forecast", timeless=True)]


@pytest.fixture
async def world(game, upstream):
    upstream.on("gauge/", lambda request: {"level": request.params.get("until")})
    upstream.on(HN, hn((MARK, "2026-01-01")))
    cast(upstream, planner={"queries": []})
    settings = model_settings(upstream) | {"fetch_allow": f"127.0.0.1:{upstream.port}"}
    await game.start(yaml=WORLD.replace("BASE", upstream.base), **settings)
    return game.server.world


def live_verbs(world):
    return world.layout.everywhere | world.layout.rooms["hall"].verbs


async def everything_seen(game, names):
    """By door and line. Each verb has a run of its own, so that each begins in the hall."""
    seen, port = {}, game.server.http_port
    async with Http(port) as http:
        for name in names:
            with await game.server.runs.open(APRIL) as run:
                http.headers["Authorization"] = f"Bearer {run.token}"
                for tail in TAILS:
                    reply = await http(line := f"{name} {tail}")
                    seen["http", line] = dict(reply, trace_id="", headers=[*reply.headers])
                    if reply.code == "denied":
                        break
    with await game.server.runs.open(APRIL) as run:
        for path in ("/mcp", run.mcp_path):
            async with mcp_client(port, run.token, path) as client:
                tools = (await client.list_tools()).tools
                seen[path, "list"] = [client.instructions, *(t.model_dump() for t in tools)]
                asks = [(name.replace(" ", "_"), {}) for name in names]
                if path == "/mcp":
                    asks = [*(("command", {"line": name}) for name in names), ("events", {})]
                for tool, arguments in asks:
                    result = await client.call_tool(tool, arguments)
                    seen[path, tool, str(arguments)] = [block.text for block in result.content]
    return seen


async def test_nothing_that_anyone_writes_nor_the_real_date_reaches_a_visitor(game, world):
    names = [*live_verbs(world), *NEW_NAMES]
    before = await everything_seen(game, names)

    ada = await game.join(MARK.title())
    with await game.server.runs.open(APRIL) as listening:
        async with mcp_client(game.server.http_port, listening.token) as client:
            await client.call_tool("look", {})
            await listening.dispatcher.run(listening.session, f"forecast 0.5 {MARK}")
            for line in PLANTED:
                assert (reply := await ada(line)).ok, (line, reply.text)
            for name, found in live_verbs(world).items():  # Also verbs newer than this test.
                if not found.read_only or found.anytime:
                    for tail in (f"{MARK}x", f"Visitor {MARK}", f"{MARK}y {MARK}"):
                        await ada(f"{name} {tail}")
            heard = await client.call_tool("events", {})
            assert [block.text for block in heard.content] == ["Nothing new."]
        game.clock.advance(days=40)
    assert set(NEW_NAMES[:2]) <= live_verbs(world).keys()

    after = await everything_seen(game, names)
    for key in before:
        assert after[key] == before[key], key
        text = json.dumps(after[key])
        assert "2026-1" not in text and str(datetime.now(UTC).date()) not in text, key
        assert MARK not in text or MARK in str(key).lower(), key
    assert after["http", "find barrage"]["data"]["results"]
    assert "date" not in after["http", "look "]["headers"]


async def test_what_the_operator_vouches_for_works_and_the_rest_is_absent(game, world):
    with await game.server.runs.open(APRIL) as run:

        async def visitor(line):
            return await run.dispatcher.run(run.session, line)

        answers = {
            "vouched": "2025-04-01 00:00",
            "room_forecast": "2025-04-01 00:00",
            "level": '"2025-04-01"',
            "spell ab": "Alfa",
            "letters ab": "Alfa",
            "polls": "as it stood",
            "look lamp": "Brass.",
            "forecast 0.25": "0.25",
        }
        for line, answer in answers.items():
            assert answer in (await visitor(line)).text, line
        shown = {
            *(await visitor("look")).result.verbs,
            *(entry.name for entry in (await visitor("help")).result.verbs),
        }
        assert {line.split()[0] for line in answers} <= shown
        for name in (
            "unvouched",
            "gossip",
            "company",
            "fallback",
            "last",
            "convert",
            "say",
            "idea list",
            "trace",
        ):
            assert name in live_verbs(world) and name not in shown
            assert (await visitor(name)).failure.code == "denied"
            assert not (await visitor(f"help {name}")).ok
        refused = await run.dispatcher.run(run.session, live_verbs(world)["who"])
        assert refused.failure.code == "denied"


async def test_a_visitor_is_not_noticed_and_leaves_nothing_in_the_store(game, upstream):
    upstream.on(HN, hn(("tides ebb", "2020-01-01")))
    await game.start(rate_limits=True)
    ada, store = await game.join("Ada", "library"), game.server.world.store
    heard = []
    game.server.world.entities["ada"].sessions[0].deliver = heard.append
    with await game.server.runs.open(APRIL) as run:
        async with Http(game.server.http_port, run.token) as visitor:
            for line in ("north", "find tides engine:hn", "find ebb engine:hn", "south", "back"):
                assert (await visitor(line)).ok
        assert "Visitor" not in (await ada("who")).text + (await ada("look")).text
        assert (await ada("tell Visitor hello")).code == "not_found"
    game.server.world.journal.flush()
    await store.write(lambda txn: None)
    kept = [store.items((table,)) for table in ("entity", "journal", "turn", "token", "spend")]
    assert not heard and "ada" in str(kept) and run.id not in str(kept)
