"""HTTP and MCP requests as bytes, each with what marks the end of its reply."""

import json
from collections.abc import Mapping

import httpx

STATELESS, WITH_SESSIONS = "2026-07-28", "2025-11-25"
_ACCEPT = {"Accept": "application/json, text/event-stream"}
_META = {
    "io.modelcontextprotocol/protocolVersion": STATELESS,
    "io.modelcontextprotocol/clientCapabilities": {},
}


def post(
    port: int, path: str, token: str, body: object, headers: Mapping[str, str] | None = None
) -> tuple[bytes, bytes]:
    """A request on a kept connection. The generator ends it with CR LF, which JSON allows."""
    text = json.dumps(body)
    every = {
        "Host": f"127.0.0.1:{port}",
        "Authorization": f"Bearer {token}",
        **_ACCEPT,
        **(headers or {}),
        "Content-Type": "application/json",
        "Content-Length": len(text) + 2,
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in every.items())
    return f"POST {path} HTTP/1.1\r\n{head}\r\n{text}".encode(), b'"trace_id"'


def tool_call(
    port: int, path: str, token: str, tool: str, arguments: object, session: str = "", id: int = 1
) -> tuple[bytes, bytes]:
    params = {"name": tool, "arguments": arguments}
    if session:
        headers = {"MCP-Protocol-Version": WITH_SESSIONS, "Mcp-Session-Id": session}
    else:
        headers = {"MCP-Protocol-Version": STATELESS, "Mcp-Method": "tools/call", "Mcp-Name": tool}
        params["_meta"] = _META
    call = {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}
    return post(port, path, token, call, headers)


async def open_session(port: int, token: str) -> str:
    client = {"name": "bench", "version": "1"}
    params = {"protocolVersion": WITH_SESSIONS, "capabilities": {}, "clientInfo": client}
    url, headers = f"http://127.0.0.1:{port}/mcp", {"Authorization": f"Bearer {token}", **_ACCEPT}
    async with httpx.AsyncClient(headers=headers, trust_env=False, timeout=60) as http:
        hello = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}
        session = (await http.post(url, json=hello)).headers["Mcp-Session-Id"]
        ready = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        await http.post(url, json=ready, headers={"Mcp-Session-Id": session})
    return session
