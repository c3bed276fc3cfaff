"""Booking what a `Corpus` spends on embeddings in the world's ledger, served or not."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path

from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.failures import SetupError
from toolrooms.engine.settings import Settings
from toolrooms.engine.storage.folders import is_named
from toolrooms.engine.storage.store import DATA_FILE, Store, require_store
from toolrooms.engine.tools import Tools
from toolrooms.gateways.operator import orders
from toolrooms.gateways.operator.door import send_order
from toolrooms.world.loading.origin import data_folder


@asynccontextmanager
async def paying_tools(settings: Settings, report: Reporter) -> AsyncIterator[Tools]:
    settings = settings.model_copy(update={"data": _ledger_folder(settings)})
    async with AsyncExitStack() as parts:
        store = left = None
        try:
            store = parts.enter_context(closing(Store(settings.data)))
        except SetupError as error:
            if (left := send_order(settings.data, orders.left_to_spend, {})) is None:
                raise SetupError(f"{error} Its spend ledger is needed.") from None
            cap = min(float(left), settings.spend_cap)
            settings = settings.model_copy(update={"spend_cap": cap})
        tools = Tools(settings, store=store)
        if left is not None:
            parts.callback(_book_with_the_server, tools, report)
        parts.push_async_callback(tools.close)
        yield tools


def _ledger_folder(settings: Settings) -> Path:
    """The world's data folder. Where there is no world, the ledger is kept with the corpora."""
    folder = data_folder(settings)
    if not is_named(settings) and not (folder / DATA_FILE).exists():
        return settings.corpus_dir / ".ledger"
    require_store(folder)
    return folder


def _book_with_the_server(tools: Tools, report: Reporter) -> None:
    for entry in tools.spend.today():
        spent = {"source": entry.source, "calls": entry.calls, "dollars": entry.dollars}
        if send_order(tools.settings.data, orders.book, spent) is None:
            report.warn(
                f"The server has stopped, so ${entry.dollars:.6f} is missing from its ledger."
            )
