"""Running items side by side, each in a run of its own, until they or the budget are used up."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import inf
from time import monotonic

from toolrooms.agents.backtests.agents import Agent
from toolrooms.agents.backtests.folder import Folder
from toolrooms.agents.backtests.items import BacktestItem, Failed, ItemResult
from toolrooms.agents.backtests.replayed import Replayed
from toolrooms.engine.failures import SetupError
from toolrooms.engine.tasks import end_all
from toolrooms.engine.text import duration, shorten
from toolrooms.engine.tools import Tools
from toolrooms.engine.upstream.recording import Asker
from toolrooms.world.runs.run import Run
from toolrooms.world.runs.runs import Runs

_GAPS = ("upstream_failed", "spend_cap", "rate_limited", "internal", "script_failed")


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

    async def run(
        self, items: Sequence[BacktestItem], parallel: int, on_row: Callable[[ItemResult], None]
    ) -> None:
        waiting = deque(items)

        async def work() -> None:
            while waiting and not self._spent():
                on_row(await self._one(waiting.popleft()))

        workers = [asyncio.create_task(work()) for _ in range(parallel)]
        try:
            await asyncio.gather(*workers)
        finally:
            await end_all(workers)

    def _spent(self) -> bool:
        """The ledger's cap is what is left of the budget, but starts afresh at midnight."""
        over = 0 < self.budget < inf and sum(self.folder.spent.values()) >= self.budget
        return over or self.tools.spend.at_cap()

    async def _one(self, item: BacktestItem) -> ItemResult:
        began, recorder, failed = monotonic(), self.tools.recorder, None
        run = await self.runs.open(item.asof, self.room, seconds=inf)
        asker = Asker(item.item, on_replayed_cost=self.tools.spend.count_replayed)
        with recorder.asking(run.visitor.id, asker), run:
            try:
                await self._attempt(item, run)
            except Failed as error:
                failed = error
        if recorder.fault:
            raise SetupError(f"Cannot write the recording: {recorder.fault.strerror}.")
        replayed = self.replayed.rows.get(item.item)
        recorded_failure = replayed.failure if replayed else None
        if asker.unrecorded and recorded_failure == "timeout":
            failed = Failed("timeout", "It timed out when recorded, and the recording ends there.")
        elif asker.unrecorded and failed:
            failed = Failed("unrecorded", f"It asked what was never recorded. {failed.detail}")
        elif asker.capped and (self.tools.spend.at_cap() or recorded_failure == "budget"):
            failed = Failed("budget", "The budget ran out while it worked.")
        row = ItemResult(**item.for_agent(), outcome=item.outcome, calls=len(run.calls))
        row.unrecorded = asker.unrecorded
        row.degraded = list(dict.fromkeys(_gaps(run)))
        row.dollars = round(run.dollars + self.folder.spent.get(item.item, 0), 6)
        row.seconds = round(monotonic() - began, 3)
        if failed:
            row.failure, row.detail = failed.cause, self.tools.settings.redact(failed.detail)
        elif run.forecast:
            row.forecast, row.reason = run.forecast.probability, run.forecast.reason
        calls = [call.model_dump(mode="json", warnings=False) for call in run.calls]
        row.inexact = self.replayed.difference(item.item, calls)
        await self.folder.add(row, calls)
        return row

    async def _attempt(self, item: BacktestItem, run: Run) -> None:
        try:
            async with asyncio.timeout(self.timeout):
                said = await self.agent(item, run)
        except TimeoutError:
            raise Failed("timeout", f"The agent took over {duration(self.timeout)}.") from None
        if run.forecast is None:
            raise Failed("no_forecast", f"The agent ended with no forecast.\n{said}".strip())


def _gaps(run: Run) -> Iterator[str]:
    """What an outside fault kept from the agent. Its own mistakes, and finding nothing, are not."""
    for call in run.calls:
        error, verb = call.reply["error"], shorten(call.command, 60)
        if error and error["code"] in _GAPS:
            yield f"{verb}: {shorten(error['message'], 300)}"
        elif not error:
            if partial := call.reply["data"].get("partial"):
                yield f"{verb}: {shorten(str(partial), 300)}"
            for trouble in call.reply["trouble"]:
                if trouble["kind"] == "degraded" or trouble.get("retry_after"):
                    yield f"{verb}: {trouble['source']}: {shorten(trouble['message'], 300)}"
