import pytest

from toolrooms.world.spec import WorldSpec


@pytest.fixture
def desk(game, upstream):
    """Starts a world with the reading verbs, in which the loopback site may be read."""
    tools = [
        {"use": f"toolrooms.world.rooms.search.kits:{kit}_commands"} for kit in ("web", "web_desk")
    ]
    rooms = {
        "desk": {"title": "Desk", "tools": tools, "exits": {"down": "past"}},
        "past": {"title": "Past", "tools": tools, "asof": "2024-01-01"},
    }

    async def start(**settings):
        usual = {"fetch_allow": f"127.0.0.1:{upstream.port}"}
        await game.start(WorldSpec(start="desk", rooms=rooms), **usual | settings)
        return await game.join("Ada")

    return start
