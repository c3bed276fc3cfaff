"""A world inside a command-line process, played as the operator."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from toolrooms.engine.observability.logs import configure_logging
from toolrooms.engine.settings import load_settings
from toolrooms.engine.storage.folders import is_named
from toolrooms.server import Server


@asynccontextmanager
async def embedded(world: str | None, data: Path | None) -> AsyncIterator[Server]:
    """With no data folder given, the world is a scratch one and leaves nothing behind."""
    settings = load_settings(world=world, data=data)
    changes: dict[str, object] = {}
    with ExitStack() as scratch:
        if not is_named(settings):
            changes["data"] = Path(scratch.enter_context(TemporaryDirectory(prefix="toolrooms-")))
        if "log_level" not in settings.model_fields_set:
            changes["log_level"] = "warning"
        settings = settings.model_copy(update=changes)
        configure_logging(settings)
        async with Server(settings) as server:
            yield server
