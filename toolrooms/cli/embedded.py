"""A world inside a command-line process, played as the operator."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from toolrooms.engine.observability.logs import configure_logging
from toolrooms.engine.settings import load_settings
from toolrooms.engine.storage.folders import is_named
from toolrooms.server import Server
from toolrooms.world.spec import WorldSpec


@asynccontextmanager
async def embedded(
    world: str | WorldSpec | None, data: Path | None, *, runs_only: bool = False
) -> AsyncIterator[Server]:
    """With no data folder given, the world is a scratch one and leaves nothing behind."""
    spec = world if isinstance(world, WorldSpec) else None
    settings = load_settings(world=None if spec else world, data=data)
    changes: dict[str, object] = {}
    with ExitStack() as scratch:
        if not is_named(settings):
            changes["data"] = Path(scratch.enter_context(TemporaryDirectory(prefix="toolrooms-")))
        if "log_level" not in settings.model_fields_set:
            changes["log_level"] = "warning"
        settings = settings.model_copy(update=changes)
        configure_logging(settings)
        async with Server(settings, spec, runs_only=runs_only) as server:
            yield server
