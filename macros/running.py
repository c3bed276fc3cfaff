"""One run of a macro: its steps go through the dispatcher in order, and it gives one reply."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from toolrooms.connectors.verbs import CONNECT_CALL
from toolrooms.engine.failures import Denied, Failure, ScriptFailed, TooLarge, UnknownCommand, Usage
from toolrooms.engine.text import clean
from toolrooms.macros.body import FORMS, Body, read_body
from toolrooms.macros.step import ERROR, Each, If, Step, Typed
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
    step: int
    """Its number in the body."""


class Ran(Result):
    """Beside `steps`, it has the fields of the data of the last step that it shows."""

    model_config = ConfigDict(extra="allow")

    steps: list[Done]
    parts: Sequence[Result] = Field(exclude=True)
    """The result of each step that it shows, for a door that draws them."""

    def lines(self) -> Sequence[Line]:
        if lines := [line for part in self.parts for line in part.lines()]:
            return lines
        if self.steps and not any(step.ok for step in self.steps):
            return [Line("No step succeeded.")]
        return [Line("Done.")]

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


Names = dict[str, Any]
"""What only the inside of a step has: the items of `each`, and an `else`'s error."""


class MacroRun:
    def __init__(
        self,
        call: Call,
        body: Body,
        steps: Steps,
        values: Mapping[str, str | Typed],
        published: bool,
        options: Mapping[str, str],
    ) -> None:
        self._call, self._steps, self._values, self._published = call, steps, values, published
        self._body, self._options = body, options
        self._index = 0
        """Of the step that is under way."""
        self._results: dict[str, Any] = {}
        self._done: list[Done] = []
        self._parts: list[Result] = []
        self._chars = 0

    async def through(self) -> Ran:
        try:
            for index, step in enumerate(self._body.steps):
                if not step.is_else:
                    await self._take(index, 0, {})
        except Failure as failure:
            self._steps.settle(handled=False)
            raise self._stopped(failure) from None
        except asyncio.CancelledError:
            self._add_to_interruption()
            raise
        self._call.more = self._call.entity.more
        data = self._parts[-1].model_dump(mode="json") if self._parts else {}
        data.update(steps=self._done, parts=self._parts)
        return Ran.model_construct(**data)

    async def _take(
        self, index: int, depth: int, names: Names, kept: list[Any] | None = None
    ) -> None:
        """A step, from its clause at `depth` on. Under `let ... each`, results go into `kept`."""
        self._index, step = index, self._body.steps[index]
        if depth == len(step.clauses):
            found = await self._once(step, self._results | names)
            if kept is not None:
                kept.append(found)
            elif step.let:
                self._results[step.let] = found
        elif isinstance(loop := step.clauses[depth], Each):
            await self._each(index, depth, loop, names)
        elif (error := await self._guarded(index, depth, names, kept)) and depth == step.decider:
            for later in self._body.elses(index):
                await self._take(later, 0, names | error)

    async def _guarded(
        self, index: int, depth: int, names: Names, kept: list[Any] | None
    ) -> Names | None:
        """Go through an `if` or a `try`. If the step is skipped or fails, give `else` its error."""
        await asyncio.sleep(0)  # A path may take a while, and no command need follow it.
        clause, known = self._body.steps[index].clauses[depth], self._results | names
        if isinstance(clause, If) and not clause.is_met(self._values, known):
            unmet = {"code": "unmet", "message": f"The condition {clause.written} is not met."}
            return {ERROR: known.get(ERROR, unmet)}
        try:
            await self._take(index, depth + 1, names, kept)
        except Failure as failure:
            if isinstance(clause, If) or not self._steps.may_catch(failure):
                raise
            return {ERROR: self._caught(failure)}
        return None

    async def _each(self, index: int, depth: int, loop: Each, names: Names) -> None:
        step, totals, kept = self._body.steps[index], self._steps.totals, list[Any]()
        items = self._items(loop, self._results | names)
        for item in items:
            before = totals.steps
            await self._take(index, depth + 1, names | {loop.name: item}, kept)
            if totals.steps == before:  # Or loops of skipped steps would have no limit.
                totals.step()
        if step.let:
            self._results[step.let] = kept
        elif not items:
            self._parts.append(NoItems(path=loop.over.text))

    def _caught(self, failure: Failure) -> dict[str, str]:
        self._done.append(failed := self._under_way(failure))
        self._steps.totals.hold(len(failure.message))
        self._steps.settle(failure.trouble(failed.verb), handled=True)
        return {"code": failure.code, "message": clean(failure.message)}

    def _items(self, loop: Each, known: Names) -> list[Any]:
        items, path = loop.over.find(known), loop.over.text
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
        if step.fails:
            raise ScriptFailed(clean(placeholders.fill(line)).strip() or "The macro gave up.")
        verb, rest = self._resolve(step, line)
        # A failure's message may quote a private reply, so reading it counts as a `let` does.
        captured = bool(step.let) or self._body.reads_error_of(self._index)
        with self._steps.attempt():
            reply = await self._steps.run(verb, rest, placeholders, captured=captured)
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
            if step.word.rstrip(":") in FORMS:
                unknown.message = not_understood(self._body, step)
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
        self._done.append(Done(verb=gist(step.outline), ok=True, text=text, step=self._index + 1))

    def _under_way(self, failure: Failure) -> Done:
        step = self._body.steps[self._index]
        verb = "fail" if step.fails else gist(step.outline)
        return Done(verb=verb, ok=False, text=failure.message, step=self._index + 1)

    def _stopped(self, failure: Failure) -> Failure:
        before, last, total = self._done, self._under_way(failure), len(self._body.steps)
        if total > 1 or before:
            where = f"{self._call.verb.name} stopped at step {last.step} of {total} ({last.verb})"
            shown = [one.text for one in before if one.ok and one.text]
            message = "\n".join([*shown, f"{where}: {failure.message}", *self._had_run()])
            failure = Stopped(failure, message) if before else failure
            failure.message = message
        failure.data = failure.data | {"steps": [one.model_dump() for one in (*before, last)]}
        return failure

    def _add_to_interruption(self) -> None:
        """The dispatcher replies with the session's cause, which other commands may share."""
        running, task = self._call.session.running, asyncio.current_task()
        if task and (why := running.get(task)) and self._done:
            message = "\n".join([why.message, *self._had_run()])
            steps = [one.model_dump() for one in self._done]
            running[task] = type(why)(message, data={"steps": steps})

    def _had_run(self) -> list[str]:
        """One line, or none if no step had."""
        told = []
        for (number, verb, ok), same in groupby(
            sorted((one.step, one.verb, one.ok) for one in self._done)
        ):
            count = len(list(same))
            notes = ([] if ok else ["failed"]) + ([f"{count} times"] if count > 1 else [])
            told.append(f"{number} ({', '.join([verb, *notes])})")
        return [f"Steps of {self._call.verb.name} that had run: {', '.join(told)}."] if told else []


def not_understood(body: Body, step: Step) -> str:
    """Why a step that begins with a keyword was read as a verb."""
    try:
        read_body(body.text)
    except Failure as wrong:
        return wrong.message
    return f"That step is not understood. Write it as: {FORMS[step.word.rstrip(':')]}"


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
