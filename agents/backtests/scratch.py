"""The scratch world in which a backtest or an `Environment` opens its runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from toolrooms.agents.backtests.evidence import corpora_of
from toolrooms.agents.backtests.items import BacktestItem
from toolrooms.engine.failures import Failure, SetupError
from toolrooms.engine.search.registry import is_corpus
from toolrooms.engine.settings import Settings
from toolrooms.engine.text import shorten
from toolrooms.server import Server
from toolrooms.world.layout import Room
from toolrooms.world.rooms.search.corpus_world import CORPUS_ROOM, require_corpora


def scratch_settings(settings: Settings, folder: Path, **changes: Any) -> Settings:
    """Settings for a scratch world, overriding those meant for the user's own server."""
    changes |= {
        "data": folder,
        "host": "127.0.0.1",
        "rate_limits": False,  # Per-player limits. Services are still paced.
    }
    if "log_level" not in settings.model_fields_set:
        changes["log_level"] = "error"
    return settings.model_copy(update=changes)


def is_closed(room: Room) -> bool:
    """Whether it searches corpora and nothing else."""
    return bool(room.engines) and all(map(is_corpus, room.engines))


async def room_for_runs(
    server: Server,
    items: Sequence[BacktestItem],
    world: str | None,
    name: str | None,
    *,
    offline: bool = False,
) -> Room:
    """The named room, else the Library, else the start. Raises SetupError if it cannot serve.

    `world` and `name` are what the user chose, if anything.
    """
    layout, lock = server.world.layout, next((item.lock for item in items if item.lock), None)
    usual = CORPUS_ROOM if layout.named(CORPUS_ROOM) else layout.spec.start
    try:
        with await server.runs.open(lock, name or usual) as run:
            room = layout.rooms[run.room]
    except Failure as failure:
        raise SetupError(failure.message) from None
    undated = [item for item in items if not (item.asof or item.live)]
    if undated and not (world or name or is_closed(room)):
        raise SetupError(
            f"Questions with no asof: {len(undated):,}, such as {shorten(undated[0].item, 60)}. "
            f"In the room {room.id} their agent could look up the answers on the open web. Give "
            "each an asof (a date, or now), or choose what it may search with --corpus or --room."
        )
    if not offline:
        require_corpora(server.tools, corpora_of(room), dated=bool(lock) and len(room.engines) == 1)
    return room
