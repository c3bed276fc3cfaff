"""A tool's validation error is put in plain words, whether we or its server found it."""

import json

from tests.support.mcp_servers import over_http


async def test_of_a_server_built_on_the_python_sdk(game):
    (game.folder / "strict.py").write_text("""
from typing import Annotated, Literal
from mcp.server.mcpserver import MCPServer
from pydantic import AfterValidator, Field

server = MCPServer("strict")

def even(n):
    if n % 2:
        raise ValueError("it must be even")
    return n

@server.tool()
def pair(
    n: Annotated[int, AfterValidator(even)],
    most: Annotated[int, Field(le=5)] | None = None,
    side: Literal["port", "starboard"] | None = None,
) -> str:
    return "paired"

server.run()
""")
    connectors = "connectors: {s: {command: [python, strict.py]}}"
    await game.start(yaml=f"start: a\n{connectors}\nrooms: {{a: {{title: A}}}}")
    ada = await game.join("Ada")
    for typed, said in {
        "3": "s: pair failed: n: it must be even",
        "2 most:9": "most: it must be at most 5.",
        "2 most:many": "most: it must be a whole number.",
        "2 side:aft": "side: it must be one of port, starboard.",
    }.items():
        assert (await ada(f"connect call s pair {typed}")).text.partition(" Usage:")[0] == said


async def test_of_a_server_built_on_the_typescript_sdk(game, upstream):
    issues = [{"code": "custom", "path": ["boat", "name"], "message": "No such boat"}]
    head = "MCP error -32602: Input validation error: Invalid arguments for tool count: "

    def answer(request):
        if request.method != "POST" or request.json().get("method") != "tools/call":
            return over_http(request)
        content = [{"type": "text", "text": head + json.dumps(issues, indent=2)}]
        result = {"content": content, "isError": True}
        return {"jsonrpc": "2.0", "id": request.json()["id"], "result": result}

    upstream.on("mcp", answer)
    connectors = f"connectors: {{s: {{url: '{upstream.base}/mcp'}}}}"
    await game.start(yaml=f"start: a\n{connectors}\nrooms: {{a: {{title: A}}}}")
    reply = await (await game.join("Ada"))("connect call s count")
    assert reply.text == "s: count failed: boat.name: No such boat"
