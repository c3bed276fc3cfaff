"""Writing a folder's scores and report, at the end of a backtest or when its answers come."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from toolrooms.agents.backtests.calling import FileName, to_stderr
from toolrooms.agents.backtests.episodes.scores import episode_scores
from toolrooms.agents.backtests.folder import (
    FORMAT,
    REPORT,
    BacktestPlan,
    Folder,
    opened,
    read_calls,
    read_plan,
    read_scores,
)
from toolrooms.agents.backtests.items import RoundSize
from toolrooms.agents.backtests.judge import judge_rows
from toolrooms.agents.backtests.report import report
from toolrooms.agents.backtests.resolutions import resolve
from toolrooms.agents.backtests.results import ItemResult, by_agent
from toolrooms.agents.backtests.scores import summary
from toolrooms.agents.backtests.submission import round_scores
from toolrooms.engine.bounds import parse_instant, read_time, show
from toolrooms.engine.failures import Failure, SetupError
from toolrooms.engine.observability.logs import configure_logging
from toolrooms.engine.settings import load_settings
from toolrooms.engine.storage.disk import write_whole
from toolrooms.engine.upstream.recording import Recorder


def write_scores(
    folder: Folder,
    plan: BacktestPlan,
    rows: Sequence[ItemResult],
    facts: Mapping[str, Any],
    cutoff: datetime | None,
    resolved: RoundSize | None,
) -> dict[str, Any]:
    """`rows` are all the folder's. `facts` are the scores that cannot be worked out from them."""
    for row in rows:
        row.may_remember = bool(cutoff and row.asof and parse_instant(row.asof) < cutoff)
    scores = summary(rows) | dict(facts) | {"model_cutoff": show(cutoff) if cutoff else None}
    scores["forecastbench"] = (
        round_scores(rows, resolved) if resolved and not (plan.every or plan.episode) else None
    )
    scores["episode"] = episode_scores(rows)
    if len(agents := by_agent(rows)) > 1:
        scores["by_agent"] = {name: summary(own) for name, own in agents.items()}
    folder.finish(rows, scores)
    write_whole(folder.path / REPORT, report(plan, rows, read_calls(folder.path), scores))
    return scores


async def score_backtest(
    folder: FileName,
    resolutions: FileName,
    *,
    judge: bool = False,
    encoding: str = "",
    date_format: str = "",
    warn: Callable[[str], None] = to_stderr,
) -> dict[str, Any]:
    """Score stored forecasts, and run no agent. Raises SetupError or OSError.

    Returns what `backtest score --json` prints.
    """
    plan = read_plan(path := Path(folder)).model_copy(update={"format": FORMAT})
    with opened(path, plan) as stored:
        if not (rows := list(stored.rows.values())):
            raise SetupError(f"{path} holds no forecast yet.")
        resolved = resolve(rows, Path(resolutions), warn, encoding, date_format)
        if judge:
            stored.begin(again=set())
            await _judge(rows, stored, warn)
        before = read_scores(path)
        facts = {"not_run": 0, "left_out": {}, "room": plan.room or ""}
        facts |= {name: before[name] for name in facts if name in before}
        cutoff = read_time(before.get("model_cutoff"))
        return write_scores(stored, plan, rows, facts, cutoff, resolved)


async def _judge(rows: Sequence[ItemResult], folder: Folder, warn: Callable[[str], None]) -> None:
    from toolrooms.agents.backtests.scratch import scratch_settings
    from toolrooms.server import Server

    with TemporaryDirectory(prefix="toolrooms-") as scratch:
        settings = scratch_settings(load_settings(), Path(scratch), world="default")
        configure_logging(settings, in_library=True)
        recorder = Recorder(folder.recording, settings.redact)
        async with Server(settings, recorder=recorder, runs_only=True) as server:
            try:
                await server.tools.chat.prepare()
            except Failure as failure:
                raise SetupError(f"--judge needs a model. {failure.message}") from None
            await judge_rows(rows, server.tools, folder, warn)
