"""`toolrooms serve`: open a world's doors until told to stop."""

import asyncio
import gc
import resource
import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

from toolrooms.cli.flags import DataFlag, WorldFlag, new_app
from toolrooms.engine.garbage import GC_THRESHOLDS, collect_fully_on_growth
from toolrooms.engine.observability.logs import configure_logging, log
from toolrooms.engine.settings import Settings, load_settings
from toolrooms.server import Server

MAX_OPEN_FILES = 65536
SWITCH_SECONDS = 0.001
"""A thread that imports or lays out text holds the event loop up this long at each system call."""

app = new_app()


@app.command()
def serve(
    world: WorldFlag = None,
    data: DataFlag = None,
    host: Annotated[str | None, typer.Option(help="127.0.0.1 unless told.")] = None,
    telnet_port: Annotated[int | None, typer.Option(help="4000; 0 picks a free one.")] = None,
    http_port: Annotated[int | None, typer.Option(help="4080; 0 picks a free one.")] = None,
    mqtt: Annotated[
        str | None, typer.Option(metavar="URL", help="A broker: mqtt[s]://USER:PASSWORD@HOST:PORT.")
    ] = None,
) -> None:
    """Start a world and open its doors."""
    settings = load_settings(
        world=world, data=data, host=host, telnet_port=telnet_port, http_port=http_port, mqtt=mqtt
    )
    configure_logging(settings)
    _allow_many_connections()
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(*GC_THRESHOLDS)
    asyncio.run(_serve(settings))


def _allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, MAX_OPEN_FILES)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


async def _serve(settings: Settings) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with Server(settings) as server:
        await server.listen()
        collect_fully_on_growth(server.world.online)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        print(f"ready telnet={host}:{server.telnet_port} http={host}:{server.http_port}")
        client = "a TLS telnet client to" if settings.tls_cert else "telnet"
        page = f"{'https' if settings.tls_cert else 'http'}://{host}:{server.http_port}/"
        print(f"Connect with: {client} {settings.host} {server.telnet_port}")
        print(f"Or open {page} in a browser.", flush=True)
        await stop.wait()
        log.info("stopping")
