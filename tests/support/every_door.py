"""One account on any door, behind one interface: `reply = await send(line)`."""

from contextlib import asynccontextmanager

from tests.support.broker import Broker
from tests.support.clients import PASSWORD
from tests.support.doors import Http, call, mcp_client
from toolrooms.gateways.operator import orders

DOORS = ("telnet", "page", "http", "mcp", "mqtt")
TOKEN_DOORS = DOORS[2:]


@asynccontextmanager
async def scout_at(game, door, role="player", limits=None, **settings):
    """Starts the game, and yields the admin Ada on telnet and Scout on that door.

    `limits` are for Scout's token, as `toolrooms account token` takes them.
    """
    broker = Broker(game.folder / "broker") if door == "mqtt" else None
    try:
        if broker:
            await broker.start()
            settings["mqtt"] = broker.url()
        await game.start(**settings)
        ada, accounts = await game.join("Ada"), game.server.world.accounts
        await accounts.create("Scout", role=role, password=await accounts.hash(PASSWORD))
        limits = {"room": "", "readonly": False, "expires": ""} | (limits or {})
        token = await orders.new_token(game.server.world, "Scout", "", **limits)
        port = game.server.http_port
        if door == "telnet":
            yield ada, await game.join("Scout")
        elif door == "page":
            yield ada, await game.socket("Scout")
        elif door == "http":
            async with Http(port, token) as http:
                yield ada, http
        elif door == "mcp":
            async with mcp_client(port, token) as client:
                yield ada, lambda line: call(client, "command", {"line": line})
        else:
            yield ada, await broker.client("scout", token)
    finally:
        if broker:
            await game.stop()
            await broker.stop()
