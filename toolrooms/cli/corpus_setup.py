"""What the corpus commands run with: the folder, the spend ledger and a progress bar."""

import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from engine.corpus.corpora import Corpora
from engine.corpus.directory import CorpusDirectory
from engine.corpus.report import Report
from engine.failures import SetupError
from engine.scope import within
from engine.settings import load_settings
from engine.storage.store import Store
from engine.tools import Tools
from gateways.operator import orders
from gateways.operator.door import send_order
from toolrooms.cli.flags import warn

Name = Annotated[str, typer.Argument(help="The corpus.")]


def opened_directory() -> "closing[CorpusDirectory]":
    return closing(CorpusDirectory(load_settings()))


@asynccontextmanager
async def opened_corpora(
    data: Path | None, name: str | None, *, embedding: bool = False
) -> AsyncIterator[Corpora]:
    """The world's store is opened, for its ledger, only if the corpus named may cost money."""
    settings = load_settings(data=data, corpus_workers=0)
    async with AsyncExitStack() as parts:
        store = left = None
        if name and settings.embedder == "openai" and settings.embed_price:
            with closing(CorpusDirectory(settings)) as directory:
                paying = directory.open(name).vector_sets or embedding
            try:
                store = parts.enter_context(closing(Store(settings.data))) if paying else None
            except SetupError as error:
                if (left := send_order(settings.data, orders.left_to_spend, {})) is None:
                    raise SetupError(f"{error} Its spend ledger is needed.") from None
                settings = settings.model_copy(
                    update={"spend_cap": min(float(left), settings.spend_cap)}
                )
        tools = Tools(settings, store=store)
        if left is not None:
            parts.callback(_book_with_the_server, tools)
        parts.push_async_callback(tools.close)
        with within() as scope:
            try:
                yield tools.corpora
            finally:
                if embedding and scope.tally.dollars:
                    warn(f"Spent ${scope.tally.dollars:.6f}.")


def _book_with_the_server(tools: Tools) -> None:
    for entry in tools.spend.today():
        spent = {"source": entry.source, "calls": entry.calls, "dollars": entry.dollars}
        if send_order(tools.settings.data, orders.book, spent) is None:
            warn(f"The server has stopped, so ${entry.dollars:.6f} is missing from its ledger.")


@contextmanager
def reporting(skip_bad: bool = False) -> Iterator[Report]:
    """A report that draws a progress bar where standard error is a terminal."""
    if not sys.stderr.isatty():
        yield Report(skip_bad=skip_bad, warn=warn)
        return
    from rich.console import Console
    from rich.progress import Progress, TaskID

    with Progress(console=Console(stderr=True), transient=True) as bar:
        stages: dict[str, TaskID] = {}

        def progress(stage: str, done: int, total: int | None) -> None:
            if stage not in stages:
                for task in stages.values():
                    bar.update(task, visible=False)
                stages[stage] = bar.add_task(stage, total=total)
            bar.update(stages[stage], completed=done)

        yield Report(skip_bad=skip_bad, warn=warn, progress=progress)
