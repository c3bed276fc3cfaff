"""A verb is declared once. Its usage line, help page and schema are derived from that."""

import inspect
import re
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from typing import Annotated, Any, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, Field

from toolrooms.engine.bounds import Instant
from toolrooms.engine.effects import READS, Effect
from toolrooms.engine.text import Clean, is_secret_name
from toolrooms.world.state.entity import GATES, RANK, Approver
from toolrooms.world.view import Result

VERB_NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}(?: [a-z][a-z0-9_-]{0,39})?")
_BOUNDS = ("before", "asof")
_SHOWN_AS: dict[Any, str] = {int: "N", int | None: "N", bool: "true|false"}


@dataclass(frozen=True)
class Positional:
    """Marks a field that is typed without its name: one word, or the rest of the line."""

    rest: bool
    quoted: bool = False
    """Whether a phrase in double quotes is one word."""


Word = Annotated[Clean, Positional(rest=False)]
Text = Annotated[Clean, Positional(rest=True)]
Number = Annotated[int, Positional(rest=False)]
_BOUND_HELP = "Nothing later is shown. A bare date is the start of that UTC day."
Bound = Annotated[Instant | None, Field(description=_BOUND_HELP)]
COMPLETE, FRESH = "complete", "fresh"
SWITCH_HELP = {
    COMPLETE: "true waits for every source: the answer is whole, or it fails.",
    FRESH: "true asks again, in place of a cached answer.",
}


class Args(BaseModel):
    """A verb's arguments. Fields not marked positional are `name:value` options.

    A field called `before` or `asof` is the time bound, which the dispatcher enforces.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


Handler = Callable[..., Awaitable[Result]]


@dataclass(frozen=True)
class Verb:
    name: str
    """One word, or two for a member of a family such as `data markets`."""
    handler: Handler
    help: str
    args: type[Args] = Args
    returns: type[Result] = Result
    needs: str = "player"
    """The role, or the gate (a single right such as `world.code`), that a caller must hold."""
    approve: Approver | None = None
    """Who must agree to an agent's call. With None, only a resident's destructive one is held."""
    tool: bool = False
    """It asks a service or a corpus, so it uses the room's cache and the caller's rate limit."""
    dated: bool = False
    """Its author declares that it shows nothing later than `call.bound`."""
    timeless: bool = False
    """Its author declares that its answer is the same on every date."""
    safe: bool = False
    """A sealed run may use it: it shows nothing that users wrote here, nor today's date."""
    changes: bool = False
    """It changes something, so it goes into the journal and is not read-only."""
    destructive: bool | None = None
    """With `changes`: whether it may delete or overwrite, and not only add. None is unknown."""
    idempotent: bool = False
    """With `changes`: running it again with the same arguments changes nothing more."""
    composed: bool = False
    """Its effects are those of its steps, as with a macro. Each step is checked separately."""
    caches: bool = False
    """It may give a cached answer of something that changes, so it shows that answer's age."""
    private: bool = False
    """Its arguments are kept out of traces, logs and the journal."""
    built_in: bool = False
    """It ships with Toolrooms, in a kit or for every room. `@verb` sets this."""
    reserved: bool = False
    """Builders cannot override this verb, so a room cannot block `quit` or read `password`."""
    anytime: bool = False
    """It may run while the person's other command runs, so it must not move or prompt them."""
    reuse: Callable[[Any, str], Hashable] | None = field(default=None, compare=False)
    """Computes a cache key from the call and its arguments as typed. While the key stays the same,
    the last reply is given again without running the handler. A key of None turns that off."""
    parts: Mapping[str, type] = field(default_factory=dict, compare=False)
    """The handler's parameters after `args`: objects that plugins provide, passed by type."""
    schema: dict[str, Any] | None = field(default=None, compare=False)
    """A JSON Schema in place of `args`. The handler is then passed a `Given`."""
    syntax: str = ""
    """What follows the name in the usage line of a verb that has a `schema`."""

    def __post_init__(self) -> None:
        if not VERB_NAME.fullmatch(self.name):
            raise ValueError(f"{self.name!r} is no verb name: use lower-case letters, digits and _")
        if not self.help:
            raise ValueError(f"the verb {self.name} has no help")
        if self.dated and self.timeless:
            raise ValueError(f"the verb {self.name} is dated or timeless, and cannot be both")
        if self.destructive and not self.changes:
            raise ValueError(f"the verb {self.name} is destructive, so it needs changes=True")
        if self.needs not in (*RANK, *GATES):
            raise ValueError(f"the verb {self.name} needs {self.needs}, which is no role or gate")

    @cached_property
    def word(self) -> str:
        return self.name.partition(" ")[0]

    @property
    def effect(self) -> Effect:
        """The verb's own side effects, not counting its steps."""
        if not self.changes:
            return READS
        return Effect(True, self.destructive, self.idempotent, outside=not self.built_in)

    @property
    def needs_permit(self) -> bool:
        """Whether `Session.permit` must allow it. Moving about is a change that anyone may make."""
        return self.changes and (self.tool or not self.safe)

    @property
    def read_only(self) -> bool:
        """Whether it is known, before it runs, to change nothing."""
        return not (self.changes or self.composed)

    @property
    def overridable(self) -> bool:
        """A user's macro, verb or exit wins over a built-in verb, unless that is reserved."""
        return self.built_in and not self.reserved

    def renamed(self, name: str) -> "Verb":
        return self if name == self.name else replace(self, name=name)

    @cached_property
    def summary(self) -> str:
        return self.help.partition("\n")[0]

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        """The JSON Schema of its arguments by name. It is shared: copy it to change it."""
        if self.schema is not None:
            return self.schema
        schema = self.args.model_json_schema()
        for name, about in self.offered_switches.items():
            schema["properties"][name] = {"type": "boolean", "description": about}
        return schema

    @cached_property
    def positionals(self) -> dict[str, Positional]:
        return {
            name: mark
            for name, info in self.args.model_fields.items()
            for mark in info.metadata
            if isinstance(mark, Positional)
        }

    @cached_property
    def text_argument(self) -> str | None:
        """The name of the argument that takes the rest of the line."""
        return next((name for name, mark in self.positionals.items() if mark.rest), None)

    @cached_property
    def sole_text(self) -> str | None:
        """`text_argument`, if the verb has no other, so that a line needs no splitting."""
        return self.text_argument if len(self.args.model_fields) == 1 else None

    @cached_property
    def dates(self) -> tuple[str, ...]:
        return tuple(name for name in self.options if name in self.instants)

    @cached_property
    def options(self) -> tuple[str, ...]:
        return tuple(name for name in self.args.model_fields if name not in self.positionals)

    @cached_property
    def bounds(self) -> dict[str, bool]:
        """The date arguments that a time lock limits. True for one that sets `call.bound`."""
        return {
            name: name in _BOUNDS
            for name, info in self.args.model_fields.items()
            if name in _BOUNDS or info.description == _BOUND_HELP
            if _is_date(info.annotation) or _is_date(info.annotation, date)
        }

    @cached_property
    def instants(self) -> set[str]:
        """The arguments that are a moment, and not a whole day."""
        return {name for name, info in self.args.model_fields.items() if _is_date(info.annotation)}

    @cached_property
    def bound_option(self) -> str | None:
        """The option with which the caller bounds the call."""
        return next((name for name in self.options if self.bounds.get(name)), None)

    @cached_property
    def switches(self) -> tuple[str, ...]:
        """The standard tool options (`complete`, `fresh`) that the dispatcher reads for it.

        A verb's own argument of the same name takes precedence.
        """
        own = self.args.model_fields if self.schema is None else self.schema.get("properties")
        if not (self.tool and isinstance(own, dict)):  # With no `properties`, it may take any name.
            return ()
        wanted = (COMPLETE, FRESH) if self.caches or self.schema is None else (COMPLETE,)
        return tuple(name for name in wanted if name not in map(str.lower, own))

    @property
    def offered_switches(self) -> dict[str, str]:
        """The switches to advertise, with their help. `fresh` is mostly left out to save tokens."""
        return {name: SWITCH_HELP[name] for name in self.switches if name != FRESH or self.caches}

    @cached_property
    def takes_secret(self) -> bool:
        """Whether an argument, at any depth, is named or marked as a password, key or token."""
        if self.schema is None:
            return any(map(is_secret_name, self.args.model_fields))
        return _holds_secret(self.schema)

    @cached_property
    def usage(self) -> str:
        parts = [self.name, self.syntax] if self.syntax else [self.name]
        fields = self.args.model_fields  # Pydantic lists inherited fields first, hence the sort.
        for name in sorted(fields, key=lambda n: (n not in self.positionals, n not in _BOUNDS)):
            info = fields[name]
            kind = _SHOWN_AS.get(info.annotation, "...")
            value = "<date>" if name in _BOUNDS or _is_date(info.annotation) else kind
            part = f"<{name}>" if name in self.positionals else f"{name}:{value}"
            parts.append(part if info.is_required() else f"[{part}]")
        return " ".join(parts)


def _holds_secret(schema: Any) -> bool:
    if not isinstance(schema, dict):
        return isinstance(schema, list) and any(map(_holds_secret, schema))
    if schema.get("format") == "password" or schema.get("writeOnly") is True:
        return True
    names = schema.get("properties")
    named = isinstance(names, dict) and any(map(is_secret_name, names))
    return named or any(map(_holds_secret, schema.values()))


def _is_date(annotation: Any, kind: type = datetime) -> bool:
    return annotation is kind or any(_is_date(part, kind) for part in get_args(annotation))


def verb(name: str, **traits: Any) -> Callable[[Handler], Verb]:
    """Declare `async def handler(call, args: AnArgs) -> AResult`. Its docstring is its help.

    After `args`, it may name parts that a plugin provides, as in `scripts: Scripts`.
    """

    def declare(handler: Handler) -> Verb:
        hints = get_type_hints(handler)
        args, returns = hints.get("args"), hints.get("return")
        if not (
            inspect.iscoroutinefunction(handler)
            and isinstance(args, type)
            and issubclass(args, Args)
            and isinstance(returns, type)
            and issubclass(returns, Result)
        ):
            raise TypeError(f"{name} must be `async def f(call, args: an Args) -> a Result`")
        further = list(inspect.signature(handler).parameters.values())[2:]
        parts = {one.name: hints[one.name] for one in further if one.default is one.empty}
        help = inspect.getdoc(handler) or ""
        ours = handler.__module__.startswith("toolrooms.")
        if ours:  # Built-in verbs are not destructive unless they say so.
            traits.setdefault("destructive", False)
        return Verb(name, handler, help, args, returns, parts=parts, built_in=ours, **traits)

    return declare


def renamed(verbs: Iterable[Verb], names: dict[str, str] | None) -> list[Verb]:
    """Apply a mount's `verbs:` renames. Raises ValueError for a verb that is not there."""
    verbs, names = list(verbs), names or {}
    if unknown := names.keys() - {verb.name for verb in verbs}:
        known = ", ".join(verb.name for verb in verbs)
        raise ValueError(f"there is no verb {min(unknown)} to rename; the kit has {known}")
    return [verb.renamed(names.get(verb.name, verb.name).lower()) for verb in verbs]
