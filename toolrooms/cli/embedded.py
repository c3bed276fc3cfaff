"""A world inside a command-line process, played as the operator."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from toolrooms.cli.flags import warn
from toolrooms.engine.observability.logs import configure_logging
from toolrooms.engine.settings import load_settings
from toolrooms.engine.storage.folders import is_named
from toolrooms.server import Server
from toolrooms.world.spec import WorldSpec

_KEPT_TABLES = ("board", "idea", "watch")


@asynccontextmanager
async def embedded(
    world: str | WorldSpec | None,
    data: Path | None,
    *,
    runs_only: bool = False,
    batch: bool = False,
) -> AsyncIterator[Server]:
    """With no data folder given, the world is a scratch one and leaves nothing behind.

    It then has boards, ideas and watches only for a `batch` of lines, which may use them on the way
    to its output.
    """
    spec = world if isinstance(world, WorldSpec) else None
    settings = load_settings(world=None if spec else world, data=data)
    changes: dict[str, object] = {}
    with ExitStack() as scratch:
        if not (lasting := is_named(settings)):
            changes["data"] = Path(scratch.enter_context(TemporaryDirectory(prefix="toolrooms-")))
        if "log_level" not in settings.model_fields_set:
            changes["log_level"] = "warning"
        settings = settings.model_copy(update=changes)
        configure_logging(settings)
        async with Server(settings, spec, runs_only=runs_only, keeping=lasting or batch) as server:
            yield server
            if not lasting and any(server.world.store.items((kept,)) for kept in _KEPT_TABLES):
                warn("That was a scratch world, so nothing in it is kept. To keep it, add --data.")
