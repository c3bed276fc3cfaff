"""Recording every answer from outside, and replaying it in place of asking again.

An answer is recorded as its caller received it: after caches and retries, with its trouble, or as a
failure. Two runs may get different answers to one question, so each replays its own.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from toolrooms.engine import failures
from toolrooms.engine.bounds import show
from toolrooms.engine.failures import Failure, Interrupted, RateLimited, SourceFailure, Trouble
from toolrooms.engine.json_data import map_text
from toolrooms.engine.scope import current, within
from toolrooms.engine.storage.append_log import AppendLog, Record, read_at, read_log
from toolrooms.engine.text import shorten, without_secrets
from toolrooms.engine.validation import adapter

FORMAT = 2
"""Format 1 has no payments, prices or corpus answers. Its replays search the corpus again."""
_PAID: ContextVar[list[float] | None] = ContextVar("paid for a recorded question", default=None)
"""The payments for the answer that is being recorded; None outside one."""

T = TypeVar("T")


class Unrecorded(SourceFailure):
    kind = "unrecorded"

    def __init__(self, message: str = "", **details: Any) -> None:
        super().__init__(message or "not in the recording; --extend would ask", **details)


@dataclass(slots=True)
class Asker:
    """One run's position in a recording. The server's own questions use the name ''."""

    name: str = ""
    asked: Counter[str] = field(default_factory=Counter)
    in_order: str = ""
    """A source whose answers are replayed by position if their questions no longer match."""
    turns: Counter[str] = field(default_factory=Counter)
    """By date, how many questions it has put to that source."""
    unrecorded: int = 0
    capped: bool = False
    """Whether a spend cap refused any of its questions."""
    on_replayed_cost: Callable[[float], None] = lambda dollars: None
    """Called with a replayed answer's original cost, so that budgets run out at the same point."""


class Recording:
    """An index of a recording's file. Answers stay on disk until they are needed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.visible: dict[tuple[str, str], str] = {}
        """By corpus and date, the digest of what was visible in it."""
        self.unrecorded_corpora: dict[str, str] = {}
        """Corpora whose answers format 1 did not record, each with the digest of its documents."""
        self.models: dict[str, Record] = {}
        """The price of each model that was used, on which its budgets were judged."""
        self.variables: dict[str, str | None] = {}
        """The settings that shaped its answers. A key or an address has no value here."""
        self.paid = defaultdict[str, float](float)
        """By asker, the dollars that were really spent, even on answers that never came."""
        self.offsets: dict[str, int] = {}
        self._own: dict[tuple[str, str], dict[int, str]] = {}
        self._best: dict[str, tuple[bool, str]] = {}
        self._in_order: dict[tuple[str, str, str], list[tuple[str, str]]] = {}
        """By asker, source and date, the keys and digests of its last attempt."""
        for offset, line in read_log(path, FORMAT):
            self.unrecorded_corpora = line.get("corpora", {}) | self.unrecorded_corpora
            if "visible" in line:
                self.visible[line["corpus"], line["asof"]] = line["visible"]
            self.models = line.get("models", {}) | self.models
            self.variables |= line.get("variables", {})
            if "paid" in line:
                self.paid[line["asker"]] += line["paid"]
            if "outcome" in line:
                self.offsets[line["digest"]] = offset
            if key := line.get("key"):
                self._own.setdefault((line["asker"], key), {})[line["nth"]] = line["digest"]
                if key not in self._best or line["whole"] > self._best[key][0]:
                    self._best[key] = (line["whole"], line["digest"])
                asked = self._in_order.setdefault((line["asker"], line["source"], line["asof"]), [])
                if asked and (key, line["nth"]) == (asked[0][0], 0):
                    asked.clear()
                asked.append((key, line["digest"]))

    def outcome_in_turn(self, asker: str, source: str, asof: str, turn: int) -> Record | None:
        """The source's answer to this asker's question number `turn`, however it was worded."""
        if turn >= len(asked := self._in_order.get((asker, source, asof), ())):
            return None
        outcome: Record = read_at(self.path, self.offsets[asked[turn][1]])["outcome"]
        return outcome

    def outcome(self, asker: str, key: str, nth: int) -> Record | None:
        """This asker's recorded answer; else the first complete one that anyone got; else any."""
        if own := self._own.get((asker, key)):
            digest = own.get(nth) or own[max(own)]
        elif key in self._best:
            digest = self._best[key][1]
        else:
            return None
        outcome: Record = read_at(self.path, self.offsets[digest])["outcome"]
        return outcome


class Recorder:
    """Every outside answer passes through `answer`. With no `log`, nothing is recorded."""

    def __init__(
        self,
        log: AppendLog | None = None,
        redact: Callable[[str], str] = str,
        replayed: Recording | None = None,
        extension: AppendLog | None = None,
    ) -> None:
        """With an `extension` log, questions that `replayed` lacks are asked and added to it."""
        self._log, self._redact = log, redact
        self._replayed, self._extension = replayed, extension
        self.active, self.offline = log is not None, bool(replayed and not extension)
        self.fault: OSError | None = None
        """The error that stopped an answer from being written. The recording is then incomplete."""
        self.reworded = 0
        """How many answers were replayed by their place in the order, and not by their question."""
        self._askers = {"": Asker()}
        self._models: dict[str, Record] = {}
        self._kept = set(Recording(log.path).offsets) if log else set()
        self._afresh = (
            {f"corpus:{name}" for name in replayed.unrecorded_corpora} if replayed else ()
        )

    @contextmanager
    def asking(self, entity: str, asker: Asker) -> Iterator[Asker]:
        """Within the block, record the entity's questions under the asker's stable name."""
        self._askers[entity] = asker
        try:
            yield asker
        finally:
            del self._askers[entity]

    async def paid(self, entity: str, dollars: float) -> None:
        """Record a payment at once, so that a crash loses none. A negative one is a correction."""
        if self._log:
            if (payments := _PAID.get()) is not None:
                payments.append(dollars)
            await self._append(self._log, {"asker": self._asker(entity).name, "paid": dollars})

    async def used_corpus(self, name: str, asof: str, visible: str, *, new: bool = True) -> None:
        """Note the digest of what a corpus shows at a date; if `new`, in an extension too."""
        for log in filter(None, (self._log, self._extension if new else None)):
            await self._append(log, {"corpus": name, "asof": asof, "visible": visible})

    async def used_model(self, name: str, terms: Record) -> None:
        if self._models.get(name) != terms:
            for log in filter(None, (self._log, self._extension)):
                await self._append(log, {"models": {name: terms}})
            self._models[name] = terms

    async def replayed_terms(self, model: str) -> Record | None:
        if terms := self._replayed.models.get(model) if self._replayed else None:
            await self.used_model(model, terms)  # A replay can itself be replayed.
        return terms

    async def answer(
        self, source: str, question: str, shape: type[T], ask: Callable[[], Awaitable[T]]
    ) -> T:
        """Return the recorded answer, or call `ask` and record that.

        Nested calls are not recorded.
        """
        if self._log is None or _PAID.get() is not None:
            return await ask()
        scope, question = current(), self._redact(question)
        # Stop the dispatcher from reusing this reply, which would bypass the recorder.
        scope.tally.expires = 0
        asker = self._asker(scope.entity)
        asof = show(scope.bound) if scope.bound else ""
        key = _digest([source, question, asof])
        nth = asker.asked[key]
        asker.asked[key] += 1
        outcome = self._replayed.outcome(asker.name, key, nth) if self._replayed else None
        if self._replayed and source == asker.in_order:
            if outcome is None:
                turn = asker.turns[asof]
                outcome = self._replayed.outcome_in_turn(asker.name, source, asof, turn)
                self.reworded += outcome is not None
            asker.turns[asof] += 1
        if outcome and self._extension and _capped(outcome):
            outcome = None
        is_new = outcome is None
        if outcome is None:
            if self.offline and source not in self._afresh:
                asker.unrecorded += 1
                raise Unrecorded()
            outcome = await self._outcome(shape, ask, alone=source not in self._afresh)
        elif dollars := outcome.get("dollars"):
            asker.on_replayed_cost(dollars)
        asker.capped |= _capped(outcome)
        line = {
            "asker": asker.name,
            "source": source,
            "question": shorten(without_secrets(question), 300),
            "asof": asof,
            "key": key,
            "nth": nth,
            "whole": "value" in outcome and not any(t["gap"] for t in outcome["trouble"]),
            "digest": (digest := _digest(outcome)),
        }
        if is_new and self._extension:
            await self._append(self._extension, line | {"outcome": outcome})
        await self._append(self._log, line if digest in self._kept else line | {"outcome": outcome})
        self._kept.add(digest)
        return _told(outcome, shape)

    def _asker(self, entity: str) -> Asker:
        return self._askers.get(entity) or self._askers[""]

    async def _outcome(
        self, shape: type[T], ask: Callable[[], Awaitable[T]], alone: bool
    ) -> Record:
        """Call `ask`, and describe its result. Unless `alone`, nested calls are recorded too."""
        payments: list[float] = []
        inside = _PAID.set(payments if alone else None)
        try:
            with within(trouble=[]) as scope:
                value = await ask()
            outcome: Record = {"value": _named(value, json.loads(adapter(shape).dump_json(value)))}
        except (RateLimited, Interrupted):
            raise  # These come from this server and not from the source, so they are not recorded.
        except Failure as failure:
            outcome = {"failure": _described(failure)}
        finally:
            _PAID.reset(inside)
        if dollars := round(sum(payments), 6):
            outcome["dollars"] = dollars
        outcome["trouble"] = [one.model_dump() | {"gap": one.gap} for one in scope.trouble]
        redacted: Record = map_text(outcome, self._redact)
        return redacted

    async def _append(self, log: AppendLog, line: Record) -> None:
        try:
            await log.append(line)
        except OSError as error:
            self.fault = error
            raise Failure(f"The answer could not be recorded: {error.strerror}.") from None


def _digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def _named(value: Any, dumped: Any) -> Any:
    """Store named tuples as mappings, so that a later release may add or reorder fields."""
    if not (isinstance(value, tuple | list) and isinstance(dumped, list)):
        return dumped
    items = list(map(_named, value, dumped))
    return dict(zip(value._fields, items, strict=True)) if hasattr(value, "_fields") else items


def _capped(outcome: Record) -> bool:
    causes = [outcome.get("failure", {}), *outcome["trouble"]]
    return any(cause.get("kind") == "spend_cap" for cause in causes)


def _described(failure: Failure) -> Record:
    """A failure as a record, under its nearest public class, since others may be renamed."""
    public = next(one for one in type(failure).__mro__ if one.__module__ == failures.__name__)
    return {
        "class": public.__name__,
        "kind": failure.kind,
        "gap": failure.gap,
        "message": failure.message,
        "retry_after": failure.retry_after,
        "data": adapter(Any).dump_python(failure.data, mode="json"),
    }


@cache
def _failure_class(name: str, kind: str, gap: bool) -> type[Failure]:
    base = getattr(failures, name, None)
    known = isinstance(base, type) and issubclass(base, Failure)
    return type(name, (base if known else SourceFailure,), {"kind": kind, "gap": gap})  # type: ignore[arg-type]


def _told(outcome: Record, shape: type[T]) -> T:
    """Rebuild an answer from its record. Live calls use this too, so a replay cannot differ."""
    current().note(*(Trouble(**trouble) for trouble in outcome["trouble"]))
    if said := outcome.get("failure"):
        failure = _failure_class(said["class"], said["kind"], said["gap"])
        raise failure(said["message"], retry_after=said["retry_after"], data=said["data"])
    try:
        value: T = adapter(shape).validate_json(json.dumps(outcome["value"]))
    except ValidationError:
        raise Unrecorded("its recorded answer cannot be read") from None
    return value
