import asyncio
import json
from contextlib import suppress
from functools import partial
from pathlib import Path

import jsonschema
import pytest
from mcp.shared.exceptions import MCPError

from tests.support.doors import REVISIONS, Http, agent_token, call, mcp_client, revoke
from tests.support.process import execute, need
from tests.support.services import FUTURE, HN, hn, sealed
from tests.support.upstream import hang
from tests.support.waiting import until
from toolrooms.gateways.mcp.streamable import MAX_SESSIONS_EACH
from toolrooms.world.verb import Args, verb
from toolrooms.world.view import Line, Result

TRACE, OTHER_TRACE = "4bf92f3577b34da6a3ce929d0e0e4736", "0af7651916cd43dd8448eb211c80319c"
PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
TIDES = {"query": "tides", "engine": "hn"}
RPC = {"Accept": "application/json, text/event-stream"}
WORLD = """
start: hall
rooms:
  hall: {title: Hall, exits: {in: vault, up: studio}}
  vault: {title: Vault, role: admin, tools: [search]}
  studio: {title: Studio, tools: [data, "tests.gateways.mcp.test_mcp:camera"]}
"""


class Picture(Result):
    image: str = PIXEL
    mime_type: str = "image/png"

    def lines(self):
        return [Line("A picture.")]


def camera():
    @verb("snap", changes=True)
    async def snap(call, args: Args) -> Picture:
        """Take a picture."""
        return Picture()

    return [snap]


@pytest.fixture(autouse=True)
def stories(upstream):
    upstream.on(HN, hn((f"tides {FUTURE}", "2025-01-01"), ("tides Å", "2020-01-01")))


@pytest.fixture(params=REVISIONS)
def revision(request):
    return request.param


@pytest.fixture
async def connect(ada, game, revision):
    return partial(mcp_client, game.server.http_port, await agent_token(game), revision=revision)


async def tool_names(player):
    return [name.replace(" ", "_") for name in (await player("look")).data["verbs"]]


async def test_a_room_lists_exactly_its_verbs_and_a_call_walks_there(connect, ada):
    async with connect("/mcp/rooms/library") as library:
        tools = {tool.name: tool for tool in (await library.list_tools()).tools}
        assert list(tools) == await tool_names(ada)
        find = tools["find"]
        assert {"query", "before", "engine", "limit"} <= find.input_schema["properties"].keys()
        assert find.description.startswith("Search") and find.annotations.read_only_hint
        reply = await call(library, "find", TIDES | {"before": "2021-01-01"})
        assert [hit["title"] for hit in reply.data["results"]] == ["tides Å"] and sealed(reply)
        assert "Next:" not in reply.text
        assert (await ada("look")).data["present"] == ["Librarian", "Scout"]
        assert (await call(library, "sources")).ok
        assert (await call(library, "pin", {"number": 1})).ok
        assert (await call(library, "unpin", {"entry": 1})).data["removed"]
        assert (await call(library, "watch_list")).data["watches"] == []

        failed = await call(library, "find", {"before": "2021-01-01"})
        assert failed.code == "usage"
        jsonschema.validate(failed, find.output_schema)
        with pytest.raises(jsonschema.ValidationError, match="results"):
            jsonschema.validate(reply | {"data": reply.data | {"results": 7}}, find.output_schema)
        assert (await call(library, "token_new")).code == "unknown_command"


async def test_every_shipped_room_s_schemas_are_valid(game):
    for world in ("default", "showcase"):
        token = await agent_token(await game.start(world), world)
        for room in game.server.world.layout.rooms.values():
            async with mcp_client(game.server.http_port, token, f"/mcp/rooms/{room.id}") as client:
                tools = (await client.list_tools()).tools
            assert len(tools) == len(room.verbs)
            for tool in tools:
                jsonschema.Draft202012Validator.check_schema(tool.input_schema)
                jsonschema.Draft202012Validator.check_schema(tool.output_schema)


async def test_typed_arguments_stay_text(connect, upstream):
    query = "tides before:2001-01-01 engine:arxiv"
    async with connect("/mcp/rooms/library") as library, connect() as world:
        arguments = TIDES | {"query": query}
        direct = await call(library, "find", arguments)
        used = await call(world, "use", {"verb": "find", "arguments": arguments})
    for reply in (direct, used):
        assert (reply.data["query"], reply.data["before"]) == (query, None)
    assert used.cached and len(upstream.seen(HN)) == 1


async def test_calls_to_two_rooms_at_once_each_run_in_their_own(connect):
    async with connect("/mcp/rooms/library") as now, connect("/mcp/rooms/capsule") as then:
        replies = await asyncio.gather(*(call(c, "find", TIDES) for c in (now, then) * 8))
    assert [sealed(reply) for reply in replies] == [False, True] * 8


async def test_a_closed_room_refuses_and_an_absent_one_is_named(game, upstream, revision):
    token = await agent_token(await game.start(yaml=WORLD))
    connect = partial(mcp_client, game.server.http_port, token, revision=revision)
    async with connect("/mcp/rooms/vault") as vault:
        assert (await call(vault, "search", TIDES)).code == "denied"
    assert not upstream.requests and game.server.world.entity("Scout").room == "hall"
    with pytest.RaisesGroup(
        pytest.RaisesExc(MCPError, match="Did you mean vault"), flatten_subgroups=True
    ):
        async with connect("/mcp/rooms/valt"):
            pass


async def test_a_picture_is_image_content_and_a_family_s_verbs_have_no_blanks(game, revision):
    token = await agent_token(await game.start(yaml=WORLD))
    async with mcp_client(game.server.http_port, token, "/mcp/rooms/studio", revision) as studio:
        tools = {tool.name: tool for tool in (await studio.list_tools()).tools}
        assert not tools["snap"].annotations.read_only_hint
        assert (await call(studio, "data_sources")).ok
        _, picture = (await studio.call_tool("snap")).content
    assert (picture.type, picture.mime_type, picture.data) == ("image", "image/png", PIXEL)


async def test_a_roaming_look_describes_only_the_first_of_very_many_verbs(game):
    commands = {f"thing_{n}": {"args": {"size": "int"}, "code": "args.size"} for n in range(645)}
    world = {"start": "hub", "rooms": {"hub": {"title": "Hub", "commands": commands}}}
    await game.start(yaml=json.dumps(world))
    async with mcp_client(game.server.http_port, await agent_token(game)) as client:
        result = await client.call_tool("look")
        data = result.structured_content["data"]
        assert (len(data["tools"]), len(data["verbs"])) == (64, 645)
        assert "581 more" in result.content[1].text and len(result.content[1].text) < 30_000
        assert "size" in (await call(client, "command", {"line": "help thing_600"})).text
        used = await call(client, "use", {"verb": "thing_600", "arguments": {"size": 7}})
        assert used.text == "7"


async def test_the_roaming_list_is_small_and_stays_as_it_is(connect):
    async with connect() as world:
        before = await world.list_tools()
        assert [t.name for t in before.tools] == ["look", "go", "say", "use", "command", "events"]
        assert len(before.model_dump_json(by_alias=True, exclude_none=True)) < 4000
        result = await world.call_tool("go", {"exit": "north"})
        find = result.structured_content["data"]["tools"][0]
        assert find["name"] == "find" and find["schema"]["required"] == ["query"]
        assert '"required":["query"]' in result.content[1].text
        assert (await call(world, "look")).data["tools"][0] == find
        assert (await call(world, "go", {"exit": "commons"})).data["room"] == "commons"
        assert (await call(world, "go", {"exit": "sideways"})).code == "not_found"
        assert (await call(world, "go", {"way": "west"})).code == "usage"
        assert (await call(world, "use", {"verb": "find", "arguments": TIDES})).code == "not_here"
        assert (await call(world, "command", {"line": "get lamp"})).ok
        assert (await world.session.list_tools()).tools == before.tools


async def test_chat_reaches_events_and_never_a_result(connect, ada, upstream):
    async def talkative(request):
        await ada("say psst")
        return hn(("tides", "2020-01-01"))

    upstream.on(HN, talkative)
    async with connect("/mcp/rooms/library") as library, connect() as world:
        assert "psst" not in str(await library.call_tool("find", TIDES))
        assert (await call(world, "events")).text == 'Ada says, "psst"'
        assert (await call(world, "events")).data == {"events": []}
        waiting = asyncio.create_task(call(world, "events", {"wait": 50}))
        await call(world, "say", {"message": "who is there?"})
        assert (await ada.hear("say")).data["message"] == "who is there?"
        await ada("tell scout me")
        assert [event["type"] for event in (await waiting).data["events"]] == ["tell"]


async def test_a_long_call_reports_progress_and_can_be_cancelled(connect, game, upstream):
    upstream.on(HN, hang)
    reports = []

    async def report(progress, total, message):
        reports.append(message)

    async with connect("/mcp/rooms/library") as library, connect() as world:
        slow = asyncio.create_task(library.call_tool("find", TIDES, progress_callback=report))
        await until(lambda: reports)
        slow.cancel()
        with suppress(asyncio.CancelledError):
            await slow
        traces = (await call(world, "command", {"line": "trace last"})).data["traces"]
        assert traces[0]["outcome"] == "cancelled" and (await call(library, "sources")).ok


async def test_a_quiet_call_keeps_reporting(connect, monkeypatch):
    monkeypatch.setattr("toolrooms.gateways.mcp.service.HEARTBEAT_SECONDS", 0.01)
    steps = []

    async def report(progress, total, message):
        steps.append(progress)

    async with connect() as world:
        waiting = asyncio.create_task(call(world, "events", {"wait": 50}, progress_callback=report))
        await until(lambda: len(steps) > 2)
        await call(world, "command", {"line": "quit"})
        assert (await waiting).ok and steps[:3] == [1, 2, 3]


async def test_revoking_the_token_ends_its_calls(connect, game, upstream):
    upstream.on(HN, hang)
    world = game.server.world
    scout = world.entity("Scout")
    async with connect() as client:
        await call(client, "go", {"exit": "library"})
        calls = asyncio.gather(
            call(client, "use", {"verb": "find", "arguments": TIDES}),
            call(client, "events", {"wait": 50}),
        )
        await until(lambda: scout.sessions[0].requests == 2)
        await revoke(game, "Scout")
        assert [reply.code for reply in await calls] == ["denied"] * 2


async def test_a_trace_is_continued_from_meta_or_the_header(connect):
    async with connect(traceparent=f"00-{TRACE}-00f067aa0ba902b7-01") as world:
        assert (await call(world, "look")).trace_id == TRACE
        meta = {"traceparent": f"00-{OTHER_TRACE}-00f067aa0ba902b7-01"}
        assert (await call(world, "look", meta=meta)).trace_id == OTHER_TRACE


async def test_sessions_are_limited_and_belong_to_their_entity(ada, game):
    client = {"name": "t", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}

    async def send(http, method, params, **headers):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        return await http.post("/mcp", json=body, headers=RPC | headers)

    async def ping(http, session):
        return (await send(http, "ping", {}, **{"mcp-session-id": session})).status_code

    port = game.server.http_port
    async with (
        Http(port, await agent_token(game)) as http,
        Http(port, await agent_token(game, "Other")) as other,
    ):
        opened = [await send(http, "initialize", hello) for _ in range(MAX_SESSIONS_EACH + 1)]
        oldest, kept, *_ = (response.headers["mcp-session-id"] for response in opened)
        assert [await ping(http, oldest), await ping(http, kept)] == [404, 200]
        assert await ping(other, kept) == 404
        assert (await send(http, "ping", {"pad": "x" * 300_000})).status_code == 413


async def test_the_typescript_sdk(ada, game):
    folder, node = Path(__file__).parent / "typescript", need("node")
    if not (folder / "node_modules").exists():
        pytest.skip(f"run `npm ci` in {folder}")
    base = f"http://127.0.0.1:{game.server.http_port}"
    done = await execute(node, folder / "client.mjs", base, await agent_token(game))
    assert done.status == 0, done.err
    seen = json.loads(done.out)
    assert seen["tools"] == await tool_names(ada) and seen["errors"] == []
    assert "tides Å" in seen["found"]["content"][0]["text"] and seen["failed"]["isError"]
    assert seen["look"]["structuredContent"]["data"]["room"] == "library"
