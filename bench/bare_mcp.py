"""The floor for an MCP call: the SDK's own server with one constant tool, and nothing of ours.

It takes the flags of `toolrooms serve`, and prints the same ready line.
"""

import asyncio
import socket
from typing import Any

import uvicorn
from mcp.server.lowlevel import Server
from mcp_types import CallToolResult, TextContent


async def call(request: Any, params: Any) -> CallToolResult:
    return CallToolResult(content=[TextContent(text="A room.")], structured_content={"trace_id": 0})


def main() -> None:
    app = Server("bare", on_call_tool=call).streamable_http_app()
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_keep_alive=600))
    with socket.socket(proto=socket.IPPROTO_TCP) as listener:  # For which asyncio sets NODELAY.
        listener.bind(("127.0.0.1", 0))
        listener.listen()
        print(f"ready telnet=127.0.0.1:0 http=127.0.0.1:{listener.getsockname()[1]}", flush=True)
        asyncio.run(server.serve([listener]))


if __name__ == "__main__":
    main()
