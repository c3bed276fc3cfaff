import pytest

from tests.support.services import DUCKDUCKGO, duckduckgo
from toolrooms.world.scheduler import Scheduler


@pytest.fixture
def web(upstream):
    """The names of the pages that DuckDuckGo finds. Change it as you go."""
    names = ["one", "two"]

    def answer(request):
        return duckduckgo(*((f"Tides {name}", f"https://{name}.example/") for name in names))

    upstream.on(DUCKDUCKGO, answer)
    return names


@pytest.fixture
def later(game):
    """Moves the clock, and runs what is then due."""

    async def advance(**amount):
        game.clock.advance(**amount)
        await game.server.dispatcher.parts[Scheduler].run_due()

    return advance
