"""A run as Python code holds it: a prompt, tools to call, and a score."""

from asyncio import Semaphore
from collections.abc import Sequence
from contextlib import nullcontext
from copy import deepcopy
from functools import cached_property
from typing import Any

from toolrooms.agents.backtests.items import BacktestItem
from toolrooms.agents.backtests.prompts import Briefing, for_program, prompt, task
from toolrooms.agents.backtests.results import ItemResult
from toolrooms.world.dispatch.tool_schemas import tool_description, tool_inputs
from toolrooms.world.reply import Reply
from toolrooms.world.runs.run import Run


class Rollout:
    """Get one from `Environment.run`, or as the argument of an agent that is a function."""

    def __init__(
        self,
        items: Sequence[BacktestItem],
        run: Run,
        briefing: Briefing | None = None,
        places: Semaphore | None = None,
    ) -> None:
        """Each call waits for one of the `places`, which other rollouts share."""
        self._place = places or nullcontext()
        self._items, self._run, self._briefing = items, run, briefing
        self._verbs = run.tool_verbs(run.world.layout.rooms[run.room])

    @cached_property
    def prompt(self) -> str:
        """The task and the question in words, for a model."""
        if self._briefing:
            return self._briefing.text
        return f"{task(self._items)}\n\n{prompt(self._items)}"

    @cached_property
    def item(self) -> dict[str, Any]:
        """What a program that is an agent reads from its standard input. It has no outcome."""
        return self._briefing.data if self._briefing else for_program(self._items)

    @cached_property
    def tools(self) -> list[dict[str, Any]]:
        """Each has a `name`, a `description`, and its `parameters` as a JSON Schema."""
        return [
            {
                "name": name,
                "description": tool_description(verb),
                "parameters": deepcopy(tool_inputs(verb)),  # Frameworks edit schemas in place.
            }
            for name, verb in self._verbs.items()
        ]

    async def call(self, tool: str, /, **arguments: Any) -> str:
        """The reply's text. A refusal is text too, so that a model can mend its call."""
        return (await self._reply(tool, arguments)).text

    async def reply(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        """The whole reply, with `ok` and `data`. With no arguments, `tool` may be a line."""
        return (await self._reply(tool, arguments)).wire()

    async def _reply(self, tool: str, arguments: dict[str, Any]) -> Reply:
        name = verb.name if (verb := self._verbs.get(tool)) else tool
        async with self._place:
            return await self._run.dispatcher.run(self._run.session, name, arguments or None)

    @property
    def result(self) -> ItemResult:
        """Its first item's row, as in forecasts.jsonl: `forecast`, `reason` and `scores`."""
        row = ItemResult.of(self._items[0], self._run.forecasts)
        row.calls, row.dollars = self._run.calls_noted, self._run.dollars
        return row

    @property
    def score(self) -> float | None:
        """Higher is better and 1 is perfect. It is 0 with no forecast, and None with no outcome."""
        return self.result.reward
