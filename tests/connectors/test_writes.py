"""Tools that change things: who may call them, and what is cached around them."""

from pathlib import Path

import pytest
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.connectors.servers import switch_server
from tests.support.doors import Http, mcp_client
from tests.support.every_door import DOORS, scout_at
from tests.support.process import toolrooms
from tests.support.upstream import Answer


def world(mount="", room=""):
    return f"""
start: hall
connectors:
  switch: {{command: [python, {switch_server.__file__}]}}
rooms:
  hall:
    title: Hall
    connectors: [switch]
    tools: [{{use: mcp, connector: switch, {mount}}}]
    macros:
      peek: state
      flip: connect call switch turn to:ON
    commands:
      glance: await ctx.call("switch", "state")
      poke: await ctx.call("switch", "turn", to="ON")
      count: ctx.store.set("n", 1)
    {room}
"""


ALL = "only: [state, turn, extend, unmarked]"


async def test_read_only_access_runs_what_only_reads_however_it_is_wrapped(game):
    await game.start(yaml=world(ALL))
    token = (await (await game.join("Ada"))("token new readonly:true")).data["token"]
    async with Http(game.server.http_port, token) as ada:
        for line in ("state", "peek", "glance", "connect call switch state"):
            assert (await ada(line)).text == "unset"
        writes = ("turn ON", "unmarked ON", "flip", "poke", "count", "connect call switch turn ON")
        for line in writes:
            reply = await ada(line)
            assert reply.code == "denied" and "read-only" in reply.text, line
    assert not (game.folder / "switch").exists()


async def test_a_servers_hints_are_passed_on(game):
    await game.start(yaml=world(ALL))
    token = (await (await game.join("Ada"))("token new agent")).data["token"]
    async with mcp_client(game.server.http_port, token, "/mcp/rooms/hall") as client:
        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
    assert {
        name: (one.read_only_hint, one.destructive_hint, one.idempotent_hint)
        for name, one in hints.items()
        if name in ("state", "turn", "extend", "unmarked", "flip")
    } == {
        "state": (True, None, None),
        "turn": (False, True, True),
        "extend": (False, False, False),
        "unmarked": (False, None, False),
        "flip": (False, None, None),
    }


async def test_a_write_is_never_cached_and_clears_what_was(game):
    await game.start(yaml=world(f"{ALL}, cache: 600"))
    ada = await game.join("Ada")
    for to in ("ON", "OFF", "ON"):
        assert not (await ada(f"turn {to}")).cached
        replies = [await ada("state"), await ada("state")]
        assert [(r.data["text"], r.cached) for r in replies] == [(to, False), (to, True)]
    for write, then in (("connect call switch unmarked UP", "UP"), ("poke", "ON")):
        await ada(write)
        assert (await ada("state")).text == then
    await ada("turn LAST")
    await game.restart()
    assert (await (await game.join("Ada"))("state")).text == "LAST"


async def test_a_tool_with_no_marks_is_not_cached_and_clears_what_was(game):
    await game.start(yaml=world("cache: 600"))
    ada = await game.join("Ada")
    for to in ("ON", "OFF", "ON"):
        assert not (await ada(f"unmarked {to}")).cached
        assert (await ada("state")).text == (game.folder / "switch").read_text() == to


@pytest.mark.parametrize(
    ("only", "said"), [("[state, unmarked]", "read-only: unmarked."), ("[turn]", "covers nothing")]
)
async def test_a_cache_that_does_less_than_it_seems_is_pointed_out(game, capsys, only, said):
    await game.start(yaml=(text := world(f"only: {only}, cache: 600")))
    Path("w.yaml").write_text(text)
    checked, logged = await toolrooms("check", "w.yaml"), "".join(capsys.readouterr())
    assert checked.out.startswith("w.yaml:9: Warning")
    assert checked.status == (0 if "state" in only else 1)  # The macro peek needs that verb.
    for told in (checked.out, logged, (await (await game.join("Ada"))("build reload")).text):
        assert said in told and "`read_only`" in told


async def test_listing_a_tool_in_read_only_has_it_cached(game):
    await game.start(yaml=(text := world("cache: 600")))
    await game.start(yaml=(text := text.replace("]}", "], read_only: [unmarked]}", 1)))
    ada = await game.join("Ada")
    assert [(await ada("unmarked ON")).cached for _ in range(2)] == [False, True]
    Path("w.yaml").write_text(text)
    assert (await toolrooms("check", "w.yaml")).out.startswith("No problems")


async def test_a_cached_reply_shows_its_age_and_fresh_asks_again_also_through_a_macro(game):
    await game.start(yaml=world("cache: 600"))
    ada = await game.join("Ada")
    await ada("state")
    for line in ("state", "peek"):
        (game.folder / "switch").write_text(f"before {line}")
        game.clock.advance(seconds=120)
        assert (await ada(line)).text.endswith("Cached 2 min ago. Add fresh:true to ask again.")
        assert (await ada(f"{line} fresh:true")).text == f"before {line}"
        assert (await ada("state")).data["text"] == f"before {line}"


@pytest.mark.parametrize(
    ("mount", "mounted"),
    [
        ("", {"state", "unmarked"}),
        ("only: [turn]", {"turn"}),
        ("verbs: {extend: add}", {"state", "unmarked", "add"}),
    ],
)
async def test_a_tool_marked_as_writing_is_mounted_only_when_named(game, mount, mounted):
    await game.start(yaml=world(mount))
    verbs = (await (await game.join("Ada"))("look")).data["verbs"]
    assert set(verbs) - {"peek", "flip", "glance", "poke", "count"} == mounted


async def test_a_tool_that_was_marked_after_its_list_was_stored_is_refused(game):
    source, copy = Path(switch_server.__file__).read_text(), game.folder / "switch_server.py"
    copy.write_text(source)
    await game.start(yaml=world().replace(switch_server.__file__, str(copy)))
    copy.write_text(source.replace("tool()", "tool(annotations={'destructiveHint': True})"))
    await game.restart()
    assert (await (await game.join("Ada"))("unmarked ON")).code == "denied"
    assert not (game.folder / "switch").exists()


ROLES = f"""
name: Workbench
start: hall
connectors:
  switch: {{command: [python, {switch_server.__file__}]}}
rooms:
  hall:
    title: Hall
    tools:
      - {{use: mcp, connector: switch, only: [turn], role: admin}}
      - {{use: board, role: admin}}
      - search
      - watch
    macros: {{wrap: turn $*}}
"""


@pytest.mark.parametrize("door", DOORS)
async def test_a_mount_with_a_role_is_closed_to_lower_ones_by_every_route(game, door):
    async with scout_at(game, door, "builder", yaml=ROLES) as (ada, scout):
        lines = ("turn ON", "wrap ON", "connect call switch turn ON", "note hi", "board")
        for line in (*lines, "build mount board", "build unmount board"):
            assert (await scout(line)).code == "denied", line
        assert not (await scout("watch add tides every:1h to:board")).ok
        assert not (game.folder / "switch").exists()
        assert all([(await ada(line)).ok for line in lines])
        assert (await ada("build mount board role:builder")).ok and (await scout("board")).ok


async def test_an_agent_is_not_offered_a_mount_above_its_role(game):
    await game.start(yaml=ROLES)
    for name, offered in (("Ada", True), ("Bob", False)):
        token = (await (await game.join(name))("token new agent")).data["token"]
        async with mcp_client(game.server.http_port, token, "/mcp/rooms/hall") as client:
            names = [tool.name for tool in (await client.list_tools()).tools]
        assert "search" in names and ("turn" in names) == offered


async def test_an_exported_macro_gains_no_rights(game):
    await game.start(yaml="start: hall\nrooms: {hall: {title: Hall}}")
    ada, bob = await game.join("Ada"), await game.join("Bob")
    await ada("grant Bob builder")
    for name, body in (("seal", "lock admin"), ("paint", "describe Red.")):
        await bob(f"macro create {name} build {body}")
        assert (await bob(f"macro publish {name}")).ok
    await game.start(yaml=(await ada("build export")).text, data=game.folder / "second")
    ada = await game.join("Ada")
    assert [(await ada(line)).code for line in ("paint", "seal")] == [None, "denied"]


def api_world(base, cache="", tests="[]"):
    return f"""
start: hall
connectors:
  jobs: {{http: "{base}"}}
rooms:
  hall:
    title: Hall
    connectors: [jobs]
    commands:
      status: {{request: {{connector: jobs, path: /job}}, {cache}}}
      asked: {{code: "await ctx.request('jobs', 'GET', '/job', query={{'a': 1}})", {cache}}}
      got: {{code: "(await ctx.http_get('{base}/job')).text", {cache}}}
      start: {{request: {{connector: jobs, method: POST, path: /job}}}}
      scripted: await ctx.request('jobs', 'DELETE', '/job')
    tests: {tests}
"""


@pytest.mark.parametrize(
    ("headers", "cache", "seconds"),
    [
        ({}, "", 0),
        ({"Cache-Control": "no-store, max-age=60"}, "", 0),
        ({"Cache-Control": "private, max-age=60"}, "", 0),
        ({"Cache-Control": "public, max-age=60", "Age": "20"}, "", 40),
        (
            {"Expires": "Thu, 01 Oct 2026 12:01:00 GMT", "Date": "Thu, 01 Oct 2026 12:00:00 GMT"},
            "",
            60,
        ),
        ({"Cache-Control": "max-age=60"}, "cache: 0", 0),
        ({}, "cache: 30", 30),
    ],
)
async def test_a_get_is_cached_only_when_its_service_or_builder_says_so(
    game, upstream, headers, cache, seconds
):
    upstream.on("job", Answer("running", 200, headers))
    await game.start(
        yaml=api_world(upstream.base, cache), fetch_allow=[f"127.0.0.1:{upstream.port}"]
    )
    ada = await game.join("Ada")
    for line in ("status", "asked", "got"):
        assert (await ada(line)).text == "running"
        game.clock.advance(seconds=max(seconds - 1, 0))
        aged = f"\nCached {seconds - 1} s ago. Add fresh:true to ask again." if seconds else ""
        assert (await ada(line)).text == f"running{aged}"
        game.clock.advance(seconds=2)
        assert not (await ada(line)).cached
        assert not (await ada(f"{line} fresh:true")).cached


async def test_check_sends_no_write_without_live(tmp_path, upstream):
    upstream.on("job", Answer("done"))
    tests = "[{type: status}, {type: start}, {type: scripted}, {type: start, replies: [{text: a}]}]"
    (tmp_path / "api.yaml").write_text(api_world(upstream.base, tests=tests))
    done = await toolrooms("check", "api.yaml")
    assert (done.status, done.out.count("--live")) == (1, 2)
    assert [request.method for request in upstream.requests] == ["GET"]
    assert (await toolrooms("check", "api.yaml", "--live")).status == 0
    assert [request.method for request in upstream.requests[1:]] == ["GET", "POST", "DELETE"]

    tests = "tests: [{type: state}, {type: turn ON}, {type: unmarked ON}, {type: count}]"
    (tmp_path / "mcp.yaml").write_text(world(ALL, tests))
    assert "Tests passed: 2 of 4." in (await toolrooms("check", "mcp.yaml")).out
    assert not (tmp_path / "switch").exists()


@pytest.mark.parametrize("opted_in", [False, True])
async def test_arguments_are_recorded_only_on_request_and_secrets_never(game, capsys, opted_in):
    await game.start(yaml=world(ALL), log_arguments=opted_in)
    spans = InMemorySpanExporter()
    game.server.world.tools.telemetry.provider.add_span_processor(SimpleSpanProcessor(spans))
    ada = await game.join("Ada")
    for line in ("extend plainword", "turn ON password:hunter2", 'extend {"token": "hunter2"}'):
        await ada(line)
    traced, logged = (await ada("trace")).text, "".join(capsys.readouterr())
    exported = "".join(span.to_json() for span in spans.get_finished_spans())
    assert "plainword" in traced and "hunter2" not in traced + logged + exported
    assert ("plainword" in logged, "plainword" in exported) == (opted_in, opted_in)


async def test_a_local_connector_does_not_wait_between_calls(game, upstream):
    await game.start(yaml=world("cache: 60"), rate_limits=True)
    ada = await game.join("Ada")
    assert (await ada("build describe A room that was edited.")).ok
    assert all([(await ada(line)).ok for line in ("state", "unmarked a", "glance", "flip")])
    upstream.on("job", Answer("done"))
    await game.start(yaml=api_world(upstream.base), rate_limits=True, data=game.folder / "api")
    ada = await game.join("Ada")
    assert all([(await ada(line)).ok for line in ("status", "start", "asked")])
