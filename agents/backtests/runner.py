"""Running items side by side, each in a run of its own, until they or the budget are used up."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import inf
from time import monotonic

from toolrooms.agents.backtests import evidence
from toolrooms.agents.backtests.agents import Agent, builtin
from toolrooms.agents.backtests.folder import Folder
from toolrooms.agents.backtests.items import BacktestItem
from toolrooms.agents.backtests.replayed import Replayed
from toolrooms.agents.backtests.results import Failed, ItemResult
from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import SetupError
from toolrooms.engine.models import chat
from toolrooms.engine.tasks import side_by_side
from toolrooms.engine.text import duration
from toolrooms.engine.tools import Tools
from toolrooms.engine.upstream.recording import Asker
from toolrooms.world.runs.run import Run
from toolrooms.world.runs.runs import Runs


@dataclass
class Runner:
    runs: Runs
    tools: Tools
    folder: Folder
    agent: Agent
    room: str | None
    timeout: float
    budget: float = inf
    replayed: Replayed = field(default_factory=Replayed)
    max_calls: int | None = None

    async def run(
        self,
        groups: Sequence[Sequence[BacktestItem]],
        parallel: int,
        on_row: Callable[[ItemResult], None],
    ) -> None:
        """Run each group of items, which have one date, in one shared run."""
        waiting = deque(groups)

        async def work() -> None:
            while waiting and not self.is_spent():
                for row in await self._one(waiting.popleft()):
                    on_row(row)

        await side_by_side(work, parallel)

    def asker(self, name: str, agent: Agent) -> Asker:
        """Make the `Asker` under which a run's questions are recorded.

        The built-in agent's model calls may be replayed by position, since a release may reword its
        prompt. A user's agent that asks something else may be a different agent.
        """
        in_order = chat.SOURCE if agent is builtin and self.replayed.same_task else ""
        return Asker(name, in_order=in_order, on_replayed_cost=self.tools.spend.count_replayed)

    def check_recording(self) -> None:
        if fault := self.tools.recorder.fault:
            raise SetupError(f"Cannot write the recording: {fault.strerror}.")

    def is_spent(self) -> bool:
        """Whether the budget is spent. The ledger's cap is not enough, as it resets at midnight."""
        over = 0 < self.budget < inf and sum(self.folder.spent.values()) >= self.budget
        return over or self.tools.spend.at_cap()

    async def _one(self, items: Sequence[BacktestItem]) -> list[ItemResult]:
        if not self.tools.recorder.offline:
            now = Clock().now()
            items = [one.at(now) for one in items]
        item, asked = items[0], [one.asked for one in items]
        began, recorder, failed, said = monotonic(), self.tools.recorder, None, ""
        run = await self.runs.open(item.lock, self.room, seconds=inf, asked=asked)
        if self.max_calls is not None:
            run.max_calls = self.max_calls
        asker = self.asker(item.item, self.agent)
        with recorder.asking(run.visitor.id, asker), run:
            try:
                said = await self._attempt(items, run)
            except Failed as error:
                failed = error
        rows, gaps = [ItemResult.of(one, run.forecasts) for one in items], await evidence.gaps(run)
        for one, row in zip(items, rows, strict=True):
            row.unrecorded, row.degraded = asker.unrecorded, gaps
            row.recall = await evidence.recall(run, one.gold_docs)
            row.group = item.item if len(items) > 1 else ""
            row.dollars = self.folder.spent.get(row.item, 0)
            unanswered = Failed("no_forecast", f"The agent ended with no forecast.\n{said}".strip())
            own = failed or (unanswered if row.forecast is None else None)
            if cause := self._cause(row, own, asker):
                row.failure, row.detail = cause.cause, self.tools.settings.redact(cause.detail)
                row.forecast, row.reason, row.history = None, "", []
        self.check_recording()
        first = rows[0]
        first.calls, first.dollars = len(run.calls), round(run.dollars + first.dollars, 6)
        first.seconds = round(monotonic() - began, 3)
        calls = [call.model_dump(mode="json", warnings=False) for call in run.calls]
        first.inexact = self.replayed.difference(item.item, calls)
        await self.folder.add(rows, calls)
        return rows

    async def _attempt(self, items: Sequence[BacktestItem], run: Run) -> str:
        try:
            async with asyncio.timeout(self.timeout):
                return await self.agent(items, run)
        except TimeoutError:
            raise Failed("timeout", f"The agent took over {duration(self.timeout)}.") from None

    def _cause(self, row: ItemResult, failed: Failed | None, asker: Asker) -> Failed | None:
        """The real cause of a failure, which may be a gap in the recording or the budget."""
        replayed = self.replayed.rows.get(row.item)
        recorded_failure = replayed.failure if replayed else None
        if asker.unrecorded and recorded_failure == "timeout":
            return Failed("timeout", "It timed out when recorded, and the recording ends there.")
        if asker.unrecorded and failed:
            return failed.as_unrecorded()
        if asker.capped and (self.tools.spend.at_cap() or recorded_failure == "budget"):
            return Failed("budget", "The budget ran out while it worked.")
        return failed
