"""MCP beyond plain calls, against the SDK's own server."""

import asyncio
import contextvars
import json

import pytest

from tests.connectors.servers import rich_server
from tests.support.mcp_servers import on_loopback, over_http
from tests.support.upstream import Answer
from toolrooms.connectors.mcp.packing import packed, packed_event, unpacked
from toolrooms.connectors.mcp.pending import Pending, PendingCalls
from toolrooms.gateways.mcp.results import tool_result


def world(connector, mount=""):
    return f"""
start: hall
connectors:
  rich: {{{connector}}}
rooms:
  hall: &hall
    {{title: Hall, exits: {{down: vault}}, tools: [{{use: mcp, connector: rich, {mount}}}]}}
  vault: {{<<: *hall, title: Vault, asof: 2020-01-01}}
"""


@pytest.fixture
async def rich(game):
    """Starts a world around the server. It has both transports, at /mcp and /sse."""
    server = rich_server.make(asyncio.Event())
    app = server.streamable_http_app()
    app.routes.extend(server.sse_app().routes)

    async def start(path="mcp", connector="", mount=""):
        await game.start(yaml=world(f"url: '{base}/{path}', {connector}", mount))
        return await game.join("Ada")

    async with on_loopback(lambda _: app) as base:
        yield start
        await game.stop()


def session_of(game, name):
    return game.server.world.entity(name).sessions[0]


@pytest.mark.parametrize("way", [("mcp",), ("sse",), ("sse", "transport: sse")])
async def test_resources_prompts_links_and_pictures(game, rich, way):
    ada, bob = await rich(*way), await game.join("Bob")
    listed = await ada("connect resources rich")
    assert " 1. tides  memo://tides" in listed.text
    assert listed.data["templates"][0]["uri"] == "memo://port/{name}"
    assert (await ada("read 1")).data["total_chars"] == 6000
    assert (await ada("more")).data["offset"] == 4000
    assert (await ada("connect read rich memo://port/Oslo")).data["text"] == "The port of Oslo."
    assert (await ada("connect read rich memo://none")).code == "not_found"
    assert "review <subject> [tone:...]" in (await ada("connect prompts rich")).text
    filled = await ada("connect prompts rich review the tide table tone:dry")
    assert filled.text == "Review the tide table in a dry way."
    await ada("grant Bob builder")
    assert (await bob("connect resources rich")).ok and (await ada("grant Bob player")).ok
    assert {(await bob(line)).code for line in ("connect resources rich", "read 1")} == {"denied"}
    assert "2. [resource link: Bari" in (await bob("find")).text
    assert (await bob("read 2")).data["text"] == "The port of Bari."
    await bob("down")
    assert (await bob("read 2")).code == "time_locked"
    photos = await game.server.dispatcher.run(session_of(game, "Ada"), "photos")
    assert [block.data for block in tool_result(photos).content[1:]] == ["YQ==", "Yg=="]


async def test_nested_fixed_and_dated_arguments(rich):
    promise = "dated: as_of, read_only: [patch], tools: {photos: {timeless: true}}"
    ada = await rich(connector=promise, mount="fixed: {repo: /srv, limit: 7}, cache: 60")
    assert "edits[].old (string, required) The text" in (await ada("connect tools rich patch")).text
    for verb in ("connect tools", "connect call"):
        assert (await ada(f"{verb} rich zzz")).text.endswith("zzz. Type connect tools rich.")
    page = (await ada("help patch")).text
    assert page.startswith("patch <edits> [asof:...]\n")
    assert "edits[].line: (integer or null)" in page
    edits = 'edits:[{"old": "a b"}, {"old": "c"}]'
    assert (await ada(f"patch {edits}")).text == "2 in /srv, 7 as of None"
    assert (await ada(f"patch {edits} asof:2021")).text.endswith("2021-01-01T00:00:00Z")
    assert (await ada('patch {"edits": [], "repo": "/etc"}')).code == "usage"
    await ada("down")
    for line in (
        f"patch {edits} asof:2021",
        f"connect call rich patch {edits} repo:x as_of:2030-01-01",
    ):
        assert "as of 2020-01-01T00:00:00Z" in (await ada(line)).text
    assert (await ada("photos")).ok
    for line in ("find", "connect read rich memo://tides"):
        assert (await ada(line)).code == "time_locked"


async def test_a_misspelt_fixed_argument_closes_the_mount(rich):
    ada = await rich(mount="fixed: {repo_path: /srv}")
    assert (await ada("patch edits:[] repo:/etc")).code == "unconfigured"


async def test_progress_is_relayed_and_extends_the_timeout(game, rich):
    await rich(connector="timeout: 2")
    heard = []
    run = game.server.dispatcher.run
    reply = await run(session_of(game, "Ada"), "brew 12 0.2", on_progress=heard.append)
    assert (reply.text, "rich: steeping (12 of 12)" in heard) == ("brewed", True)


@pytest.mark.parametrize("path", ["mcp", "sse"])
async def test_a_timeout_cancels_that_call_alone(game, rich, path):
    ada, bob = await rich(path, "timeout: 2"), await game.join("Bob")
    bob.wire.send("brew 1 0.1 held:true")  # It ends only once the server has cancelled `stall`.
    assert (await ada("stall")).troubles == {"rich": "timeout"}
    assert (await bob.reply()).text == "brewed"
    assert (await ada("photos")).ok


@pytest.mark.parametrize("path", ["mcp", "sse"])
async def test_a_question_goes_to_the_person_who_called_and_to_no_program(game, rich, path):
    ada, cy = await rich(path), await game.wire("Cy")
    declined = await ada("order")
    assert declined.data["text"] == "no tea"
    assert 'rich asked "Which tea?", which was declined' in declined.text
    ada.wire.send("brew 5 0.1")
    for typed, shown in [
        ("order", "Which tea?"),
        ("mint", "must be one of"),
        ("green", "Cups"),
        ("3", "3 green"),
        ("order", "Which tea?"),
        (".abort", "no tea"),
    ]:
        cy.send(typed)
        await cy.until(shown)
    assert (await ada.reply()).text == "brewed"


async def test_tools_that_cannot_be_called_are_not_mounted(game, upstream):
    def with_a_task(request):
        answer = over_http(request)
        task = '"name": "count", "execution": {"taskSupport": "required"}'
        answer.body = answer.body.replace('"name": "count"', task).replace("06-18", "11-25")
        return answer

    upstream.on("mcp", with_a_task)
    await game.start(yaml=world(f"url: '{upstream.base}/mcp'"))
    ada = await game.join("Ada")
    assert {"echo", "count"} & set((await ada("look")).data["verbs"]) == {"echo"}
    assert "only as an MCP task" in (await ada("connect tools rich count")).text


@pytest.mark.parametrize("sse", [False, True])
async def test_a_large_answer_is_whole_or_says_what_is_left_out(game, upstream, sse):
    def large(request):
        message = request.json() if request.method == "POST" else {}
        if message.get("method") != "tools/call":
            return over_http(request, sse)
        rows = [{"n": "key-0123456789"}] * message["params"]["arguments"]["rows"]
        result = {"content": [{"type": "text", "text": "é"}], "structuredContent": {"rows": rows}}
        body = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})
        kind = "text/event-stream" if sse else "application/json"
        return Answer(f"data: {body}\r\n\r\n" if sse else body, 200, {"Content-Type": kind})

    upstream.on("mcp", large)
    await game.start(yaml=world(f"url: '{upstream.base}/mcp', headers: {{key: key-0123456789}}"))
    ada = await game.join("Ada")
    whole = await ada('flood {"rows": 2000}')
    assert (whole.text, whole.data["structured"]["rows"]) == ("é", [{"n": "[key]"}] * 2000)
    cut = await ada('flood {"rows": 100000}')
    assert (cut.data["structured"], "data.structured is left out" in cut.text) == (None, True)


def test_the_sdk_is_handed_none_of_a_large_answers_values():
    result = {"content": [{"type": "text", "text": "a"}] * 5000, "isError": True}
    message = json.dumps({"jsonrpc": "2.0", "id": 3, "result": result}).encode()
    handed = json.loads(packed(message))
    assert (handed["id"], handed["result"]["content"]) == (3, [])
    assert unpacked(handed["result"], len(message)) == result
    assert packed_event(b"id: 1\ndata: %s\n\n" % message) == b"id: 1\ndata: %s\n\n" % packed(
        message
    )


async def test_a_reload_says_whether_new_connectors_are_ready(game, upstream):
    upstream.on("mcp", over_http)
    await game.start(yaml="start: hall\nrooms: {hall: {title: Hall}}")
    ada = await game.join("Ada")
    for path, said in [
        (
            "none",
            "rich is not ready: it refused the request (HTTP 404); "
            "there is no MCP server at that path.",
        ),
        ("mcp", "rich is ready. Tools: 11."),
        ("mcp", "Reloaded. Rooms: 2."),
    ]:
        (game.folder / "world.yaml").write_text(world(f"url: '{upstream.base}/{path}'"))
        assert (await ada("build reload")).text.splitlines()[-1] == said
    assert (await ada("echo hi")).ok


async def test_a_connector_that_is_slow_to_start_is_reported_when_it_is_ready(game, upstream):
    may_answer = asyncio.Event()

    async def slow(request):
        await may_answer.wait()
        return over_http(request)

    upstream.on("mcp", slow)
    await game.start(yaml="start: hall\nrooms: {hall: {title: Hall}}", connector_start_seconds=0.1)
    ada = await game.join("Ada")
    (game.folder / "world.yaml").write_text(world(f"url: '{upstream.base}/mcp', timeout: 60"))
    assert "rich is still starting" in (await ada("build reload")).text
    may_answer.set()
    assert (await ada.hear("connector")).text == "rich is ready. Tools: 11."
    assert (await ada("echo hi")).ok


async def test_two_people_asked_at_once_never_get_each_others_question():
    calls, asked = PendingCalls(), []

    class Person:
        attended = True

        def __init__(self, name):
            self.name = name

        async def ask(self, prompt):
            asked.append((self.name, prompt.split()[4]))
            return "yes"

    async def call(name):
        async with calls.holding(Pending("rich", 30, Person(name))):
            await asyncio.sleep(0)
            # As over stdio, the question arrives with nothing to say whose it is.
            question = calls.elicit({"message": name})
            return await asyncio.create_task(question, context=contextvars.Context())

    answers = await asyncio.gather(call("Ada"), call("Bob"))
    assert (asked, [one["action"] for one in answers]) == ([("Ada", "Ada")], ["accept", "decline"])


@pytest.mark.parametrize(
    ("line", "mount"), [("ports", ""), ("ports", "cache: 60"), ("connect call rich ports", "")]
)
async def test_a_typed_date_holds_for_the_reply_and_for_its_links(rich, line, mount):
    ada = await rich(connector="dated: as_of, read_only: [ports]", mount=mount)
    assert (await ada(f"{line} asof:2020-01-01"))["asof"] == "2020-01-01T00:00:00Z"
    assert (await ada("read 1")).code == "time_locked"
    assert "asof" not in (await ada(line))
    assert (await ada("read 1")).data["text"] == "The port of Cork."
