"""One scripted command, from start to commit."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from toolrooms.engine.access import also_judged_by
from toolrooms.engine.bounds import iso
from toolrooms.engine.effects import ADDS, Effect
from toolrooms.engine.failures import ScriptFailed
from toolrooms.engine.observability.logs import log
from toolrooms.engine.scope import current
from toolrooms.engine.tasks import end_all
from toolrooms.engine.text import shorten
from toolrooms.world.call import Call
from toolrooms.world.dispatch.templates import as_text
from toolrooms.world.reply import Event
from toolrooms.world.scripts.outside import Outside, ScriptConnectors
from toolrooms.world.scripts.prelude import NOTHING
from toolrooms.world.scripts.room_store import Draft
from toolrooms.world.scripts.sandbox import Outcome, Sandbox, ScriptError
from toolrooms.world.scripts.script import Script
from toolrooms.world.state.entity import CODE_GATE
from toolrooms.world.view import Line, Result

if TYPE_CHECKING:
    from toolrooms.world.scripts.host import Answers, Host

MAX_REPLY_CHARS = 65536


class Scripted(Result):
    value: Any
    """The script's last expression, as JSON data."""
    printed: str
    said: list[str]

    def lines(self) -> Sequence[Line]:
        return [Line(text) for text in self.texts() or ["Done."]]

    def texts(self) -> list[str]:
        value = None if self.value is None else as_text(self.value)
        return [text.rstrip("\n") for text in (*self.said, self.printed, value) if text]


class Scripts:
    def __init__(self, connectors: ScriptConnectors) -> None:
        self._connectors = connectors
        self._sandbox = Sandbox()
        self._committing: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def run(self, call: Call, script: Script, args: dict[str, Any]) -> Scripted:
        seconds, code = 2 * call.world.settings.upstream_seconds, script.code
        outside = Outside(call, script, self._connectors)
        answers: Answers = {}
        try:
            with also_judged_by(outside.steps.authors_may_use):
                async with asyncio.timeout(seconds):
                    result = await self._run_and_commit(call, code, args, outside, answers)
        except TimeoutError:
            raise _failed(call, code, ScriptError(f"it took more than {seconds:g} s")) from None
        except ScriptError as error:
            raise _failed(call, code, error) from None
        finally:
            await end_all(answers.values())
            outside.steps.settle(handled=False)
        for text in result.said:
            event = Event("script", text, {"room": call.room.id})
            call.world.announce(call.room.id, event, but=(call.entity,))
        return result

    async def _run_and_commit(
        self, call: Call, code: str, args: dict[str, Any], outside: Outside, answers: "Answers"
    ) -> Scripted:
        """The first run holds no lock, so a slow or endless script keeps nobody waiting.

        If another run changed what it read, it runs once more while no other can commit.
        """
        draft, result = await self._attempt(call, code, args, outside, answers)
        outside.steps.totals.say(sum(map(len, result.said)))
        if not draft.writes and (outside.ran_commands or not draft.stale()):
            return result
        async with self._committing[call.room.id]:
            if draft.stale():
                outside.again = True
                draft, result = await self._attempt(call, code, args, outside, answers)
            commit = asyncio.ensure_future(draft.commit())
            try:
                await asyncio.shield(commit)
            finally:
                await asyncio.wait([commit])  # The next run must see it, even if we are cancelled.
        return result

    async def _attempt(
        self, call: Call, code: str, args: dict[str, Any], outside: Outside, answers: "Answers"
    ) -> tuple[Draft, Scripted]:
        from toolrooms.world.scripts.host import Host

        entity, scope = call.entity, current()
        draft = Draft(call.world.store, call.room.stored_as, scope.bound)
        host = Host(draft, outside, answers)
        given = {
            "args": args,
            "entity": {"name": entity.name, "role": call.role, "kind": entity.kind},
            "room": call.room.id,
            "asof": scope.bound and iso(scope.bound),
        }
        try:
            outcome = await self._sandbox.run(code, given, host.functions, scope.bound)
        except ScriptError as error:
            if isinstance(host.fatal, ScriptError):
                host.fatal.line = error.line
            raise host.fatal or host.failures.get(error.cause) or error from None
        if host.fatal:
            raise host.fatal
        if draft.writes:
            call.permit(f"{call.verb.name}, which stores a value,", Effect(changes=True))
        if host.sayings:
            call.permit(f"{call.verb.name}, which speaks to the room,", ADDS)
        caught = (failure.trouble(call.verb.name) for failure in host.failures.values())
        outside.steps.settle(*caught, handled=True)
        return draft, _result(outcome, host)

    async def aclose(self) -> None:
        await self._sandbox.close()


def _result(outcome: Outcome, host: "Host") -> Scripted:
    value = None if outcome.value == NOTHING else outcome.value
    if isinstance(value, str) and value.startswith("<coroutine object"):
        raise ScriptError("its last expression needs `await`")
    # Encode incrementally, since a small value can refer to one list a billion times.
    pieces: list[str] = []
    size, encoder = 0, json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain)
    try:
        for piece in encoder.iterencode(value):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_REPLY_CHARS:
                raise ScriptError(f"its reply is over {MAX_REPLY_CHARS:,} characters")
        result = Scripted(
            value=json.loads("".join(pieces)), printed=outcome.printed, said=host.sayings
        )
        result.model_dump_json()
    except (TypeError, ValueError, RecursionError) as error:
        raise ScriptError(f"its last expression is not text or JSON data: {error}") from None
    return result


def _plain(value: Any) -> Any:
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    if "_fields" in getattr(value, "attributes", ()):  # One of the prelude's records.
        return value.attributes["_fields"]
    raise TypeError(f"it holds a {type(value).__name__}")


def _failed(call: Call, code: str, error: ScriptError) -> ScriptFailed:
    name = call.verb.name
    cause = shorten(error.cause, 500).rstrip(".")
    # After its kind, an exception's message may quote an argument.
    logged = cause if call.world.settings.log_arguments else cause.partition(":")[0]
    log.info("script failed", room=call.room.id, verb=name, line=error.line, cause=logged)
    if not (call.may("builder") or call.may(CODE_GATE)):
        return ScriptFailed(f"This room's {name} script failed. A builder can see why.")
    if not error.line:
        return ScriptFailed(f"The {name} script failed: {cause}.")
    source = shorten("".join(code.split("\n")[error.line - 1 : error.line]).strip(), 200)
    message = f"The {name} script failed at line {error.line}: {cause}.\n    {source}"
    return ScriptFailed(message, data={"line": error.line})
