"""Taking agents through an episode side by side, a day at a time."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from math import inf

from toolrooms.agents.backtests import agents
from toolrooms.agents.backtests.agents import Agent
from toolrooms.agents.backtests.episodes.briefing import briefing, builtin_days
from toolrooms.agents.backtests.episodes.calendar import Calendar
from toolrooms.agents.backtests.episodes.days import FORMAT, DayLived, LoggedBoard, read_days
from toolrooms.agents.backtests.episodes.living import Living, rows_of
from toolrooms.agents.backtests.episodes.team import TEAM, TEAM_BOARD, TEAM_VERBS, Team
from toolrooms.agents.backtests.episodes.timetable import Timetable
from toolrooms.agents.backtests.episodes.verbs import SOLO_VERBS
from toolrooms.agents.backtests.folder import DAYS
from toolrooms.agents.backtests.items import BacktestItem
from toolrooms.agents.backtests.results import Failed
from toolrooms.agents.backtests.runner import Runner
from toolrooms.agents.backtests.wording import failure_text
from toolrooms.engine.bounds import show
from toolrooms.engine.storage.append_log import AppendLog
from toolrooms.engine.tasks import end_all
from toolrooms.engine.text import duration
from toolrooms.world.runs.run import MAX_CALLS

CALLS_A_QUESTION = 50
"""Added to a day's limit on calls for each open question."""
SECONDS_TO_END = 60
"""How long an agent may go on once the episode is over."""


def agent_names(count: int) -> list[str]:
    return [f"Agent{number}" for number in range(1, count + 1)]


def row_name(item: BacktestItem, agent: str, among: int) -> str:
    return f"{agent}/{item.item}" if among > 1 else item.item


def for_each_agent(items: Sequence[BacktestItem], count: int) -> list[BacktestItem]:
    """A copy of each item for each agent, named as its result row is."""
    names = agent_names(count)
    return [replace(item, item=row_name(item, name, count)) for item in items for name in names]


@dataclass
class EpisodeRunner:
    runner: Runner
    """Supplies the runs, folder, limits and replay. Its `timeout` applies to each day."""
    agents: Mapping[str, Agent]
    timetable: Timetable
    items: Sequence[BacktestItem]
    """The items, as `Timetable.place` returned them."""
    team: bool
    warn: Callable[[str], None]
    recorded: Mapping[str, Sequence[DayLived]] = field(default_factory=dict)
    """The days of the episode that is being replayed."""

    async def run(self, retry_failed: bool) -> None:
        """Live the days that are due, and write the rows, unless the budget runs out."""
        folder = self.runner.folder
        self._days = read_days(folder.path / DAYS)
        due = self._due(retry_failed)
        kept = ((name, lived.day) for name in self.agents for lived in self._days[name])
        folder.begin(again=set(), days={(self._run_name(name), show(day)) for name, day in kept})
        with closing(AppendLog(folder.path / DAYS, FORMAT)) as self._log:
            for first, names in due.items():
                if first > self.timetable.start:
                    self.warn(f"Resuming {folder.path} on {show(first)}.")
                if not await self._live(names, first):
                    return
        for name in self.agents:
            rows = rows_of(self._days[name], self.items, self.timetable)
            for row, item in zip(rows, self.items, strict=True):
                row.item, row.group = row_name(item, name, len(self.agents)), self._run_name(name)
            rows[0].dollars = round(folder.spent.get(rows[0].item, 0), 6)
            await folder.add(rows, [])

    def _due(self, retry_failed: bool) -> dict[datetime, list[str]]:
        """The agents with days left, by their first such day.

        Drops the days that will be retried.
        """
        days, lived = self.timetable.days, self._days
        failed = [name for name in self.agents if lived[name] and lived[name][-1].failure]
        for name in failed if retry_failed else ():
            lived[name].pop()
        if self.team and failed and retry_failed:  # What each did later depended on the others.
            kept = min(len(lived[name]) for name in failed)
            for own in lived.values():
                del own[kept:]
        due = defaultdict[datetime, list[str]](list)
        for name in self.agents:
            if len(own := lived[name]) < len(days) and not (own and own[-1].left):
                due[days[len(own)]].append(name)
        return due

    def _run_name(self, agent: str) -> str:
        """The name of the agent's first row, under which its calls, answers and costs are filed."""
        return row_name(self.items[0], agent, len(self.agents))

    async def _live(self, names: Sequence[str], first: datetime) -> bool:
        """Run these agents from day `first` to the end. Returns False if the budget ran out."""
        if self.runner.is_spent():
            return False
        calendar, tasks = Calendar(self.timetable, self.items), dict[Living, asyncio.Task[None]]()
        with ExitStack() as held:
            # Enter a team's departed agents too, since they are the authors of notes to restore.
            everyone = [
                await self._enter(n, calendar, held) for n in (self.agents if self.team else names)
            ]
            team = Team(calendar) if self.team else None
            board = LoggedBoard(TEAM_BOARD, [one.run for one in everyone])
            await board.restore(self._days[TEAM])
            for one in everyone:
                await one.restore(self._days[one.name])
                if one.name not in names:
                    one.leave()
            living = [one for one in everyone if not one.gone]
            turns = {lived.day: lived.turns for lived in self.recorded.get(TEAM, ())}
            try:
                for day in self.timetable.days[self.timetable.days.index(first) :]:
                    self._begin(calendar, day)
                    if team:
                        team.turns, team.recorded_turns = [], list(turns.get(day, ()))
                    tasks = tasks or {one: asyncio.create_task(self._start(one)) for one in living}
                    await self._wait_for_all(calendar, tasks)
                    if any(one.asker.capped for one in living) and self.runner.is_spent():
                        return False
                    shared = DayLived(agent=TEAM, day=day, turns=team.turns) if team else None
                    if shared:
                        shared.notes = await board.changes()
                    living = await self._keep_day(living, shared)
                    if not living:
                        return True
                    if day < self.timetable.end and self.runner.is_spent():
                        return False
                calendar.end()
                await asyncio.wait(tasks.values(), timeout=min(self.runner.timeout, SECONDS_TO_END))
                await self.runner.folder.add_calls([c for one in living for c in one.take_calls()])
                return True
            finally:
                await end_all(tasks.values())

    async def _enter(self, name: str, calendar: Calendar, held: ExitStack) -> Living:
        runner, verbs = self.runner, TEAM_VERBS if self.team else SOLO_VERBS
        asked = [item.asked for item in self.items]
        run = await runner.runs.open(
            calendar.today, runner.room, seconds=inf, asked=asked, verbs=verbs
        )
        held.enter_context(run)
        asker = runner.asker(self._run_name(name), self.agents[name])
        held.enter_context(runner.tools.recorder.asking(run.visitor.id, asker))
        return Living(name, run, calendar, asker)

    def _begin(self, calendar: Calendar, day: datetime) -> None:
        calendar.move_to(day)
        given, usual = self.runner.max_calls, MAX_CALLS + CALLS_A_QUESTION * len(calendar.open)
        for one in calendar.participants:
            one.run.max_calls, one.run.calls_made = usual if given is None else given, 0

    async def _start(self, one: Living) -> None:
        if (agent := self.agents[one.name]) is agents.builtin:
            await one.live(builtin_days(one, self.runner.timeout))
        else:
            await one.live(agent([], one.run, briefing(one, self.team)))

    async def _wait_for_all(
        self, calendar: Calendar, tasks: Mapping[Living, asyncio.Task[None]]
    ) -> None:
        """Wait for the day to end, stopping agents that time out. The built-in one times itself."""
        timed = [one for one in tasks if self.agents[one.name] is not agents.builtin]
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self.runner.timeout):
                    await calendar.until(lambda: all(one.finished for one in tasks))
            if all(one.finished for one in tasks):
                break
            for one in [one for one in timed if not (one.finished or one.waiting_for_team)]:
                limit = duration(self.runner.timeout)
                one.failed = Failed("timeout", f"The agent took over {limit} for one day.")
                tasks[one].cancel()
            await asyncio.gather(
                *(tasks[one] for one in timed if one.failed), return_exceptions=True
            )
        for task in tasks.values():
            if task.done() and not task.cancelled():
                task.result()  # Re-raise any error that is not the agent's own failure.

    async def _keep_day(self, living: Sequence[Living], shared: DayLived | None) -> list[Living]:
        """Store the day, its log line last as the commit marker. Returns the agents that go on."""
        runner, lines = self.runner, []
        runner.check_recording()
        for one in living:
            lived, calls = await one.close_day()
            lived.inexact = runner.replayed.difference(one.asker.name, calls, show(lived.day))
            spent = runner.folder.spent
            spent[one.asker.name] = spent.get(one.asker.name, 0) + one.take_cost()
            await runner.folder.add_calls(calls)
            lines.append(lived)
        going_on = [one for one, lived in zip(living, lines, strict=True) if not lived.left]
        lines += [shared] if shared else []
        await self._log.append({"agents": [lived.model_dump(mode="json") for lived in lines]})
        for lived in lines:
            self._days[lived.agent].append(lived)
        self._tell(lines)
        return going_on

    def _tell(self, lines: Sequence[DayLived]) -> None:
        """Print progress at each tenth of the days, and a line for each agent that has exited."""
        today, total = show(lines[0].day), len(self.timetable.days)
        done = len(self._days[lines[0].agent])
        for lived in lines:
            if lived.failure:
                self.warn(f"{lived.agent} failed on {today}: {failure_text(lived.detail)}")
            elif lived.left and done < total:
                self.warn(f"{lived.agent} ended on {today} without next_day. Its forecasts stand.")
        if done * 10 // total > (done - 1) * 10 // total:
            self.warn(f"{today}: day {done:,} of {total:,} done")
