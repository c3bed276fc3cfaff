"""`toolrooms backtest`: score an agent's forecasts."""

import asyncio
import signal
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from toolrooms.agents.backtests.backtest import carry_out
from toolrooms.agents.backtests.request import Backtest
from toolrooms.cli.backtest_output import print_scores, progress
from toolrooms.cli.flags import (
    CorpusFlag,
    DateFormatFlag,
    EncodingFlag,
    JsonFlag,
    JudgeFlag,
    WorldFlag,
    date_flag,
    new_app,
    warn,
)
from toolrooms.engine.failures import SetupError

MAX_PARALLEL = 256

app = new_app()


def _option(metavar: str, about: str, **limits: Any) -> Any:
    return typer.Option(metavar=metavar, help=about, **limits)


@app.command()
def backtest(
    questions: Annotated[Path, typer.Argument(help="A ForecastBench set, CSV, JSON or Parquet.")],
    agent: Annotated[
        list[str], _option("CMD", "A shell command, or builtin. An episode takes several.")
    ],
    out: Annotated[Path, _option("DIR", "Where the results go. Name it again to resume.")],
    resolutions: Annotated[Path | None, _option("FILE", "ForecastBench's resolution set.")] = None,
    world: WorldFlag = None,
    room: Annotated[str | None, typer.Option(help="Where agents stay; else the Library.")] = None,
    corpus: CorpusFlag = None,
    parallel: Annotated[int, _option("N", "Items at a time.", min=1, max=MAX_PARALLEL)] = 4,
    limit: Annotated[
        int | None, _option("N", "Only N items: the first, or a sample of a round.", min=1)
    ] = None,
    timeout: Annotated[float, _option("S", "Seconds for one item, or one day.")] = 600,
    budget: Annotated[float | None, _option("DOLLARS", "The most to spend in all.")] = None,
    replay: Annotated[Path | None, _option("DIR", "Answer from that backtest's recording.")] = None,
    extend: Annotated[bool, typer.Option("--extend", help="Ask and add what it lacks.")] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="On resuming, run failed items again.")
    ] = False,
    model_cutoff: Annotated[datetime | None, date_flag("Mark items asked before this.")] = None,
    source: Annotated[list[str] | None, _option("NAME", "Only this source's questions.")] = None,
    every: Annotated[str | None, _option("7d", "Ask each question afresh, so often.")] = None,
    episode: Annotated[str | None, _option("START..END", "One run, in which time passes.")] = None,
    step: Annotated[str | None, _option("1d", "How far next_day moves an episode on.")] = None,
    team: Annotated[
        bool, typer.Option("--team", help="Its agents share talk and a board.")
    ] = False,
    group: Annotated[
        bool, typer.Option("--group", help="One start for all a question's resolution dates.")
    ] = False,
    max_calls: Annotated[
        int | None, _option("N", "Commands for one start, besides its forecasts.", min=0)
    ] = None,
    judge: JudgeFlag = False,
    date_format: DateFormatFlag = "",
    encoding: EncodingFlag = "",
    as_json: JsonFlag = False,
) -> None:
    """Score an agent's forecasts, each made in a run that is sealed at its question's date.

    Exit 1 if no item got a forecast, or the budget ran out. See also the --help of
    toolrooms backtest score, export and compare.
    """
    request = Backtest(
        questions=questions,
        resolutions=resolutions,
        agents=tuple(agent),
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
        date_format=date_format,
        sources=tuple(source or ()),
        every=every,
        group=group,
        max_calls=max_calls,
        judge=judge,
        episode=episode,
        step=step,
        team=team,
    )

    async def until_stopped() -> dict[str, Any]:
        task = asyncio.current_task()
        assert task
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        return await carry_out(request, progress, warn)

    try:
        scores = asyncio.run(until_stopped())
    except asyncio.CancelledError:
        warn("Stopped. The same command resumes.")
        raise typer.Exit(130) from None
    except OSError as error:
        raise SetupError(f"Cannot use {error.filename or out}: {error.strerror}.") from None
    print_scores(scores, out, as_json)
    unfinished = scores["not_run"] or "budget" in scores["failures"]
    unfinished = unfinished or (judge and scores["judge"]["unjudged"])
    forecast = scores["scored"] or scores["unscored"]
    raise typer.Exit(0 if forecast and not unfinished else 1)
