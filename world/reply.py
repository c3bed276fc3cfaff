"""What the world sends to clients: a reply to a command, or an event."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from math import ceil, inf
from typing import Annotated, Any, Literal, NotRequired, TypeVar, get_args

from pydantic import Field, GetPydanticSchema
from pydantic_core import to_json
from typing_extensions import TypedDict

from toolrooms.engine.bounds import iso, show
from toolrooms.engine.failures import ADJUSTED, Code, Failure, Trouble
from toolrooms.engine.text import clean, duration
from toolrooms.world.view import Line, Result

MAX_RENDERED_BYTES = 8192

T = TypeVar("T")


class WireError(TypedDict):
    code: Annotated[str, Field(examples=list(get_args(Code)))]
    message: str
    retry_after: NotRequired[Annotated[float, Field(description="Seconds to wait.")]]


class WireReply(TypedDict):
    """The reply object of every door that carries structure. Its JSON Schema is made from this."""

    kind: Literal["reply"]
    ok: bool
    text: str
    data: dict[str, Any]
    error: WireError | None
    trouble: Annotated[list[dict[str, Any]], GetPydanticSchema(lambda _, of: of(list[Trouble]))]
    cached: bool
    age: NotRequired[Annotated[int, Field(description="Seconds since it was cached.")]]
    trace_id: str
    asof: NotRequired[Annotated[str, Field(description="The date in force, if there is one.")]]


class WireEvent(TypedDict):
    kind: Literal["event"]
    type: str
    text: str
    data: dict[str, Any]


@dataclass(slots=True)
class Reply:
    trace_id: str
    result: Result | None = None
    failure: Failure | None = None
    trouble: Sequence[Trouble] = ()
    cached: bool = False
    age: int | None = None
    """Seconds since the oldest part of it was cached, for a verb that `caches`."""
    hinting: bool = True
    """False where the reader cannot type a next step."""
    bound: datetime | None = None
    """The earliest time bound under which any part of it was answered."""
    stamped: bool = False
    """Whether to end the text with "As of DATE", so that a model does not assume another date."""
    expires: float = inf
    """When the first of the cache entries behind it runs out."""
    rendered: dict[Any, bytes] | None = None
    """For a reply that will be reused, each door's rendering of it, cached by style."""

    @property
    def ok(self) -> bool:
        return self.failure is None

    async def laid_out(self, lay_out: Callable[..., T], *args: Any) -> T:
        """Call a door's rendering function, in a thread if the result is large."""
        if self.result is not None and self.result.is_bulky():
            return await asyncio.to_thread(lay_out, *args)
        return lay_out(*args)

    def lines(self) -> Sequence[Line]:
        """The answer, then what is missing and why, then what to type next."""
        if self.result is None:
            return [Line(self.failure.message if self.failure else "", "warn")]
        lines, steps = self.result.lines(), self.result.next_steps() if self.hinting else ()
        if not (self.trouble or steps) and self.age is None:
            return lines
        shown = [trouble for trouble in self.trouble if not trouble.handled]
        lines = [*lines, *(Line(t.message, "warn") for t in shown if t.kind == ADJUSTED)]
        if missing := [f"{t.source} ({t.message})" for t in shown if t.kind != ADJUSTED]:
            lines.append(Line(f"Not answered: {', '.join(missing)}.", "warn"))
        if self.age is not None:
            said = f"Cached {duration(self.age)} ago. Add fresh:true to ask again."
            lines.append(Line(said, "dim"))
        if steps:
            lines.append(Line(f"Next: {' | '.join(steps)}", "dim", f"Next: {', or '.join(steps)}"))
        return lines

    @property
    def text(self) -> str:
        text = clean("\n".join(line.text for line in self.lines()))
        return f"{text}\nAs of {show(self.bound)}." if self.stamped and self.bound else text

    def wire(self) -> dict[str, Any]:
        error: WireError | None = None
        if self.failure:
            error = {"code": self.failure.code, "message": clean(self.failure.message)}
            if self.failure.retry_after:
                error["retry_after"] = ceil(self.failure.retry_after * 1000) / 1000
        data = self.failure.data if self.failure else {}
        wire: WireReply = {
            "kind": "reply",
            "ok": self.ok,
            "text": self.text,
            "data": _cleaned(self.result.model_dump(mode="json") if self.result else data),
            "error": error,
            "trouble": [_cleaned(trouble.model_dump()) for trouble in self.trouble],
            "cached": self.cached,
            "trace_id": self.trace_id,
        }
        if self.age is not None:
            wire["age"] = self.age
        if self.bound:
            wire["asof"] = iso(self.bound)
        return {**wire}

    def json(self) -> bytes:
        if self.rendered is None:
            return as_json(self.wire())
        if (fields := self.rendered.get("json")) is None:
            wire = self.wire()
            del wire["trace_id"]  # The only field that changes when the reply is reused.
            fields = as_json(wire).removesuffix(b"}")
            if len(fields) <= MAX_RENDERED_BYTES:
                self.rendered["json"] = fields
        return b'%s, "trace_id": "%s"}' % (fields, self.trace_id.encode())


@dataclass(slots=True)
class Event:
    type: str
    text: str
    data: dict[str, Any] = field(default_factory=dict)
    rendered: dict[Any, bytes] = field(default_factory=dict)
    """A cache of renderings, so that listeners with the same style share one."""

    def wire(self) -> dict[str, Any]:
        text, data = clean(self.text), _cleaned(self.data)
        return {**WireEvent(kind="event", type=self.type, text=text, data=data)}

    def json(self) -> bytes:
        if "json" not in self.rendered:
            self.rendered["json"] = as_json(self.wire())
        return self.rendered["json"]


def as_json(value: object) -> bytes:
    """One line of ASCII, spaced as by `json.dumps`, which is too slow for a large picture."""
    if not (lines := to_json(value, indent=0)).isascii():  # Escaping takes three times as long.
        lines = to_json(value, indent=0, ensure_ascii=True)
    return lines.replace(b",\n", b", ").replace(b"\n", b"")


def _cleaned(value: Any) -> Any:
    if isinstance(value, str):
        return value if len(value) < 1000 and value.isprintable() else clean(value)
    if isinstance(value, dict):
        return {_cleaned(key): _cleaned(item) for key, item in value.items()}
    return [_cleaned(item) for item in value] if isinstance(value, list) else value
