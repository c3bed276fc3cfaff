"""`toolrooms backtest` and `backtest compare`: their flags, and what they print."""

import asyncio
import json
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from toolrooms.agents.backtests.backtest import Backtest, carry_out
from toolrooms.agents.backtests.folder import REPORT, read_rows
from toolrooms.agents.backtests.results import ItemResult
from toolrooms.agents.backtests.scores import comparison
from toolrooms.agents.backtests.wording import figure, inexact, remarks, verdict
from toolrooms.cli.flags import (
    CorpusFlag,
    EncodingFlag,
    JsonFlag,
    WorldFlag,
    date_flag,
    new_app,
    warn,
)
from toolrooms.engine.failures import SetupError
from toolrooms.engine.text import clean, one_line, shorten

MAX_PARALLEL = 256
SHOWN_FAILURES = 3

_backtest, _compare = new_app(), new_app()


def app(arguments: list[str], prog_name: str) -> None:
    if arguments[:1] == ["compare"]:
        _compare(arguments[1:], prog_name=f"{prog_name} compare")
    else:
        _backtest(arguments, prog_name=prog_name)


def _option(metavar: str, about: str, **limits: Any) -> Any:
    return typer.Option(metavar=metavar, help=about, **limits)


@_backtest.command()
def backtest(
    questions: Annotated[Path, typer.Argument(help="A ForecastBench set, CSV or JSON Lines.")],
    agent: Annotated[str, _option("CMD", "A shell command to start for each item, or builtin.")],
    out: Annotated[Path, _option("DIR", "Where the results go. Name it again to resume.")],
    resolutions: Annotated[Path | None, _option("FILE", "ForecastBench's resolution set.")] = None,
    world: WorldFlag = None,
    room: Annotated[str | None, typer.Option(help="Where agents stay; else the Library.")] = None,
    corpus: CorpusFlag = None,
    parallel: Annotated[int, _option("N", "Items at a time.", min=1, max=MAX_PARALLEL)] = 4,
    limit: Annotated[int | None, _option("N", "Only the first N items.", min=1)] = None,
    timeout: Annotated[float, _option("S", "Seconds for one item.")] = 600,
    budget: Annotated[float | None, _option("DOLLARS", "The most to spend in all.")] = None,
    replay: Annotated[Path | None, _option("DIR", "Answer from that backtest's recording.")] = None,
    extend: Annotated[bool, typer.Option("--extend", help="Ask and add what it lacks.")] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="On resuming, run failed items again.")
    ] = False,
    model_cutoff: Annotated[datetime | None, date_flag("Mark items asked before this.")] = None,
    encoding: EncodingFlag = "",
    as_json: JsonFlag = False,
) -> None:
    """Score an agent's forecasts, each made in a run that is sealed at its question's date.

    Exit 1 if no item got a forecast, or the budget ran out. To pair two backtests:
    toolrooms backtest compare A B
    """
    request = Backtest(
        questions=questions,
        resolutions=resolutions,
        agent=agent,
        out=out,
        world=world,
        room=room,
        corpora=tuple(corpus or ()),
        parallel=parallel,
        limit=limit,
        timeout=timeout,
        budget=budget,
        replay=replay,
        extend=extend,
        retry_failed=retry_failed,
        cutoff=model_cutoff,
        encoding=encoding,
    )

    async def until_stopped() -> dict[str, Any]:
        task = asyncio.current_task()
        assert task
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        return await carry_out(request, _progress, warn)

    try:
        scores = asyncio.run(until_stopped())
    except asyncio.CancelledError:
        warn("Stopped. The same command resumes.")
        raise typer.Exit(130) from None
    except OSError as error:
        raise SetupError(f"Cannot use {error.filename or out}: {error.strerror}.") from None
    print(json.dumps(scores) if as_json else clean("\n".join(_told(scores, out))))
    if as_json and scores["inexact"]:
        warn(inexact(scores["inexact"]))
    unfinished = scores["not_run"] or "budget" in scores["failures"]
    forecast = scores["scored"] or scores["unscored"]
    raise typer.Exit(0 if forecast and not unfinished else 1)


def _told(scores: dict[str, Any], out: Path) -> Iterator[str]:
    yield (
        f"Brier {figure(scores['brier'])}, log score {figure(scores['log_score'])}: "
        f"{scores['scored']:,} scored, {scores['failed']:,} failed, "
        f"{scores['degraded']:,} degraded. Cost: ${scores['dollars']:,.4f}."
    )
    yield from remarks(scores)
    yield f"Report: {out / REPORT}"


@contextmanager
def _progress(done: int, total: int) -> Iterator[Callable[[ItemResult], None]]:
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
            first, *output = row.detail.splitlines()
            said = one_line(" ".join([first, *output[-1:]]))
            warn(f"{shorten(row.item, 60)} failed: {shorten(said, 300)}")
        bar.update(task, completed=done, description=f"Forecasting ({failed:,} failed)")
        if not drawn and done * 10 // total > (done - 1) * 10 // total:
            warn(f"{done:,} of {total:,} done")

    with bar if drawn else nullcontext():
        yield on_row


@_compare.command()
def compare(
    a: Annotated[Path, typer.Argument(help="A backtest's folder.")],
    b: Annotated[Path, typer.Argument(help="Another, of the same questions.")],
    as_json: JsonFlag = False,
) -> None:
    """Compare two backtests on the items that both scored."""
    try:
        paired = comparison(list(read_rows(a).values()), list(read_rows(b).values()))
    except OSError as error:
        raise SetupError(f"Cannot read {error.filename}: {error.strerror}.") from None
    if not paired["paired"]:
        raise SetupError(f"{a} and {b} have no scored item in common.")
    counts = "{paired:,} items paired; {only_a:,} scored only in A, {only_b:,} only in B."
    lines = [
        counts.format_map(paired),
        f"A  Brier {figure(paired['brier_a'])}, log score {figure(paired['log_score_a'])}  {a}",
        f"B  Brier {figure(paired['brier_b'])}, log score {figure(paired['log_score_b'])}  {b}",
        f"A less B: {verdict(paired, 'A', 'B')}.",
    ]
    print(json.dumps(paired) if as_json else clean("\n".join(lines)))
