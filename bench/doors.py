"""What `look` costs through each door, and what gives out first when agents read pages.

uv run python -m bench.doors [calls] [mqtt] [pages]
"""

import asyncio
import sys
import time
from pathlib import Path

from bench.http_requests import open_session, post, tool_call
from bench.load import Load, connect, cpu_seconds, drive, in_turns, name, ratio, row, run_parts
from bench.ours import NOWHERE, children, crowd, looking, ours, tokens
from tests.support.broker import Broker
from tests.support.process import serving
from tests.support.services import article
from tests.support.upstream import Upstream

AGENTS, SECONDS, ROUNDS = 20, 8, 7
_BARE = (sys.executable, "-m", "bench.bare_mcp")


async def calls(scratch: Path) -> None:
    """Telnet, HTTP and MCP take turns with the SDK's bare server."""
    async with (
        ours(scratch / "data", NOWHERE) as server,
        serving(scratch / "bare", command=_BARE) as bare,
    ):
        keys, port = await tokens(server.port, AGENTS), server.http_port

        async def over_mcp(port: int, pids: list[int], sessions: bool) -> Load:
            held = [await open_session(port, key) if sessions else "" for key in keys]
            return Load(
                [await connect(port) for _ in keys],
                lambda n, count: tool_call(port, "/mcp", keys[n], "look", {}, held[n], count),
                pids,
            )

        loads = {
            "Telnet look": Load(await crowd(server.port, AGENTS, AGENTS), looking, server.pids),
            "HTTP look": Load(
                [await connect(port) for _ in keys],
                lambda n, _: post(port, "/v1/command", keys[n], {"line": "look"}),
                server.pids,
            ),
            "MCP look": await over_mcp(port, server.pids, sessions=False),
            "Bare SDK": await over_mcp(bare.http_port, [bare.pid], sessions=False),
            "MCP look, in a session": await over_mcp(port, server.pids, sessions=True),
            "Bare SDK, in a session": await over_mcp(bare.http_port, [bare.pid], sessions=True),
        }
        rounds = await in_turns(loads, ROUNDS, seconds=1)
        for label in list(loads)[1:]:
            ratio(f"CPU of {label}, in telnet looks", rounds, "cpu_ms", label, "Telnet look")


async def mqtt(scratch: Path) -> None:
    broker = Broker(scratch / "broker")
    await broker.start("log_dest none")
    try:
        async with ours(scratch / "data", NOWHERE, "--mqtt", broker.url()) as server:
            await over_mqtt(broker, await tokens(server.port, AGENTS), server.pids)
    finally:
        await broker.stop()


async def pages(scratch: Path) -> None:
    async with Upstream() as site:
        paragraphs = (f"Paragraph {n} is about tides. " * 15 for n in range(100))
        site.on("page", article("</p><p>".join(paragraphs)), headers={"Content-Type": "text/html"})
        allow = {"TOOLROOMS_FETCH_ALLOW": f"127.0.0.1:{site.port}"}
        async with ours(scratch / "data", site.base, **allow) as server:
            keys = await tokens(server.port, AGENTS)

            def fetch(n: int, _: int) -> tuple[bytes, bytes]:
                line = f"web fetch {site.base}/page/{time.monotonic_ns()} max_chars:100"
                return post(server.http_port, "/v1/command", keys[n], {"line": line})[0], b'"read"'

            clients = [await connect(server.http_port) for _ in keys]
            await drive(clients, fetch, server.pids, 2)  # Loads its libraries.
            workers = children(server.pids[0])
            before = cpu_seconds(workers)
            row("45 KB pages read", outcome := await drive(clients, fetch, server.pids, SECONDS))
            own, parsing = outcome.cpu_ms * outcome.per_second / 1000, cpu_seconds(workers) - before
            print(f"  cores: {own:.2f} the server, {parsing / SECONDS:.2f} its parsers")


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
    run_parts(calls, mqtt, pages)
