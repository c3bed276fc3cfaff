"""One run of a macro: its steps go through the dispatcher in order, and it gives one reply."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from toolrooms.connectors.verbs import CONNECT_CALL
from toolrooms.engine.failures import Denied, Failure, TooLarge, UnknownCommand, Usage
from toolrooms.macros.body import KEYWORDS, Body, Loop, Step, Typed
from toolrooms.world.call import Call
from toolrooms.world.dispatch.placeholders import PLACEHOLDER
from toolrooms.world.dispatch.resolver import MARKS
from toolrooms.world.dispatch.steps import Steps, Stopped, bound_data
from toolrooms.world.reply import Reply
from toolrooms.world.verb import Verb
from toolrooms.world.view import Line, Result, View

MAX_ITEMS = 50
MAX_REPLY_CHARS = 200_000

_WRITTEN_CALL = replace(CONNECT_CALL, needs="player", safe=True)
"""A published macro may call the tools that are written in its body, whoever runs it."""


class Done(BaseModel, defer_build=True):
    verb: str
    ok: bool
    text: str
    """Empty for a `let`."""


class Ran(Result):
    """Beside `steps`, it has the fields of the data of the last step that it shows."""

    model_config = ConfigDict(extra="allow")

    steps: list[Done]
    parts: Sequence[Result] = Field(exclude=True)
    """The result of each step that it shows, for a door that draws them."""

    def lines(self) -> Sequence[Line]:
        return [line for part in self.parts for line in part.lines()] or [Line("Done.")]

    def as_views(self) -> Sequence[View]:
        return [view for part in self.parts for view in part.as_views()] or self.lines()

    def next_steps(self) -> Sequence[str]:
        return self.parts[-1].next_steps() if self.parts else ()

    def is_bulky(self) -> bool:
        return any(part.is_bulky() for part in self.parts)


class NoItems(Result):
    path: str = Field(exclude=True)

    def lines(self) -> Sequence[Line]:
        return [Line(f"There is nothing in {self.path}.", "dim")]


class MacroRun:
    def __init__(
        self,
        call: Call,
        steps: Steps,
        values: Mapping[str, str | Typed],
        published: bool,
        options: Mapping[str, str],
    ) -> None:
        self._call, self._steps, self._values, self._published = call, steps, values, published
        self._options = options
        self._results: dict[str, Any] = {}
        self._done: list[Done] = []
        self._parts: list[Result] = []
        self._chars = 0

    async def through(self, body: Body) -> Ran:
        for number, step in enumerate(body.steps, 1):
            try:
                await self._take(step)
            except Failure as failure:
                raise self._stopped(failure, step, number, len(body.steps)) from None
        self._call.more = self._call.entity.more
        data = self._parts[-1].model_dump(mode="json") if self._parts else {}
        data.update(steps=self._done, parts=self._parts)
        return Ran.model_construct(**data)

    async def _take(self, step: Step) -> None:
        found: Any
        if step.each is None:
            found = await self._once(step, self._results)
        else:
            name, items = step.each.name, self._items(step.each)
            found = [await self._once(step, self._results | {name: item}) for item in items]
            if not (items or step.let):
                self._parts.append(NoItems(path=step.each.over.text))
        if step.let:
            self._results[step.let] = found

    def _items(self, loop: Loop) -> list[Any]:
        items, path = loop.over.find(self._results), loop.over.text
        if not isinstance(items, list):
            raise Usage(f"each needs a list, and {path} is not one.")
        if len(items) > MAX_ITEMS:
            raise TooLarge(
                f"each takes at most {MAX_ITEMS} items, and {path} has {len(items):,}. "
                f"For the first ones, write: {path} | [:{MAX_ITEMS}]"
            )
        return items

    async def _once(self, step: Step, results: Mapping[str, Any]) -> dict[str, Any] | None:
        """For a `let`, it returns what is to be bound."""
        line, placeholders = step.expand(self._values, results)
        verb, rest = self._resolve(step, line)
        reply = await self._steps.run(verb, rest, placeholders, captured=bool(step.let))
        if reply.failure:
            raise self._as_own(reply.failure) if step.parameters else reply.failure
        self._keep(step, reply)
        return bound_data(reply) if step.let else None

    def _resolve(self, step: Step, line: str) -> tuple[Verb, str]:
        if self._call.world.sealed and written_call(step.outline):
            return _WRITTEN_CALL, line.split(None, 2)[2]
        try:
            verb, rest = self._steps.resolve(line, personal=not self._published)
        except UnknownCommand as unknown:
            if form := KEYWORDS.get(line.split()[0].lower()):
                unknown.message = f"That step is not understood. Write it as: {form}"
            raise
        if self._published and verb is CONNECT_CALL and written_call(step.outline):
            if not all(author.may(verb.needs) for author in self._steps.authors()):
                raise Denied(f"Whoever published this is no {verb.needs} now, so it lends no tool.")
            return _WRITTEN_CALL, rest
        return verb, rest

    def _as_own(self, failure: Failure) -> Failure:
        """The caller typed the macro, so a wrong argument shows the macro's usage."""
        if isinstance(failure, Usage):
            cause = failure.message.partition("Usage: ")[0].rstrip()
            name, colon, fault = cause.partition(": ")
            cause = self._options.get(name, name) + colon + fault
            stop = "" if cause.endswith((".", "?")) else "."
            if cause:
                failure.message = f"{cause}{stop} Usage: {self._call.verb.usage}"
        return failure

    def _keep(self, step: Step, reply: Reply) -> None:
        assert reply.result
        text = reply.text
        if step.let or not isinstance(reply.result, Ran):  # A macro has counted its own steps.
            self._steps.totals.hold(len(text) + len(reply.result.model_dump_json()))
        if step.let:
            text = ""
        elif self._chars and self._chars + len(text) > MAX_REPLY_CHARS:
            raise TooLarge(f"It ran, but a macro's reply may have {MAX_REPLY_CHARS:,} characters.")
        else:
            self._parts.append(reply.result)
        self._chars += len(text)
        self._done.append(Done(verb=gist(step.outline), ok=True, text=text))

    def _stopped(self, failure: Failure, step: Step, number: int, total: int) -> Failure:
        before, last = self._done, Done(verb=gist(step.outline), ok=False, text=failure.message)
        if total > 1:
            where = f"{self._call.verb.name} stopped at step {number} of {total} ({last.verb})"
            shown = [one.text for one in before if one.text]
            message = "\n".join([*shown, f"{where}: {failure.message}"])
            failure = Stopped(failure, message) if before else failure
            failure.message = message
        failure.data = failure.data | {"steps": [one.model_dump() for one in (*before, last)]}
        return failure


def written_call(outline: str) -> tuple[str, str] | None:
    """The connector and tool of a `connect call` step, if no argument has a say in either."""
    words = outline.split(None, 4)[:4]
    if len(words) < 4 or " ".join(words[:2]).lower() != CONNECT_CALL.name:
        return None
    return None if PLACEHOLDER.search(words[2] + words[3]) else (words[2].lower(), words[3])


def gist(outline: str) -> str:
    """What a step does, without its arguments, which may be private."""
    if tool := written_call(outline):
        return " ".join(tool)
    return MARKS.get(outline[0]) or outline.split()[0].lower()
