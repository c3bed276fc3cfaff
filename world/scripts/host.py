"""The server's side of `ctx`, for one run of a script."""

import asyncio
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, get_type_hints
from urllib.parse import quote

from pydantic import ValidationError

from toolrooms.engine.failures import Failure, ScriptFailed
from toolrooms.engine.storage.store import StoreError
from toolrooms.engine.text import one_line, shorten
from toolrooms.engine.validation import adapter, cause
from toolrooms.world.scripts.outside import Outside
from toolrooms.world.scripts.room_store import MAX_BYTES, Draft
from toolrooms.world.scripts.sandbox import ScriptError

MAX_CALLS = 500
MAX_OUTSIDE_CALLS = 10
MAX_SAYINGS = 10
MAX_SAID_CHARS = 2000

Answers = dict[tuple[str, str, int], "asyncio.Task[Any]"]


class Host:
    def __init__(self, draft: Draft, outside: Outside, answers: Answers) -> None:
        """`answers` outlives the run, so that running again does not repeat an outside call."""
        self._answers, self._steps = answers, outside.steps
        self._plain = _by_name(draft.get, draft.set, draft.keys, outside.present)
        self._plain |= _by_name(self.say, self.fail, self.quote)
        self._awaited = _by_name(outside.run, outside.http_get, outside.search, outside.read)
        self._awaited |= _by_name(outside.call, outside.request)
        self.functions = {"_host": self._do, "_outside": self._ask}
        self.sayings: list[str] = []
        self.failures: dict[str, Failure] = {}
        """Failures raised into the script, keyed by the error text that it saw."""
        self.fatal: Exception | None = None
        """An error that ends the command even if the script catches it."""
        self._calls = 0
        self._asked: list[tuple[str, str]] = []

    def _do(self, name: object, packed: object) -> str:
        with self._answering(name, packed) as call:
            function = self._plain[call[0]]
            return json.dumps(function(*_arguments(function, call[1])))

    async def _ask(self, name: object, packed: object) -> str:
        with self._answering(name, packed) as call:
            function, key = self._awaited[call[0]], (*call, self._asked.count(call))
            self._asked.append(call)
            if len(self._asked) > MAX_OUTSIDE_CALLS:
                raise ScriptError(f"it made more than {MAX_OUTSIDE_CALLS} outside calls")
            if key not in self._answers:
                attempt = self._attempt(function, _arguments(function, call[1]))
                self._answers[key] = asyncio.create_task(attempt)
            return json.dumps(await asyncio.shield(self._answers[key]))

    async def _attempt(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        with self._steps.attempt():
            return await function(*arguments)

    @contextmanager
    def _answering(self, name: object, packed: object) -> Iterator[tuple[str, str]]:
        try:
            self._calls += 1
            if self.fatal:
                raise self.fatal
            if self._calls > MAX_CALLS:
                raise ScriptError(f"it called ctx more than {MAX_CALLS} times")
            if not (isinstance(name, str) and isinstance(packed, str)):
                raise TypeError("use ctx to reach the server")
            if len(packed) > 2 * MAX_BYTES:
                raise ScriptError(f"it passed ctx more than {2 * MAX_BYTES >> 20} MiB at once")
            yield name, packed
        except (ScriptError, ScriptFailed, StoreError) as error:
            self.fatal = error
            raise RuntimeError(str(error)) from None
        except Failure as failure:
            told = f"{failure.code}: {failure.message}"
            self.failures[f"RuntimeError: {told}"] = failure
            raise RuntimeError(told) from None

    def say(self, text: str) -> None:
        if len(self.sayings) == MAX_SAYINGS or len(text) > MAX_SAID_CHARS:
            raise ScriptError(f"it may say {MAX_SAYINGS} lines of {MAX_SAID_CHARS:,} characters")
        self.sayings.append(one_line(text))

    def fail(self, text: str) -> None:
        raise ScriptFailed(one_line(shorten(text, MAX_SAID_CHARS)) or "The script gave up.")

    def quote(self, text: str) -> str:
        if len(text) > 8192:
            raise ValueError("ctx.quote takes at most 8,192 characters")
        return quote(text, safe="")


def _by_name(*functions: Callable[..., Any]) -> dict[str, Callable[..., Any]]:
    return {function.__name__: function for function in functions}


def _arguments(method: Any, packed: str) -> tuple[Any, ...]:
    names, shape = _signature(method.__func__)
    try:
        given: tuple[Any, ...] = adapter(shape).validate_json(packed)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        name = names[int(first["loc"][0])] if first["loc"] else "arguments"
        raise TypeError(f"{name}: {cause(first)}") from None
    return given


@cache
def _signature(function: Callable[..., Any]) -> tuple[list[str], Any]:
    hints = {name: kind for name, kind in get_type_hints(function).items() if name != "return"}
    return list(hints), tuple.__class_getitem__(tuple(hints.values()))
