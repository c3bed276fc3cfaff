"""A backtest's folder: its plan, and the logs from which it resumes."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from toolrooms.agents.backtests.results import ItemResult
from toolrooms.engine.failures import SetupError
from toolrooms.engine.storage.append_log import AppendLog, Record, log_line, read_log
from toolrooms.engine.storage.disk import write_whole
from toolrooms.engine.upstream import recording

FORMAT = 2
"""Format 1 has only yes-or-no questions about the past."""
PLAN, FORECASTS, CALLS = "backtest.json", "forecasts.jsonl", "calls.jsonl"
RECORDING, SCORES, REPORT = "recording.jsonl", "scores.json", "report.html"
DAYS = "episode.jsonl"
OWN_FILES = (PLAN, FORECASTS, CALLS, RECORDING, SCORES, REPORT, DAYS)
_NOTES = ("format", "asked_in_format", "question_set", "round_items", "judge")
"""The fields of a plan that may change on resuming."""


class BacktestPlan(BaseModel, defer_build=True):
    """What must stay the same for a backtest to resume."""

    format: int = FORMAT
    questions: str
    """A digest of the items."""
    agent: str
    model: str
    """The model that the built-in agent uses."""
    world: str
    room: str | None
    corpora: tuple[str, ...] = ()
    """The corpora given with `--corpus`, in place of a world."""
    replay: str | None
    asked_in_format: int = 1
    """The format in which its items were first asked. Resuming and replaying keep it."""
    question_set: str | None = None
    """The name of its ForecastBench round."""
    round_items: int = 0
    every: str | None = None
    group: bool = False
    max_calls: int | None = None
    judge: bool = False
    episode: str | None = None
    step: str | None = None
    team: bool = False
    choice_of_questions: str = ""
    """In an episode, a digest of the questions run, since each may affect the others."""

    def same_task(self, other: "BacktestPlan") -> bool:
        """Whether both plans put the same questions to the same agents.

        The world may have moved.
        """
        ignored = {*_NOTES, "replay", "world"}
        return self.model_dump(exclude=ignored) == other.model_dump(exclude=ignored)


def read_plan(folder: Path) -> BacktestPlan:
    path = folder / PLAN
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise SetupError(f"{path} has format {stored['format']}: upgrade Toolrooms.")
        return BacktestPlan.model_validate(stored)
    except (FileNotFoundError, NotADirectoryError):
        raise SetupError(f"{folder} holds no backtest: it has no {PLAN}.") from None
    except (ValueError, KeyError, TypeError):
        raise SetupError(f"{path} is damaged.") from None


def read_rows(folder: Path) -> dict[str, ItemResult]:
    """Each item's last row."""
    read_plan(folder)
    path = folder / FORECASTS
    try:
        return {line["item"]: ItemResult(**line) for _, line in read_log(path, FORMAT)}
    except (ValidationError, KeyError):
        raise SetupError(f"{path} is damaged: a line is no forecast.") from None


def read_scores(folder: Path) -> dict[str, Any]:
    """The stored scores; empty if the backtest was interrupted before it wrote any."""
    try:
        return dict(json.loads((folder / SCORES).read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):
        raise SetupError(
            f"{folder / SCORES} is damaged. Delete it, and it is made again."
        ) from None


def read_calls(folder: Path) -> Iterator[Record]:
    return (line for _, line in read_log(folder / CALLS, FORMAT))


class Folder:
    """Made by `opened`."""

    def __init__(self, path: Path, recording_log: AppendLog, logs: ExitStack) -> None:
        self.path, self.recording, self._logs = path, recording_log, logs
        for name in (FORECASTS, CALLS):
            (path / name).touch()
        self.rows = read_rows(path)
        self.earlier = recording.Recording(recording_log.path)
        """What was recorded before this start."""
        self.spent = dict(self.earlier.paid)
        """Dollars by item, interrupted attempts included."""
        for row in self.rows.values():  # A recording of format 1 has no payments.
            self.spent[row.item] = max(row.dollars, self.spent.get(row.item, 0))

    def begin(self, again: set[str], days: Collection[tuple[str, str]] | None = None) -> None:
        """Drop the calls of items that were interrupted, or are to be run `again`.

        In an episode, keep only the calls whose `item` and `day` are among the finished `days`.
        """
        done = self.rows.keys() - again
        kept = (
            line
            for line in read_calls(self.path)
            if (line.get("item") in done if days is None else (line["item"], line["day"]) in days)
        )
        write_whole(self.path / CALLS, (log_line(line, FORMAT) for line in kept))
        self._forecasts, self._calls = (
            self._logs.enter_context(closing(AppendLog(self.path / name, FORMAT)))
            for name in (FORECASTS, CALLS)
        )

    async def add(self, rows: Sequence[ItemResult], calls: Sequence[Record]) -> None:
        """Store one run's calls and then its rows, so that an item with a row is complete."""
        await self.add_calls([{"item": rows[0].item, "id": rows[0].id} | call for call in calls])
        await self._forecasts.append(*(row.model_dump() for row in rows))
        for row in rows:
            self.rows[row.item], self.spent[row.item] = row, row.dollars

    async def add_calls(self, calls: Sequence[Record]) -> None:
        if calls:
            await self._calls.append(*calls)

    def finish(self, rows: Sequence[ItemResult], scores: dict[str, Any]) -> None:
        write_whole(self.path / FORECASTS, (log_line(row.model_dump(), FORMAT) for row in rows))
        write_whole(self.path / SCORES, [json.dumps({"format": FORMAT} | scores, indent=2), "\n"])


@contextmanager
def opened(path: Path, plan: BacktestPlan) -> Iterator[Folder]:
    """A new backtest's folder, or one of the same plan to resume. Raises SetupError."""
    path.mkdir(parents=True, exist_ok=True)
    if (path / PLAN).exists():
        _check_resumable(path, plan)
    elif taken := [name for name in OWN_FILES if (path / name).exists()]:
        raise SetupError(f"{path} is no backtest, but has a {taken[0]}. Choose another --out.")
    else:
        _write_plan(path, plan)
    with ExitStack() as logs:
        # The recording's lock serves as the lock on the whole folder.
        log = logs.enter_context(closing(AppendLog(path / RECORDING, recording.FORMAT)))
        folder = Folder(path, log, logs)
        if read_plan(path) != plan:
            _write_plan(path, plan)
        yield folder


def _write_plan(path: Path, plan: BacktestPlan) -> None:
    # Under an ASCII locale a command or a path may hold surrogates, which only `json` escapes.
    write_whole(path / PLAN, [json.dumps(plan.model_dump(), indent=2), "\n"])


def _check_resumable(path: Path, plan: BacktestPlan) -> None:
    """Raise SetupError if the plan changed, unless nothing had finished under the old one."""
    was = read_plan(path)
    changed = [name for name, value in plan if value != getattr(was, name) and name not in _NOTES]
    has_days = (path / DAYS).exists() and (path / DAYS).stat().st_size
    if changed and (has_days or ((path / FORECASTS).exists() and read_rows(path))):
        raise SetupError(
            f"{path} holds a backtest that differs in its {' and '.join(changed)}. "
            "Choose another --out. To score its forecasts: toolrooms backtest score --help"
        )
