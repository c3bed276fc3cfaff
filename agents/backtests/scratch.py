"""The scratch world in which a backtest or an `Environment` opens its runs."""

from datetime import datetime
from pathlib import Path
from typing import Any

from toolrooms.agents.backtests.evidence import corpora_of
from toolrooms.engine.failures import Failure, SetupError
from toolrooms.engine.settings import Settings
from toolrooms.server import Server
from toolrooms.world.layout import Room
from toolrooms.world.rooms.search.corpus_world import CORPUS_ROOM, require_corpora


def scratch_settings(settings: Settings, folder: Path, **changes: Any) -> Settings:
    """Whatever the settings say of the user's own server."""
    changes |= {
        "data": folder,
        "host": "127.0.0.1",
        "rate_limits": False,  # They keep players from each other. Services still have their pace.
    }
    if "log_level" not in settings.model_fields_set:
        changes["log_level"] = "error"
    return settings.model_copy(update=changes)


async def room_for_runs(
    server: Server, name: str | None, lock: datetime | None, *, offline: bool = False
) -> Room:
    """The named room, else the Library, else the start. Raises SetupError if it cannot serve."""
    layout = server.world.layout
    name = name or (CORPUS_ROOM if layout.named(CORPUS_ROOM) else layout.spec.start)
    try:
        with await server.runs.open(lock, name) as run:
            room = layout.rooms[run.room]
    except Failure as failure:
        raise SetupError(failure.message) from None
    if not offline:
        require_corpora(server.tools, corpora_of(room), dated=bool(lock) and len(room.engines) == 1)
    return room
