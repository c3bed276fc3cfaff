import asyncio
import stat

import pytest

from tests.support.clients import PASSWORD, Player
from tests.support.doors import Http
from tests.support.process import serving, toolrooms


async def account(*arguments, **options):
    done = await toolrooms("account", *arguments, **options)
    assert (done.status, done.err) == (0, "")
    return done.out.strip()


async def test_accounts_made_while_stopped_work_in_any_world(game):
    piped = f"{PASSWORD}\r\n".encode("utf-16")
    await asyncio.gather(
        account("add", "Root", "--role", "admin", stdin=piped), account("add", "Scout", "--agent")
    )
    token = await account("token", "scout")
    await game.start("showcase")
    root = await game.join("Root", "research-lab")
    assert (await root("grant scout shell.exec")).code == "denied"
    async with Http(game.server.http_port, token) as http:
        assert (await http("look")).data["room"] == "crossroads"
    online = (await root("who")).data["online"]
    kinds = {one["name"]: (one["kind"], one["role"]) for one in online}
    assert (kinds["Root"], kinds["Scout"]) == (("person", "admin"), ("agent", "player"))
    await game.stop()
    await account("grant", "Root", "shell.exec")
    await game.restart()
    root = game.server.world.entity("Root")
    assert (root.room, root.may("shell.exec")) == ("research-lab", True)


async def test_orders_reach_a_running_server_even_in_a_long_path(game, tmp_path):
    folder = tmp_path / ("long" * 40) / "data"
    await game.start(data=folder)
    assert stat.S_IMODE((folder / "operator.sock").stat().st_mode) == 0o600
    ada = await game.join("Ada")
    token = await account("token", "Ada", "--label", "ci", "--data", folder)
    async with Http(game.server.http_port, token) as http, http.events() as events:
        await account("token", "Ada", "--revoke", "ci", "--data", folder)
        assert [event async for event in events] == []
    await account("grant", "Ada", "shell.exec", "--data", folder)
    assert "shell.exec" in await account("list", "--data", folder) and (await ada("look")).ok
    await account("password", "Ada", "--password", "a new one", "--data", folder)
    wire = await game.wire()
    wire.send("connect Ada a new one")
    await wire.until("Welcome, Ada.")
    refused = await toolrooms("account", "add", "ada", "--agent", "--data", folder)
    assert (refused.status, refused.err) == (1, "The name ada is taken.\n")


async def test_a_killed_server_s_socket_is_no_obstacle(tmp_path):
    async with serving(tmp_path / "data"):
        pass
    assert (tmp_path / "data" / "operator.sock").exists()
    await account("add", "Ada", "--password", PASSWORD)
    async with serving(tmp_path / "data") as server:
        assert "Ada" in await account("list")
        assert (await (await Player.join(server.telnet_port, "Ada", "connect"))("look")).ok


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["list"], "no world in data"),
        (["add", "Ada"], "Give a password"),
        (["add", "Ada", "--password", "short"], "8 to 256"),
        (["add", "Ada", "--agent", "--role", "king"], "The roles are"),
    ],
)
async def test_a_bad_order_exits_2_with_its_cause(arguments, cause):
    done = await toolrooms("account", *arguments)
    assert done.status == 2 and cause in done.err and "Traceback" not in done.err
