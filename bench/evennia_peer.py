"""A stock Evennia game on loopback, with its throttles lifted, in an environment of its own."""

import asyncio
import os
import shutil
import socket
import subprocess
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from bench.load import PASSWORD, Client, connect, name

REQUIREMENT = "evennia>=6.1,<7"
ENVIRONMENT = Path(__file__).parent / ".evennia"
_SETTINGS = """
TELNET_PORTS, TELNET_INTERFACES = [{telnet}], ["127.0.0.1"]
AMP_PORT, AMP_INTERFACE = {amp}, "127.0.0.1"
WEBSERVER_ENABLED = WEBCLIENT_ENABLED = WEBSOCKET_CLIENT_ENABLED = GAME_INDEX_ENABLED = False
MAX_COMMAND_RATE = MAX_CONNECTION_RATE = 10**6
CREATION_THROTTLE_LIMIT = LOGIN_THROTTLE_LIMIT = 10**6
"""


class Peer(NamedTuple):
    port: int
    pids: list[int]
    start_seconds: float
    version: str


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _processes(game: Path) -> list[int]:
    """Its portal and its server, which name the game's folder in their arguments."""
    found = []
    for arguments in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            if f"--pidfile={game}/".encode() in arguments.read_bytes():
                found.append(int(arguments.parent.name))
    return found


def _install() -> None:
    uv = os.environ.get("UV") or shutil.which("uv") or "uv"
    if not (ENVIRONMENT / "bin/evennia").exists():
        python = os.environ.get("EVENNIA_PYTHON", ">=3.12")
        subprocess.run([uv, "venv", "-q", "--clear", "--python", python, ENVIRONMENT], check=True)
        install = ["pip", "install", "-q", "--compile-bytecode", "--python", ENVIRONMENT]
        subprocess.run([uv, *install, REQUIREMENT], check=True)


@asynccontextmanager
async def evennia(scratch: Path) -> AsyncIterator[Peer]:
    _install()
    game, port = scratch / "game", _free_port()
    environment = os.environ | {
        "PATH": f"{ENVIRONMENT / 'bin'}:{os.environ['PATH']}",
        "EVENNIA_SUPERUSER_USERNAME": "Owner",
        "EVENNIA_SUPERUSER_PASSWORD": PASSWORD,
        "EVENNIA_SUPERUSER_EMAIL": "owner@example.invalid",
    }

    def run(*arguments: str, cwd: Path = game) -> str:
        command = [str(ENVIRONMENT / "bin/evennia"), *arguments]
        options = {"cwd": cwd, "env": environment, "stdin": subprocess.DEVNULL, "timeout": 300}
        return subprocess.check_output(command, text=True, **options)

    run("--init", "game", cwd=scratch)
    with (game / "server/conf/settings.py").open("a") as settings:
        settings.write(_SETTINGS.format(telnet=port, amp=_free_port()))
    run("migrate")
    try:
        run("start")
        await asyncio.sleep(15)  # Its first start makes the world and restarts by itself.
        run("stop")
        async with asyncio.timeout(120):
            while _processes(game):
                await asyncio.sleep(0.5)
        began = time.monotonic()
        run("start")
        took = time.monotonic() - began
        pids = _processes(game)
        found = next(ENVIRONMENT.glob("lib/*/site-packages/evennia-*.dist-info"))
        yield Peer(port, pids, took, found.name.removesuffix(".dist-info"))
    finally:
        run("stop")


async def join(port: int, n: int) -> Client:
    client = await connect(port)
    await asyncio.sleep(2.5)  # It discards input until its negotiation times out.
    await client.ask(f"create {name(n)} {PASSWORD}", "[Y]")
    await client.ask("y", "You can now log")
    await client.ask(f"connect {name(n)} {PASSWORD}", "Limbo")
    return client
