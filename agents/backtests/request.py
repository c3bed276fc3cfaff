"""What a backtest is asked to do: its flags, and which of them go together."""

from dataclasses import dataclass, replace
from datetime import datetime
from math import inf
from pathlib import Path
from typing import Self

from toolrooms.agents.backtests import selection
from toolrooms.agents.backtests.agents import BUILTIN, GivenAgent
from toolrooms.agents.backtests.episodes.timetable import Timetable
from toolrooms.agents.backtests.folder import BacktestPlan
from toolrooms.engine.failures import SetupError


@dataclass(frozen=True)
class Backtest:
    """What to run. Raises SetupError for a wrong value."""

    questions: Path
    agents: tuple[GivenAgent, ...]
    """Several only in an episode."""
    out: Path
    resolutions: Path | None = None
    world: str | None = None
    room: str | None = None
    corpora: tuple[str, ...] = ()
    """In place of a world and room: one room that searches these."""
    parallel: int = 4
    limit: int | None = None
    timeout: float = 600
    budget: float | None = None
    replay: Path | None = None
    extend: bool = False
    retry_failed: bool = False
    cutoff: datetime | None = None
    encoding: str = ""
    date_format: str = ""
    sources: tuple[str, ...] = ()
    every: str | None = None
    group: bool = False
    max_calls: int | None = None
    judge: bool = False
    episode: str | None = None
    step: str | None = None
    team: bool = False
    in_library: bool = False
    """True when called from a Python program, whose logging set-up must be left alone."""

    def __post_init__(self) -> None:
        if not self.agents or self.parallel < 1 or (self.limit is not None and self.limit < 1):
            raise SetupError("Give an agent, and 1 or more for parallel and limit.")
        if not 0 < self.timeout < inf:
            raise SetupError("--timeout must be a number of seconds over 0.")
        if self.budget is not None and not 0 <= self.budget < inf:
            raise SetupError("--budget must be a number of dollars, 0 or more.")
        if self.every is not None:
            selection.step_of(self.every)
        if self.corpora and (self.world or self.room):
            raise SetupError(
                "--corpus makes a room of its own, so it cannot go with --world or --room."
            )
        if self.extend and not self.replay:
            raise SetupError("--extend adds to a recording: name one with --replay DIR.")
        if self.replay and self.replay.resolve() == self.out.resolve():
            raise SetupError(
                "--out must be another folder than --replay, whose results it would replace."
            )

    @property
    def offline(self) -> bool:
        return self.replay is not None and not self.extend

    @property
    def commands(self) -> list[str]:
        return [agent for agent in self.agents if isinstance(agent, str) and agent != BUILTIN]

    def timetable(self, now: datetime) -> Timetable | None:
        """The dates of `--episode`. Raises SetupError for flags that do not go together."""
        if (len(self.agents) > 1 or self.step or self.team) and (self.every or not self.episode):
            raise SetupError(
                "Several --agent, --step and --team are for an --episode START..END, "
                "with no --every."
            )
        if self.team and len(self.agents) < 2:
            raise SetupError("--team needs several --agent.")
        if self.episode is None:
            return None
        return Timetable.parse(self.episode, self.every or self.step or "1d", now)

    def as_recorded(self, was: BacktestPlan) -> Self:
        """A replay takes from its recording each flag that it is not given."""
        if self.corpora or (was.corpora and (self.world or self.room)):
            placed = self
        elif was.corpora:
            placed = replace(self, corpora=was.corpora)
        else:
            placed = replace(self, world=self.world or was.world, room=self.room or was.room)
        return replace(
            placed,
            every=self.every or was.every,
            group=self.group or was.group,
            max_calls=was.max_calls if self.max_calls is None else self.max_calls,
            judge=self.judge or was.judge,
            episode=self.episode or was.episode,
            step=self.step or was.step,
            team=self.team or (was.team and len(self.agents) > 1),
        )
