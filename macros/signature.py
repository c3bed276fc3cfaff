"""What can be known of a macro without its body: what it takes, and which verbs it runs."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from toolrooms.engine.failures import Usage
from toolrooms.engine.text import shorten, suggestion
from toolrooms.macros.body import Body
from toolrooms.macros.step import REST
from toolrooms.world.dispatch.placeholders import Given
from toolrooms.world.dispatch.syntax import Surplus, Syntax

_TEXT = {"type": "string"}


class Signature(NamedTuple):
    """It is stored beside a personal macro, so that listing a hundred of them parses none."""

    fields: dict[str, str]
    """Each parameter's slot, by the name that a caller with typed arguments uses."""
    defaults: dict[str, str]
    """By slot."""
    heads: list[str]
    """Each step's first words, which are enough to tell what it runs."""
    alias: bool = False
    """Its one parameter is the `$*` that ends it, where a typed line goes on, options and all."""

    @classmethod
    def of(cls, body: Body) -> "Signature":
        slots = [slot for step in body.steps for slot in step.parameters]
        count = max((int(slot.name) for slot in slots if slot.name.isdigit()), default=0)
        named = {slot.name: slot.name for slot in slots if slot.name[0].isalpha()}
        unnamed = {f"arg{n}": str(n) for n in range(1, count + 1)}
        if any(slot.name == REST for slot in slots):
            unnamed["text"] = REST
        fields = {f"{name}_" if name in named else name: slot for name, slot in unnamed.items()}
        defaults = {slot.name: slot.default for slot in reversed(slots) if slot.default is not None}
        commands = (step.outline for step in body.steps if not step.fails)
        heads = [" ".join(word[:128] for word in one.split(None, 4)[:4]) for one in commands]
        return cls(fields | named, {REST: ""} | defaults, heads)

    def schema(self, borrowed: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
        """`borrowed` has, by slot, what the wrapped tool says of the argument that it fills."""

        def described(slot: str) -> dict[str, Any]:
            schema = borrowed.get(slot, _TEXT)
            if not (default := self.defaults.get(slot)):
                return schema
            try:
                value = default if schema.get("type") == "string" else json.loads(default)
            except (ValueError, RecursionError):
                value = default
            return schema | {"default": value}

        return {
            "type": "object",
            "properties": {name: described(slot) for name, slot in self.fields.items()},
            "required": [name for name, slot in self.fields.items() if slot not in self.defaults],
            "additionalProperties": False,
        }

    @property
    def options(self) -> list[str]:
        return [slot for slot in self.fields.values() if slot[0].isalpha()]

    @property
    def syntax(self) -> str:
        def shown(name: str, slot: str) -> str:
            part = f"{name}:..." if slot[0].isalpha() else f"<{name}>"
            return f"[{part}]" if slot in self.defaults else part

        return " ".join(shown(name, slot) for name, slot in self.fields.items())

    def bind(self, given: Given) -> dict[str, str]:
        """The value of every parameter, by slot. Raises Usage."""
        values = self._from_line(given) if given.named is None else self._from_names(given.named)
        for name, slot in self.fields.items():
            if slot not in values and slot not in self.defaults:
                raise Usage(f"The argument {name} is missing.")
        return self.defaults | values

    def _from_line(self, given: Given) -> dict[str, str]:
        numbered = [slot for slot in self.fields.values() if slot.isdigit()]
        rest = REST if REST in self.fields.values() else None
        try:
            values = Syntax(self.options, numbered, rest, quoted=True).read(
                given.line, given.placeholders
            )
        except Surplus:
            advice = "Put a value with blanks in quotes."
            raise Usage(f"That is more than this macro takes. {advice}") from None
        return {slot: text for slot, text in values.items() if text or slot not in self.defaults}

    def _from_names(self, named: Mapping[str, Any]) -> dict[str, str]:
        if unknown := named.keys() - self.fields.keys():
            name = min(unknown)
            raise Usage(f"There is no argument {shorten(name, 40)}.{suggestion(name, self.fields)}")
        return {
            self.fields[name]: value if isinstance(value, str) else json.dumps(value)
            for name, value in named.items()
            if value is not None
        }
