"""`toolrooms.backtest`: the command, for a caller in Python."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from datetime import date
from os import fspath
from pathlib import Path
from typing import Any, TypedDict, Unpack

from toolrooms.agents.backtests.agents import GivenAgent
from toolrooms.agents.backtests.backtest import carry_out
from toolrooms.agents.backtests.calling import FileName, to_stderr
from toolrooms.agents.backtests.request import Backtest
from toolrooms.engine.bounds import parse_instant
from toolrooms.engine.failures import SetupError


class BacktestFlags(TypedDict, total=False):
    """The command's other flags."""

    room: str | None
    parallel: int
    limit: int | None
    timeout: float
    budget: float | None
    extend: bool
    retry_failed: bool
    encoding: str
    date_format: str
    every: str | None
    group: bool
    max_calls: int | None
    judge: bool
    episode: str | None
    step: str | None
    team: bool


async def backtest(
    questions: FileName,
    agent: GivenAgent | Sequence[GivenAgent],
    out: FileName,
    *,
    corpus: str | Sequence[str] = (),
    source: str | Sequence[str] = (),
    world: FileName | None = None,
    resolutions: FileName | None = None,
    replay: FileName | None = None,
    model_cutoff: str | date | None = None,
    warn: Callable[[str], None] = to_stderr,
    **flags: Unpack[BacktestFlags],
) -> dict[str, Any]:
    """The scores that `--json` prints. Raises SetupError or OSError.

    `agent` is an async function of a `Rollout`, a command or "builtin"; for an episode, it may be a
    list of them. Each other flag of the command is a keyword, as in `retry_failed=True`.
    """
    agents = [agent] if isinstance(agent, str) or not isinstance(agent, Sequence) else agent
    try:
        cutoff = parse_instant(str(model_cutoff)) if model_cutoff else None
    except ValueError as error:
        raise SetupError(f"model_cutoff: {error}.") from None
    request = Backtest(
        Path(questions),
        tuple(agents),
        Path(out),
        corpora=(corpus,) if isinstance(corpus, str) else tuple(corpus),
        sources=(source,) if isinstance(source, str) else tuple(source),
        world=fspath(world) if world else None,
        resolutions=Path(resolutions) if resolutions else None,
        replay=Path(replay) if replay else None,
        cutoff=cutoff,
        in_library=True,
        **flags,
    )
    return await carry_out(request, lambda done, total: nullcontext(lambda row: None), warn)
