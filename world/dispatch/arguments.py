"""From the rest of a typed line, or from typed arguments, to a verb's checked arguments."""

import asyncio
import json
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any

from pydantic import ValidationError

from toolrooms.engine.bounds import Now, earliest
from toolrooms.engine.failures import Trouble, Usage, adjusted
from toolrooms.engine.text import shorten
from toolrooms.engine.validation import adapter, explain
from toolrooms.world.call import Call
from toolrooms.world.dispatch import schema_arguments
from toolrooms.world.dispatch.placeholders import NO_PLACEHOLDERS, Given, Placeholders
from toolrooms.world.dispatch.stray_dates import refuse_attempts, warn_of_attempts
from toolrooms.world.dispatch.syntax import Surplus, Syntax, option_named, tokens
from toolrooms.world.verb import Args, Verb
from toolrooms.world.world import World

PATTERN_SECONDS = 1
_REAL_TIME = partial(datetime.now, UTC)


def syntax_of(verb: Verb) -> Syntax:
    """How a line is split for a verb that has no `schema`."""
    words = [name for name, mark in verb.positionals.items() if not mark.rest]
    quoted = any(verb.positionals[name].quoted for name in words)
    return Syntax(verb.options, words, verb.text_argument, quoted=quoted, dates=verb.dates)


class Parser:
    """Reads the arguments of one command."""

    __slots__ = ("_now", "_verb", "notes", "read_the_time", "switched_on")

    def __init__(self, verb: Verb, now: Now = _REAL_TIME) -> None:
        """`now` is what "yesterday" counts from: under a time lock, the lock."""
        self._verb, self._now = verb, now
        self.read_the_time = False
        """Whether a relative date was parsed, so the same line may mean something else later."""
        self.notes: tuple[Trouble, ...] = ()
        """Warnings for the reply about how the arguments were read."""
        self.switched_on: tuple[str, ...] = ()
        """Those of the verb's `switches` that were given as true."""

    def line(self, line: str, placeholders: Placeholders = NO_PLACEHOLDERS) -> Args | Given:
        verb = self._verb
        for switch in verb.switches:
            if f"{switch}:" in line.lower():
                line = self._without(switch, line.lstrip(), placeholders)
        if verb.schema is not None:
            return Given(line, placeholders)
        return self._read(line, placeholders)

    def named(self, given: Mapping[str, Any]) -> Args | Given:
        """Arguments that arrive by name are never read as a line, so their text stays text."""
        verb = self._verb
        for switch in verb.switches:
            if switch in given:
                self._set(switch, given[switch])
                given = {name: value for name, value in given.items() if name != switch}
        if verb.schema is not None:
            return Given(named=given)
        values: dict[str, Any] = {}
        for typed, value in given.items():
            name = (
                typed if typed in verb.positionals else option_named(typed, verb.options) or typed
            )
            if value is None or (isinstance(value, str) and not value.strip()):
                if value is not None and name in verb.dates:
                    self._note(name, f"{name} is empty, so it was left out.")
            elif name in values:
                raise Usage(f"{name} is given twice.")
            else:
                values[name] = value
        args = self._validate(values)
        if verb.tool and not verb.changes:
            self._name_options_in_text(values.get(verb.text_argument or ""))
        return args

    def _name_options_in_text(self, text: object) -> None:
        verb = self._verb
        if not isinstance(text, str) or ":" not in text:
            return
        for token in tokens(text.lstrip(), (*verb.options, *verb.switches), verb.dates):
            warned = any(note.source == token.option for note in self.notes)
            if token.option and token.value and not warned:
                self._note(
                    token.option,
                    f"{shorten(token.typed.strip(), 80)} in {verb.text_argument} was read as text, "
                    f"and not applied. Give {token.option} as an argument of its own.",
                )

    def _without(self, switch: str, line: str, placeholders: Placeholders) -> str:
        at = 0
        for token in tokens(line, (*self._verb.options, switch), self._verb.dates):
            if token.option == switch and token.value:
                self._set(switch, placeholders.fill(token.value))
                return (line[:at] + line[at + len(token.typed) :]).rstrip()
            at += len(token.typed)
        return line

    def _set(self, switch: str, value: object) -> None:
        try:
            if value not in (None, "") and adapter(bool).validate_python(value):
                self.switched_on += (switch,)
        except ValidationError:
            raise Usage(f"{switch} is true or false.") from None

    def _read(self, line: str, placeholders: Placeholders) -> Args:
        verb = self._verb
        if verb.sole_text and (text := placeholders.fill(line.strip())).strip():
            return self._validate({verb.sole_text: text})
        if verb.bound_option:
            self._refuse_stray_dates(line.lstrip(), verb.bound_option)
        try:
            values = syntax_of(verb).read(line, placeholders)
        except Surplus:
            raise Usage(f"That is more than {verb.name} takes. Usage: {verb.usage}") from None
        return self._validate({name: text for name, text in values.items() if text.strip()})

    def _refuse_stray_dates(self, line: str, bound: str) -> None:
        typed = list(tokens(line, self._verb.options, self._verb.dates))
        text = "".join(token.typed for token in typed if not token.option)
        bounded = any(token.option == bound for token in typed)
        refuse_attempts(text, self._verb.dates, bound, self._time, bounded)

    def _validate(self, values: dict[str, Any]) -> Args:
        verb = self._verb
        try:
            args = verb.args.model_validate(values, context={"now": self._time})
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            if first["type"] == "missing":
                problem = f"The argument {first['loc'][-1]} is missing"
            elif first["type"] == "extra_forbidden":
                problem = f"{verb.name} has no argument {first['loc'][-1]}"
            else:
                problem = explain(error)
            raise Usage(f"{problem}. Usage: {verb.usage}") from None
        bound = verb.bound_option
        if bound and isinstance(text := values.get(verb.text_argument or ""), str):

            def latest() -> datetime:
                now, asked = self._time(), getattr(args, bound)
                return (isinstance(asked, datetime) and earliest(now, asked)) or now

            if warning := warn_of_attempts(text, bound, latest):
                self._note(bound, warning)
        return args

    def _time(self) -> datetime:
        self.read_the_time = True
        return self._now()

    def _note(self, argument: str, message: str) -> None:
        self.notes += (adjusted(argument, message),)


async def by_name(call: Call, args: Args | Given) -> dict[str, Any]:
    """A call's arguments as JSON data that `Parser.named` reads back to the same. Raises Usage."""
    if isinstance(args, Args):
        return args.model_dump(mode="json", by_alias=True, exclude_unset=True)
    schema = call.verb.input_schema
    try:
        return await checked_off_loop(call.world, schema_arguments.read(args, schema), schema)
    except Usage as wrong:
        raise schema_arguments.misuse(wrong, call.verb.name, schema) from None


async def checked_off_loop(
    world: World, values: dict[str, Any], schema: schema_arguments.Schema
) -> dict[str, Any]:
    # A regex holds the GIL, so a schema's `pattern` must run in a worker that can be killed.
    if '"pattern' in json.dumps(schema):
        workers = world.tools.workers
        return await workers.run_within(PATTERN_SECONDS, schema_arguments.checked, values, schema)
    return await asyncio.to_thread(schema_arguments.checked, values, schema)
