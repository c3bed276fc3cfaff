"""A collector, a broker and a connector that never answer. `bench.scale down` times the same."""

import asyncio

from tests.support.clients import Player
from tests.support.mcp_servers import world
from tests.support.process import serving
from tests.support.upstream import hang
from tests.support.waiting import until


async def test_play_goes_on_while_all_three_hang(tmp_path, upstream):
    upstream.on("v1/", hang)
    (tmp_path / "world.yaml").write_text(world(connector="timeout: 100"))
    held = []
    broker = await asyncio.start_server(lambda _, writer: held.append(writer), "127.0.0.1", 0)
    url = f"mqtt://127.0.0.1:{broker.sockets[0].getsockname()[1]}"
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": upstream.base,
        "OTEL_EXPORTER_OTLP_TIMEOUT": "100",
        "OTEL_BSP_SCHEDULE_DELAY": "10",
        "OTEL_METRIC_EXPORT_INTERVAL": "10",
        "TOOLROOMS_RATE_LIMITS": "off",
    }
    flags = ("--world", tmp_path / "world.yaml", "--mqtt", url)
    async with serving(tmp_path / "data", *flags, env=env) as server:
        ada, bob = [await Player.join(server.telnet_port, name) for name in ("Ada", "Bob")]
        stuck = asyncio.create_task(ada("connect call plain hang"))
        await until(lambda: upstream.seen("v1/traces") and upstream.seen("v1/metrics") and held)
        await until((tmp_path / "hanging").exists)
        for _ in range(3000):  # More spans than the exporter's queue holds.
            assert (await bob("look")).ok
        assert (await bob("describe Still here.")).ok
        checks = {one["name"]: one["state"] for one in (await bob("readiness")).data["checks"]}
        assert checks["mqtt"] == "degraded" and not stuck.done()
        assert len(upstream.seen("v1/traces")) == 1
        stuck.cancel()
        server.terminate()
        assert await asyncio.wait_for(server.wait(), 30) == 0
        assert "Traceback" not in server.log()
    broker.close()
    for writer in held:
        writer.close()
