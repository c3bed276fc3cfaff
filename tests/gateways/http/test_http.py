import asyncio
import json
import ssl
import sys

import httpx2
import jsonschema
import pytest
import trustme

from tests.support.clients import PASSWORD, Wire
from tests.support.doors import Http, agent_token, revoke
from tests.support.process import execute
from tests.support.services import HN, hn
from tests.support.waiting import until
from toolrooms.gateways.http.api import MAX_STREAMS
from toolrooms.gateways.presence import MAX_OPEN_REQUESTS, MAX_UNREAD_EVENTS
from toolrooms.world.verb import Args, verb
from toolrooms.world.view import Said

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


@pytest.fixture
async def start(game):
    """Starts the game, and returns an admin on telnet and an agent on HTTP, in the Library."""
    clients = []

    async def start(**settings):
        await game.start(**settings)
        ada = await game.join("Ada", "library")
        clients.append(Http(game.server.http_port, await agent_token(game, room="library")))
        return ada, clients[-1]

    yield start
    for client in clients:
        await client.aclose()


def raw(http, first_line, rest="\r\n"):
    token = http.headers["authorization"]
    return f"{first_line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: {token}\r\n{rest}".encode()


async def test_a_token_is_shown_once_stored_hashed_and_kept_over_a_restart(ada, game):
    made = await ada("token new laptop")
    secret = made.data["token"]
    listed = await ada("token list")
    assert [(t["id"], t["label"]) for t in listed.data["tokens"]] == [(made.data["id"], "laptop")]
    assert secret in made.text and secret not in str(listed)
    bob = await game.join("Bob")
    assert (await bob(f"token revoke {made.data['id']}")).code == "not_found"
    await game.restart()
    async with Http(game.server.http_port, secret) as http:
        assert (await http("look")).data["room"] == "library"
        assert (await http(f"token revoke {secret}")).ok
        assert (await http("look")).status == 401
    await game.stop()
    assert secret[3:].encode() not in (game.settings.data / "data.mdb").read_bytes()


async def test_tokens_are_limited_in_number_and_label(ada):
    assert (await ada(f"token new {'x' * 61}")).code == "usage"
    codes = [(await ada("token new")).code for _ in range(33)]
    assert codes == [None] * 32 + ["too_large"]


def relay():
    @verb("relay")
    async def relay(call, args: Args) -> Said:
        """Make a token as the visitor."""
        return Said(text=(await call.dispatcher.run(call.session, "token new", parent=call)).text)

    return [relay]


async def test_a_room_cannot_make_a_token_for_its_visitor(game):
    kit = "tests.gateways.http.test_http:relay"
    await game.start(yaml=f"start: a\nrooms: {{a: {{title: A, tools: ['{kit}']}}}}")
    ada = await game.join("Ada")
    assert "Type it yourself" in (await ada("relay")).text
    assert (await ada("token list")).data["tokens"] == []


async def test_each_failure_has_a_fitting_status_and_matches_the_openapi(start, upstream):
    _, http = await start()
    upstream.on(HN, "down", 500)
    described = (await http.get("/openapi.json")).json()
    expected = {
        "look": 200,
        "frobnicate": 400,
        "grant ada player": 403,
        "look unicorn": 404,
        "say " + "x" * 9000: 413,
        "find tides engine:hn": 502,
    }
    for line, status in expected.items():
        reply = await http(line)
        assert reply.status == status
        assert str(status) in described["paths"]["/v1/command"]["post"]["responses"]
        jsonschema.validate(reply, described["components"]["schemas"]["Reply"])


async def test_the_rate_limit_is_shared_with_other_doors_and_sets_retry_after(game):
    await game.start(rate_limits=True)
    ada = await game.join("Ada", "library")
    async with Http(game.server.http_port, (await ada("token new")).data["token"]) as http:
        assert (await ada("find tides engine:hn")).ok
        assert (await http("find tides engine:hn")).cached
        reply = await http("find ebb engine:hn")
    assert (reply.status, reply.headers["retry-after"]) == (429, "3")


async def test_typed_arguments_stay_text_and_a_trace_is_continued(start, upstream):
    _, http = await start()
    upstream.on(HN, hn(("tides", "2020-01-01")))
    arguments = {"query": "tides before:2001-01-01", "engine": "hn"}
    reply = await http("find", arguments, traceparent=f"00-{TRACE}-00f067aa0ba902b7-01")
    assert (reply.data["query"], reply.data["before"]) == (arguments["query"], None)
    assert reply.trace_id == TRACE
    assert (await http("look", traceparent="nonsense")).ok


async def test_wrong_tokens_get_401_then_429_and_never_lock_out_a_right_one(start, game):
    _, http = await start(rate_limits=True)
    async with Http(game.server.http_port) as stranger:
        assert (await stranger.get("/healthz")).status_code == 200
        for path in ("/v1/events", "/mcp", "/mcp/rooms/library"):
            response = await stranger.get(path)
            assert (response.status_code, response.json()["error"]["code"]) == (401, "denied")
            assert response.headers["www-authenticate"].startswith("Bearer")
        statuses = [(await stranger("look", Authorization="Bearer no")).status for _ in range(31)]
    assert statuses == [401] * 30 + [429] and (await http("look")).ok


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"look", 400, "Invalid JSON"),
        (b'{"command": "look"}', 400, "command"),
        (b'{"line": 7}', 400, "line"),
        (b'{"line": "\xff"}', 400, "Invalid JSON"),
        (b"[" * 50_000, 400, "Invalid JSON"),
        (b" " * 300_000, 413, "262,144 bytes"),
        (b'\xef\xbb\xbf{"line": "look"}', 200, "Library"),
    ],
    ids=range(7),
)
async def test_a_bad_body_is_named(start, body, status, cause):
    _, http = await start()
    response = await http.post("/v1/command", content=body)
    assert response.status_code == status and cause in response.json()["text"]


async def test_host_and_origin_are_checked_on_every_route(start, game):
    _, http = await start(http_hosts="mud.example")
    port = game.server.http_port
    for headers in (
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ):
        for path in ("/v1/command", "/mcp", "/healthz"):
            assert (await http.post(path, headers=headers)).status_code == 403
    for headers in (
        {"Origin": f"http://127.0.0.1:{port}"},
        {"Host": f"localhost:{port}"},
        {"Host": "[::1]"},
        {"Host": "mud.example", "Origin": "https://mud.example"},
    ):
        assert (await http("look", **headers)).ok


async def test_a_stream_carries_what_was_unread_and_ends_with_its_own_token(start, game):
    ada, http = await start()
    await ada("tell scout before you came")
    other = (await http("token new other")).data["token"]
    await ada("say first")
    async with Http(game.server.http_port, other) as second, second.events() as doomed:
        heard = {(await anext(doomed)).data["message"] for _ in range(2)}
        assert heard == {"first", "before you came"}
        async with http.events() as kept:
            await http("token revoke other")
            await ada("say Å\u2028second")
            assert [event async for event in doomed] == []
            assert (await anext(kept)).text == 'Ada says, "Å second"'
            await http("quit")
            assert [event async for event in kept] == []


async def test_a_ban_ends_streams_and_refuses_token_and_password(start, game):
    ada, http = await start()
    world = game.server.world
    await world.accounts.set_password(world.entity("Scout"), PASSWORD)
    async with http.events() as events:
        assert (await ada("ban scout")).ok
        assert [event.type async for event in events] == ["ban"]
    assert (await http("look")).status == 401
    wire = await game.wire()
    wire.send(f"connect scout {PASSWORD}")
    await wire.until("Scout is banned")
    await ada("unban scout")
    assert (await http("look")).ok and "Scout" in (await ada("look")).data["present"]


async def test_a_requester_is_present_until_idle_but_a_stream_keeps_it(start):
    ada, http = await start(idle_seconds=0.05)
    await http("look")
    assert (await ada.hear("arrive")).data == (await ada.hear("leave")).data == {"name": "Scout"}
    async with http.events():
        await http("look")
        await asyncio.sleep(0.15)
        assert (await ada("look")).data["present"] == ["Librarian", "Scout"]
    await ada.hear("leave")


async def test_an_unread_tell_outlasts_a_flood_and_a_restart(start, game):
    ada, http = await start()
    await http("look")
    await ada("tell scout one")
    for n in range(MAX_UNREAD_EVENTS + 3):
        await ada(f"say {n}")
    async with http.events() as events:
        first = [await anext(events) for _ in range(MAX_UNREAD_EVENTS + 2)]
    assert (first[0].type, first[0].data, first[-1].data["message"]) == (
        "missed",
        {"count": 3},
        "one",
    )
    await until(lambda: game.server.world.entity("Scout").sessions[0].deaf)
    await ada("tell scout two")
    await game.restart()
    async with Http(game.server.http_port, **http.headers) as again, again.events() as events:
        assert (await anext(events)).data["message"] == "two"


async def test_streams_are_limited_and_end_when_the_server_stops(start, game):
    _, http = await start()
    wires = [await Wire.open(game.server.http_port) for _ in range(MAX_STREAMS)]
    for wire in wires:
        wire.send(raw(http, "GET /v1/events"))
        await wire.until(": open")
    assert (await http.get("/v1/events")).status_code == 429
    await game.stop()
    assert (await wires[0].rest()).endswith(b"0\r\n\r\n")


async def test_a_stream_that_is_not_read_is_cut_off(start, game):
    ada, http = await start(unread_bytes=4096, request_seconds=0.3, idle_seconds=0.01)
    wire = await Wire.open(game.server.http_port)
    wire.send(raw(http, "GET /v1/events"))
    await wire.until(": open")
    wire.writer.transport.pause_reading()
    while not any(event.type == "leave" for event in ada.events):
        await ada(f"say {'é' * 300}")
    assert (await ada("look")).data["present"] == ["Librarian"]
    wire.close()


async def test_a_client_that_stalls_is_cut_off_but_a_slow_command_is_not(start, game, upstream):
    async def slowly(request):
        await asyncio.sleep(1)
        return hn()

    _, http = await start(request_seconds=0.3)
    upstream.on(HN, slowly)
    slow = asyncio.create_task(http("find tides engine:hn"))
    unfinished = raw(http, "POST /v1/command", "Content-Length: 9\r\n\r\n{")
    wires = [await Wire.open(game.server.http_port) for _ in range(3)]
    for wire, sent in zip(wires, (b"", b"GET /hea", unfinished), strict=True):
        wire.send(sent)
    assert [await wire.rest() for wire in wires] == [b""] * 3 and (await slow).ok


async def test_connections_from_one_address_are_limited(start, game):
    _, http = await start(rate_limits=True, connections_per_address=1)
    assert (await http("look")).ok
    async with Http(game.server.http_port) as second:
        response = await second.get("/healthz")
    assert response.status_code == 429 and "the limit is 1" in response.json()["text"]


async def test_waiting_commands_are_limited_and_die_with_their_token(start, game, upstream):
    _, http = await start(rate_limits=True, connections_per_address=100, upstream_seconds=60)
    release = asyncio.Event()

    async def held(request):
        await release.wait()
        return hn()

    upstream.on(HN, held)
    slow = asyncio.create_task(http("find tides engine:hn"))
    await upstream.asked(HN)
    waiting = [asyncio.create_task(http("say late")) for _ in range(MAX_OPEN_REQUESTS)]
    assert (await next(asyncio.as_completed(waiting))).status == 429
    await revoke(game, "Scout", http.headers["authorization"][7:])
    release.set()
    assert (await slow).ok and not any(reply.ok for reply in await asyncio.gather(*waiting))


async def test_https(game, tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(context)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path("tls.pem")
    await game.start(tls_cert=tmp_path / "tls.pem")
    async with httpx2.AsyncClient(verify=context, trust_env=False) as client:
        assert (await client.get(f"https://127.0.0.1:{game.server.http_port}/healthz")).is_success


async def test_the_mcp_sdk_loads_only_when_a_client_is_let_in():
    program = """
import asyncio, sys
from toolrooms.engine.settings import load_settings
from toolrooms.server import Server

async def main():
    async with Server(load_settings(telnet_port=0, http_port=0)) as server:
        await server.listen()
        print("mcp" in sys.modules)
        reader, writer = await asyncio.open_connection("127.0.0.1", server.http_port)
        writer.write(b"GET /mcp HTTP/1.1\\r\\nHost: localhost\\r\\n\\r\\n")
        print((await reader.readline()).split()[1].decode(), "mcp" in sys.modules)

asyncio.run(main())
"""
    done = await execute(sys.executable, "-c", program)
    printed = [line for line in done.out.splitlines() if line.endswith(("True", "False"))]
    assert printed == ["False", "401 False"], done.err


async def test_a_reply_given_again_has_its_own_trace_and_the_usual_spacing(start):
    _, http = await start()
    said = (await http.post("/v1/command", json={"line": 'say "潮汐",\n🌊'})).text
    assert said == json.dumps(json.loads(said)) and "潮汐" in json.loads(said)["text"]
    bodies = [(await http.post("/v1/command", json={"line": "look"})).text for _ in range(3)]
    replies = [json.loads(body) for body in bodies]
    assert bodies == [json.dumps(reply) for reply in replies]
    assert len({reply.pop("trace_id") for reply in replies}) == 3
    assert replies[1] == replies[2] and replies[2]["data"]["room"] == "library"
