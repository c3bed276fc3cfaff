"""A macro as a verb, and the check that it ends."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from toolrooms.engine.failures import Usage
from toolrooms.macros.body import Body, read_body
from toolrooms.macros.declared import Declared
from toolrooms.macros.running import MacroRun, Ran, gist, written_call
from toolrooms.macros.signature import Signature
from toolrooms.macros.step import Typed
from toolrooms.world.call import Call
from toolrooms.world.dispatch.placeholders import Given
from toolrooms.world.dispatch.resolver import inside_macro, resolve
from toolrooms.world.dispatch.steps import Nesting, Steps, Totals
from toolrooms.world.layout import Layout, Room
from toolrooms.world.state.entity import Role
from toolrooms.world.verb import VERB_NAME, Args, Verb

Finder = Callable[["Macro", str], "Macro | None"]
"""The macro that a step of another one runs, given the step's first words."""


@dataclass(frozen=True, eq=False)
class Macro:
    """It keeps its body as text, which is far smaller than its steps."""

    name: str
    text: str
    keywords: frozenset[str]
    signature: Signature
    published: bool = False
    author: str | None = None
    """The id of whoever published it. One from the world file is the operator's, and has none."""
    rights: Role | None = None
    """What the world file limits its steps to."""
    help: str = ""
    declared: Declared | None = None
    borrowed: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    """By slot, what the wrapped tools say of the arguments that it passes on."""
    options: Mapping[str, str] = field(default_factory=dict)
    """Its own option for each argument of a wrapped tool."""
    about: str = ""
    """What the one tool that it wraps says of itself."""

    @classmethod
    def of(cls, name: str, body: Body, **fields: Any) -> "Macro":
        return cls(name, body.text, body.keywords, Signature.of(body), **fields)

    @property
    def body(self) -> Body:
        return read_body(self.text, self.keywords)

    @property
    def wraps(self) -> set[str]:
        """The connectors that must be asked what its arguments are."""
        if self.declared or not self.signature.fields:
            return set()
        return {tool[0] for tool in map(written_call, self.signature.heads) if tool}

    @cached_property
    def verb(self) -> Verb:
        """Private, since each step shows its own arguments unless they are private."""
        runs = ", then ".join(map(gist, self.signature.heads)) or "nothing"
        about = self.help.strip() or self.about or f"A macro that runs {runs}."
        verb = Verb(self.name, self, about, returns=Ran, tool=True, composed=True, private=True)
        verb = replace(verb, caches=True)
        if self.declared:
            return replace(verb, args=self.declared.model)
        schema = self.signature.schema(self.borrowed)
        return replace(verb, schema=schema, syntax=self.signature.syntax)

    def check_plan(self, find: Finder, outer: Nesting | None = None) -> None:
        """Refuse a cycle or a runaway before any step has run."""
        nesting = (outer or Nesting((), Totals())).within(self.name)
        for head in self.signature.heads:
            nesting.totals.step()
            if inner := find(self, head):
                inner.check_plan(find, nesting)

    async def __call__(self, call: Call, given: Given | Args) -> Ran:
        steps = Steps(call, self.name, () if self.author is None else (self.author,), self.rights)
        values = self._bind(call, given)
        # A step may walk into a room where a name means something else, so `Steps` checks again.
        if steps.outermost:
            layout = call.world.layout
            self.check_plan(finder(layout, call.room, layout.own_verbs(call.entity)))
        body = self._continued(given) if self.signature.alias else self.body
        return await MacroRun(call, body, steps, values, self.published, self.options).through()

    def _continued(self, given: Given | Args) -> Body:
        """What came by name, or as another macro's argument, stays text."""
        if isinstance(given, Args) or given.named is not None or given.placeholders.values:
            return self.body
        *first, last = self.body.steps
        return self.body._replace(
            steps=(*first, replace(last, parts=(*last.parts[:-1], given.line)))
        )

    def _bind(self, call: Call, given: Given | Args) -> Mapping[str, str | Typed]:
        if isinstance(given, Args):
            assert self.declared
            return self.declared.bind(given)
        try:
            return self.signature.bind(given)
        except Usage as wrong:
            raise Usage(f"{wrong.message} Usage: {call.verb.usage}") from None


def check_name(name: str, reserved: Collection[str]) -> None:
    if name in reserved:
        raise Usage(f"A macro cannot be called {name}, which is a built-in verb that is reserved.")
    if " " in name or not VERB_NAME.fullmatch(name):
        raise Usage("A macro's name is one word of up to 40 letters, digits, _ and -.")


def finder(layout: Layout, room: Room, own: Mapping[str, Verb]) -> Finder:
    """Finds macros as the dispatcher would for someone in that room who has those of their own."""

    def find(macro: Macro, head: str) -> Macro | None:
        usable = {} if macro.published else inside_macro(macro.name, layout, room, own)
        verb, _ = resolve(layout, room, head, lambda: usable) or (None, "")
        return verb.handler if verb and isinstance(verb.handler, Macro) else None

    return find
