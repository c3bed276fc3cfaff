"""`toolrooms mcp`: an embedded world for a desktop MCP client."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from math import inf
from typing import Annotated

import typer

from toolrooms.cli.embedded import embedded
from toolrooms.cli.flags import CorpusFlag, DataFlag, WorldFlag, date_flag, new_app
from toolrooms.cli.importing import importing
from toolrooms.engine.failures import Failure, SetupError
from toolrooms.engine.storage.store import require_store
from toolrooms.engine.text import shorten, suggestion
from toolrooms.gateways.mcp.tool_request import Caller, ReplyForm
from toolrooms.server import Server
from toolrooms.world.rooms.search.corpus_world import CORPUS_ROOM, corpus_world, require_corpora

app = new_app()


@app.command()
def mcp(
    world: WorldFlag = None,
    room: Annotated[str | None, typer.Option(help="Serve this room's verbs; else roam.")] = None,
    corpus: CorpusFlag = None,
    data: DataFlag = None,
    account: Annotated[
        str | None, typer.Option(help="An account in --data to play as; else an admin.")
    ] = None,
    asof: Annotated[datetime | None, date_flag("Be a run: a visitor sealed at this date.")] = None,
    reply: Annotated[
        ReplyForm | None, typer.Option(help="text leaves out the reply object, as a run does.")
    ] = None,
) -> None:
    """Serve an embedded world to an MCP client over stdio.

    Without --data, the world is a scratch one, with no boards, notebook, ideas or watches.
    """
    if asof is not None and account:
        raise SetupError("--asof makes a visitor of its own, so it cannot go with --account.")
    if account and data:
        require_store(data)
    if corpus and (world or room):
        raise SetupError(
            "--corpus makes a room of its own, so it cannot go with --world or --room."
        )
    place = CORPUS_ROOM if corpus else room

    async def admit(server: Server) -> Caller:
        require_corpora(server.tools, corpus or (), dated=asof is not None)
        if asof is None:
            return await _caller(server, place, account, reply)
        return await _visitor(server, place, asof, reply)

    spec = corpus_world(*corpus) if corpus else world
    asyncio.run(_serve(embedded(spec, data, runs_only=asof is not None), admit))


async def _visitor(
    server: Server, place: str | None, asof: datetime, form: ReplyForm | None
) -> Caller:
    try:
        run = await server.runs.open(asof, place, seconds=inf)
    except Failure as failure:
        raise SetupError(failure.message) from None
    return Caller(run.visitor, run.dispatcher, run.room if place else None, form, run)


async def _caller(
    server: Server, place: str | None, account: str | None, form: ReplyForm | None
) -> Caller:
    world = server.world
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
    return Caller(entity, server.dispatcher, room.id if room else None, form)


async def _serve(
    opening: AbstractAsyncContextManager[Server], admit: Callable[[Server], Awaitable[Caller]]
) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with opening as server:
        caller = await admit(server)
        with importing():  # The SDK is slow to import, so a bad flag is reported first.
            from toolrooms.gateways.mcp.service import McpService

        service = McpService(server.dispatcher, lambda request: caller)
        serving = asyncio.create_task(service.serve_stdio())
        serving.add_done_callback(lambda _: stop.set())
        await stop.wait()
        await service.close()
    if not serving.done():
        os._exit(0)  # The world is closed, but the SDK's thread would wait for one more line.
    serving.result()
