"""One account on any door, behind one interface: `reply = await send(line)`."""

from contextlib import asynccontextmanager

from tests.support.broker import Broker
from tests.support.clients import PASSWORD
from tests.support.doors import Http, call, mcp_client

DOORS = ("telnet", "page", "http", "mcp", "mqtt")


@asynccontextmanager
async def scout_at(game, door, role="player", **settings):
    """Starts the game, and yields the admin Ada on telnet and Scout on that door."""
    broker = Broker(game.folder / "broker") if door == "mqtt" else None
    try:
        if broker:
            await broker.start()
            settings["mqtt"] = broker.url()
        await game.start(**settings)
        ada, accounts = await game.join("Ada"), game.server.world.accounts
        entity = await accounts.create("Scout", role=role, password=await accounts.hash(PASSWORD))
        token, port = await accounts.credentials.issue(entity), game.server.http_port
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
