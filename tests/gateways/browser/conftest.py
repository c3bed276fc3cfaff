import pytest

from tests.support.chromium import Tab, chromium, chromium_process
from tests.support.proxy import Proxy


@pytest.fixture(scope="session")
def shared_chromium(tmp_path_factory):
    with chromium_process(tmp_path_factory.mktemp("chromium")) as address:
        yield address


@pytest.fixture
async def browser(shared_chromium):
    async with chromium(shared_chromium) as browser:
        yield browser


@pytest.fixture
async def far(game):
    """`await far(browser)` gives Ada's tab and the proxy that puts 200 ms on each way."""
    proxy, tabs = Proxy(None, delay=0.2), []

    async def enter(browser, **options):
        proxy.target = game.server.http_port
        tabs.append(await (await Tab.open(browser, proxy.port, **options)).create("Ada"))
        return tabs[-1], proxy

    async with proxy:
        yield enter
    assert not [fault for tab in tabs for fault in tab.faults if "Failed to load" not in fault]
