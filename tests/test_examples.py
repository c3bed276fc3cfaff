import sys

import pytest

from tests.support.clients import PASSWORD
from tests.support.process import ROOT, execute
from tests.support.services import FUTURE, HN, hn


@pytest.fixture
async def example(ada, game, upstream):
    """Runs an example as Bob, who is time-locked."""
    upstream.on(HN, hn((f"tides {FUTURE}", "2025-01-01"), ("old tides", "2020-01-01")))
    token = (await (await game.join("Bob"))("token new")).data["token"]
    await ada("timelock bob 2024-01-01")

    async def example(door, wrong=""):
        where = [f"http://127.0.0.1:{game.server.http_port}"]
        if door == "telnet":
            where = ["127.0.0.1", game.server.telnet_port, "Bob"]
        env = {"TOOLROOMS_TOKEN": wrong or token, "TOOLROOMS_PASSWORD": wrong or PASSWORD}
        program = ROOT / "examples" / f"{door}_agent.py"
        return await execute(sys.executable, program, *where, "tides", env=env | {"no_proxy": "*"})

    return example


@pytest.mark.parametrize("door", ["http", "mcp", "telnet"])
async def test_an_example_searches_the_library_under_its_account_s_lock(example, ada, door):
    done = await example(door)
    assert done.status == 0, done.err
    assert "old tides https://" in done.out and FUTURE not in done.out
    assert (await ada.hear("arrive")).data["name"] == "Bob"


@pytest.mark.parametrize(("door", "cause"), [("http", "unknown or revoked"), ("telnet", "log in")])
async def test_an_example_says_when_it_is_refused(example, door, cause):
    done = await example(door, wrong="not-the-secret")
    assert done.status == 1 and cause in done.err


@pytest.mark.parametrize("door", ["http", "mcp", "mqtt", "telnet"])
async def test_an_example_with_no_arguments_says_what_it_takes(door):
    done = await execute(sys.executable, ROOT / "examples" / f"{door}_agent.py")
    assert done.status == 1 and "tidal power" in done.err and "Traceback" not in done.err
