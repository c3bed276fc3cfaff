"""`look` a second through each other door, and what gives out first when agents read pages.

uv run python -m bench.doors
"""

import asyncio
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.load import Script, connect, cpu_seconds, drive, name, row
from bench.ours import children, ours, tokens
from tests.support.broker import Broker
from tests.support.services import article
from tests.support.upstream import Upstream

AGENTS, SECONDS = 20, 8
_REVISION = "2026-07-28"
_META = {
    "io.modelcontextprotocol/protocolVersion": _REVISION,
    "io.modelcontextprotocol/clientCapabilities": {},
}
_CALL = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "tools/call",
    "params": {"name": "look", "_meta": _META},
}


def post(path: str, token: str, body: object) -> tuple[bytes, bytes]:
    """A request on a kept connection. The generator ends it with CR LF, which JSON allows."""
    text = json.dumps(body)
    head = (
        f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {token}\r\n"
        "Accept: application/json, text/event-stream\r\n"
        f"MCP-Protocol-Version: {_REVISION}\r\nMcp-Method: tools/call\r\nMcp-Name: look\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(text) + 2}\r\n\r\n"
    )
    return (head + text).encode(), b'"trace_id"'


async def main(scratch: Path) -> None:
    broker = Broker(scratch / "broker")
    await broker.start("log_dest none")
    try:
        async with Upstream() as site:
            allow = {"TOOLROOMS_FETCH_ALLOW": f"127.0.0.1:{site.port}"}
            flags = ("--mqtt", broker.url())
            async with ours(scratch / "data", site.base, *flags, **allow) as server:
                keys = await tokens(server.port, AGENTS)

                async def over_http(label: str, script: Script) -> None:
                    clients = [await connect(server.http_port) for _ in keys]
                    await drive(clients, script, server.pids, 2)  # Loads its libraries.
                    workers = children(server.pids[0])
                    before = cpu_seconds(workers)
                    row(label, outcome := await drive(clients, script, server.pids, SECONDS))
                    if workers:
                        own, parsing = (
                            outcome.cpu_ms * outcome.per_second / 1000,
                            cpu_seconds(workers) - before,
                        )
                        print(f"  cores: {own:.2f} the server, {parsing / SECONDS:.2f} its parsers")

                look = {"line": "look"}
                await over_http("HTTP look", lambda n, _: post("/v1/command", keys[n], look))
                await over_http("MCP look", lambda n, _: post("/mcp", keys[n], _CALL))
                await over_mqtt(broker, keys, server.pids)

                paragraphs = (f"Paragraph {n} is about tides. " * 15 for n in range(100))
                site.on(
                    "page",
                    article("</p><p>".join(paragraphs)),
                    headers={"Content-Type": "text/html"},
                )

                def fetch(n: int, _: int) -> tuple[bytes, bytes]:
                    line = f"web fetch {site.base}/page/{time.monotonic_ns()} max_chars:100"
                    return post("/v1/command", keys[n], {"line": line})[0], b'"read"'

                await over_http("45 KB pages read", fetch)
    finally:
        await broker.stop()


async def over_mqtt(broker: Broker, keys: list[str], pids: list[int]) -> None:
    async def agent(n: int) -> int:
        # The server's own broker account may use every topic.
        remote = await broker.client("toolrooms", keys[n], f"{_topic(name(n))}/reply")
        remote.prefix, count = _topic(name(n)), 0
        while time.monotonic() < began + SECONDS:
            count += 1
            reply = await remote("look", id=str(count))
            assert reply.ok
        return count

    began, cpu, own = time.monotonic(), cpu_seconds(pids), time.process_time()
    done = sum(await asyncio.gather(*map(agent, range(len(keys)))))
    took, cpu, own = time.monotonic() - began, cpu_seconds(pids) - cpu, time.process_time() - own
    print(
        f"{'MQTT look':22} {done / took:8,.0f}/s  {cpu * 1000 / done:7.3f} ms CPU each  "
        f"(generator {own / took:.0%} of a core)"
    )


def _topic(who: str) -> str:
    return f"toolrooms/workbench/entity/{who.lower()}"


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
