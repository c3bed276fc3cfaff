"""What `toolrooms backtest` prints: its progress, and its scores."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from toolrooms.agents.backtests.folder import REPORT
from toolrooms.agents.backtests.results import ItemResult
from toolrooms.agents.backtests.wording import failure_text, headline, inexact, remarks
from toolrooms.cli.flags import warn
from toolrooms.engine.text import clean, shorten

SHOWN_FAILURES = 3


def print_scores(scores: dict[str, Any], out: Path, as_json: bool) -> None:
    if as_json:
        print(json.dumps(scores))
        if scores["inexact"]:
            warn(inexact(scores["inexact"]))
    else:
        print(clean("\n".join([*headline(scores), *remarks(scores), f"Report: {out / REPORT}"])))


@contextmanager
def progress(done: int, total: int) -> Iterator[Callable[[ItemResult], None]]:
    """A bar on a terminal; elsewhere, a line for each tenth. The first failures are shown."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    drawn, failed = sys.stderr.isatty(), 0
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    task = bar.add_task("Forecasting", total=total, completed=done)

    def on_row(row: ItemResult) -> None:
        nonlocal done, failed
        done += 1
        if row.failure and (failed := failed + 1) <= SHOWN_FAILURES:
            warn(f"{shorten(row.item, 60)} failed: {failure_text(row.detail)}")
        bar.update(task, completed=done, description=f"Forecasting ({failed:,} failed)")
        if not drawn and done * 10 // total > (done - 1) * 10 // total:
            warn(f"{done:,} of {total:,} done")

    with bar if drawn else nullcontext():
        yield on_row
