"""Uses the Library as an MCP server, with the official SDK (`pip install mcp`).

TOOLROOMS_TOKEN=tr_... python mcp_agent.py http://127.0.0.1:4080 tidal power
"""

import asyncio
import os
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client


async def main(base: str, *words: str) -> str | None:
    headers = {"Authorization": f"Bearer {os.environ['TOOLROOMS_TOKEN']}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120) as http,
        Client(streamable_http_client(f"{base}/mcp/rooms/library", http_client=http)) as library,
    ):
        print("Tools:", *(tool.name for tool in (await library.list_tools()).tools))
        result = await library.call_tool("find", {"query": " ".join(words)})
    reply = result.structured_content
    if result.is_error:
        return str(reply["text"])
    for hit in reply["data"]["results"]:
        print(hit["title"], hit["url"])
    for trouble in reply["trouble"]:
        print(f"{trouble['source']}: {trouble['message']}", file=sys.stderr)
    return None


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(asyncio.run(main(*sys.argv[1:])))
