"""`toolrooms mcp`: an embedded world for a desktop MCP client."""

import asyncio
import os
import signal
from pathlib import Path
from typing import Annotated

import typer

from engine.failures import SetupError
from engine.text import shorten, suggestion
from gateways.mcp.tool_request import Caller
from toolrooms.cli.embedded import embedded
from toolrooms.cli.flags import DataFlag, WorldFlag, new_app
from world.world import World

PATIENCE_SECONDS = 30.0

app = new_app()


@app.command()
def mcp(
    world: WorldFlag = None,
    room: Annotated[str | None, typer.Option(help="Serve this room's verbs; else roam.")] = None,
    data: DataFlag = None,
    account: Annotated[
        str | None, typer.Option(help="An account in --data to play as; else an admin.")
    ] = None,
) -> None:
    """Serve an embedded world to an MCP client over stdio.

    Without --data, the world is a scratch one.
    """
    asyncio.run(_serve(world, room, data, account))


async def _caller(world: World, place: str | None, account: str | None) -> Caller:
    rooms = world.layout.rooms
    room = None if place is None else world.layout.named(place)
    if place is not None and room is None:
        advice = suggestion(place, rooms) or f" The rooms: {shorten(', '.join(rooms), 300)}."
        raise SetupError(f"--room: there is no room {shorten(place, 40)}.{advice}")
    entity = world.entities.get(account.lower()) if account else await world.accounts.operator()
    if entity is None:
        raise SetupError(f"--account: there is no {account}. Name its world's folder with --data.")
    if entity.banned:
        raise SetupError(f"--account: {entity.name} is banned.")
    return Caller(entity, room.id if room else None, PATIENCE_SECONDS)


async def _serve(
    world: str | None, room: str | None, data: Path | None, account: str | None
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with embedded(world, data) as server:
        caller = await _caller(server.world, room, account)
        from gateways.mcp.service import McpService  # Slow, so a bad flag is reported first.

        service = McpService(server.dispatcher, lambda request: caller)
        serving = asyncio.create_task(service.serve_stdio())
        serving.add_done_callback(lambda _: stop.set())
        await stop.wait()
        await service.close()
    if not serving.done():
        os._exit(0)  # The world is closed, but the SDK's thread would wait for one more line.
    serving.result()
