import json

import pytest

from tests.support.mcp_servers import over_http, starts, world
from tests.support.process import toolrooms
from tests.support.upstream import Answer
from tests.support.waiting import until
from toolrooms.engine.failures import SetupError

MOUNT = "tools: [{use: mcp, connector: plain, verbs: {echo: ask}}]"


async def test_tools_become_verbs_with_their_own_schemas(game):
    await game.start(yaml=world(MOUNT))
    await game.join("Ada")
    bob = await game.join("Bob")
    assert {"ask", "count", "plain_look", "mixed_bag"} <= set((await bob("look")).data["verbs"])
    assert "ask <q> [n:N]" in (page := (await bob("help ask")).text)
    assert "q: What to say back." in page
    assert json.loads((await bob("ask high tide n:2")).text) == {"q": "high tide", "n": 2}
    assert "Usage: ask <q>" in (await bob("ask")).text
    server = game.server
    assert server.world.layout.rooms["hall"].verbs["ask"].input_schema["required"] == ["q"]
    session = server.world.entity("Bob").sessions[0]
    typed = await server.dispatcher.run(session, "ask", {"q": "n:2 {", "n": None})
    assert json.loads(typed.text) == {"q": "n:2 {"}


async def test_a_later_start_up_knows_the_tools_without_starting_the_server(game):
    await game.start(yaml=world(MOUNT))
    await game.restart()
    assert "ask <q>" in (await (await game.join("Ada"))("help ask")).text
    assert starts(game.folder) == 1


async def test_only_narrows_and_cache_spares_the_server_and_the_rate_limit(game):
    mount = "tools: [{use: mcp, connector: plain, only: [count, fail], cache: 60}], rate_limit: 3"
    await game.start(yaml=world(mount, "read_only: [count, fail]"), rate_limits=True)
    ada, bob = await game.join("Ada"), await game.join("Bob")
    assert (await ada("look")).data["verbs"] == ["count", "fail"]
    replies = [await ada("count"), await ada("count {}"), await bob("count")]
    assert [(r.data["text"], r.cached) for r in replies] == [("call 1", n > 0) for n in range(3)]
    for _ in range(2):
        game.clock.advance(seconds=31)
        assert (await ada("fail")).troubles == {"plain": "tool_error"}
    assert (await bob("count")).text == "call 4"
    await bob("down")
    assert (await bob("count")).code == "time_locked"


async def test_a_server_that_is_down_at_start_up_gains_its_verbs_later(game, upstream):
    upstream.on("mcp", Answer("", 503))
    await game.start(
        yaml=f"""
start: a
connectors: {{far: {{url: "{upstream.base}/mcp"}}}}
rooms:
  a:
    title: A
    macros: {{count: say one}}
    tools: [{{use: mcp, connector: far, verbs: {{echo: ask, ecko: typo}}}}]
"""
    )
    ada = await game.join("Ada")
    assert (await ada("ask hi")).troubles == {"far": "outage"}
    upstream.on("mcp", over_http)
    await until(lambda: "far_count" in game.server.world.layout.rooms["a"].verbs)
    assert (await ada("ask hi")).text == '{"q": "hi"}'
    assert "Did you mean echo?" in (await ada("typo")).text
    assert game.server.world.layout.problems == []


async def test_every_problem_in_the_file_is_reported_at_once(game):
    room = (
        "tools: [{use: mcp, connector: plane}, {use: mcp}, {use: mcp, connector: plain, cash: 1}],"
        "macros: {look: who, a: b, b: a, c: 'connect call nowhere x', f: 'say ${', g: $1}"
    )
    with pytest.raises(SetupError) as raised:
        await game.start(
            yaml=world(room).replace("connectors:", "connectors:\n  u: {url: ftp://x}")
        )
    for cause in (
        "did you mean plain",
        "connector: it is missing",
        "cash: there is no such name",
        "cannot be called look",
        "a > b > a",
        "no connector nowhere",
        "${name}",
        "begin with a verb",
        "no http(s) address",
    ):
        assert cause in str(raised.value)


async def test_a_connector_added_inside_can_be_mounted_published_and_exported(
    game, upstream, monkeypatch
):
    upstream.on("mcp", over_http)
    await game.start(fetch_allow=[f"127.0.0.1:{upstream.port}"])
    ada = await game.join("Ada")
    for line in (
        f"connect add far {upstream.base}/mcp",
        "connect auth far bearer s3cret-tea-leaf",
        "build mount mcp echo=ask connector:far",
        "macro create twice ask $*; connect call far echo q:$*",
        "macro publish twice",
        "ask hi",
    ):
        assert (reply := await ada(line)).ok, reply.text
    assert "build unmount" in (await ada("connect remove far")).text
    await game.restart()
    exported = (await (await game.join("Ada"))("build export")).data["yaml"]
    assert "s3cret" not in exported
    monkeypatch.setenv("FAR_AUTHORIZATION", "Bearer another-key")
    await game.start(yaml=exported, data=game.folder / "fresh")
    assert (await (await game.join("Ada"))("twice hi")).text == '{"q": "hi"}\n{"q": "hi"}'


async def test_a_mounted_connector_outlives_its_owner_but_their_secrets_do_not(game, upstream):
    upstream.on("mcp", over_http)
    await game.start(fetch_allow=[f"127.0.0.1:{upstream.port}"])
    ada, bob = await game.join("Ada"), await game.join("Bob")
    await ada("grant Bob builder")
    await bob(f"connect add far {upstream.base}/mcp")
    await bob("connect auth far bearer s3cret-tea-leaf")
    await ada("build mount mcp echo=ask connector:far")
    assert (await ada("ask hi")).ok and "authorization" in upstream.requests[-1].headers
    removed = await toolrooms("account", "remove", "bob", "--data", game.settings.data)
    assert removed.out == "Removed Bob.\n"
    bob = await game.join("Bob")
    await ada("grant Bob builder")
    assert (await bob("ask again")).ok and "authorization" not in upstream.requests[-1].headers
    assert (await bob("connect auth far bearer mine-now-thanks")).code == "denied"
    assert (await ada("connect auth far bearer the-admins-own")).ok


async def test_a_reload_restarts_only_a_connector_that_changed(game):
    await game.start(yaml=world(MOUNT))
    ada = await game.join("Ada")
    for change, wanted in [("", "call 1"), ("", "call 2"), ("timeout: 20", "call 1")]:
        (game.folder / "world.yaml").write_text(world(MOUNT, change))
        assert (await ada("build reload")).ok
        assert (await ada("count")).text == wanted


async def test_a_script_calls_a_connector_that_its_room_is_granted(game):
    code = "await ctx.call('plain', 'echo', {'q': 'hi'})"
    await game.start(yaml=world(f'connectors: [plain], commands: {{ring: "{code}"}}'))
    assert (await (await game.join("Ada"))("ring")).text == '{"q": "hi"}'
