import pytest

from tests.support.backends import configured


@pytest.fixture
def desk(game, upstream):
    """Starts the showcase with the named backends (or all); gives an admin at the Web Desk."""

    async def start(*backends, **settings):
        await game.start("showcase", **configured(upstream, *backends), **settings)
        return await game.join("Ada", "web-desk")

    return start
