"""Tools that change things: who may call them, and what is cached around them."""

from tests.connectors.servers import switch_server
from tests.support.doors import Http, mcp_client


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
