"""One step of a macro, and how arguments and results enter it as data."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from toolrooms.engine.failures import TooLarge
from toolrooms.world.dispatch.placeholders import Placeholders
from toolrooms.world.dispatch.templates import Reference, as_text, holds

MAX_EXPANDED_CHARS = 65536
REST = "*"
ERROR = "error"
"""The name under which an `else` is told why it runs."""
MARK = "\U0010e000"
"""Stands for any slot in a step's outline."""

Surroundings = Literal["text", "string", "value"]
"""Plain text, the inside of a JSON string, or the place of a JSON value."""

_SCALAR = re.compile(
    r"true|false|null|-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?"
)


class Typed(NamedTuple):
    """A value that has a type already: a result, or an argument that was declared."""

    value: Any


class Slot(NamedTuple):
    name: str
    default: str | None
    place: Surroundings
    reference: Reference | None = None
    """Set if it stands for a result, and not for an argument."""

    def filled(self, values: Mapping[str, str | Typed], results: Mapping[str, Any]) -> str:
        path = self.reference
        return self._encode(Typed(path.find(results)) if path else values[self.name])

    def _encode(self, value: str | Typed) -> str:
        if isinstance(value, Typed):
            if self.place == "value":
                return json.dumps(value.value, ensure_ascii=False)
            value = "" if value.value is None else as_text(value.value)
        if self.place == "text" or (self.place == "value" and _SCALAR.fullmatch(value)):
            return value
        quoted = json.dumps(value, ensure_ascii=False)
        return quoted[1:-1] if self.place == "string" else quoted if value else "null"


Parts = tuple[str | Slot, ...]


class Each(NamedTuple):
    name: str
    over: Reference

    @property
    def names(self) -> set[str]:
        return {self.over.name}


class If(NamedTuple):
    written: str
    path: str
    """The JMESPath, with a field in the place of each operand, so that none is read as a path."""
    operands: Mapping[str, Parts]
    """By that field: one slot in the place of a value, or the parts of a quoted string."""
    names: set[str]
    """The results that it reads."""

    def is_met(self, values: Mapping[str, str | Typed], results: Mapping[str, Any]) -> bool:
        def operand(parts: Parts) -> Any:
            text = ""
            for part in parts:
                text += part if isinstance(part, str) else part.filled(values, results)
                _check_size(len(text))
            is_value = isinstance(parts[0], Slot) and parts[0].place == "value"
            return json.loads(text) if is_value else text

        given = {field: operand(parts) for field, parts in self.operands.items()}
        return holds(self.path, {**results, **given}, self.written)


class Try(NamedTuple):
    names: frozenset[str] = frozenset()


Clause = Each | If | Try


@dataclass(frozen=True)
class Step:
    parts: Parts
    """Its command, or the message of a `fail:`."""
    let: str = ""
    """The name that its result is given."""
    clauses: tuple[Clause, ...] = ()
    """What comes before the command, outermost first."""
    is_else: bool = False
    fails: bool = False

    @cached_property
    def outline(self) -> str:
        """The line with a placeholder for each slot. It resolves as the real line will."""
        return "".join(part if isinstance(part, str) else MARK for part in self.parts)

    @property
    def word(self) -> str:
        """The first word of its command."""
        return "fail:" if self.fails else self.outline.split()[0].lower()

    @property
    def slots(self) -> list[Slot]:
        conditions = [clause for clause in self.clauses if isinstance(clause, If)]
        operands = [part for one in conditions for parts in one.operands.values() for part in parts]
        return [part for part in (*operands, *self.parts) if isinstance(part, Slot)]

    @property
    def parameters(self) -> list[Slot]:
        return [slot for slot in self.slots if not slot.reference]

    @property
    def decider(self) -> int | None:
        """Which clause an `else` after it belongs to: the last `if` or `try`."""
        deciding = (n for n, clause in enumerate(self.clauses) if not isinstance(clause, Each))
        return max(deciding, default=None)

    @property
    def reads_error(self) -> bool:
        names = {slot.reference.name for slot in self.slots if slot.reference}
        names.update(*(clause.names for clause in self.clauses))
        return ERROR in names

    def expand(
        self, values: Mapping[str, str | Typed], results: Mapping[str, Any] | None = None
    ) -> tuple[str, Placeholders]:
        placeholders, line, size = Placeholders(), [], 0
        for part in self.parts:
            if isinstance(part, Slot):
                value = part.filled(values, results or {})
                _check_size(size := size + len(value))
                part = placeholders.add(value, spreads=part.name == REST and part.place == "text")
            line.append(part)
        return "".join(line), placeholders


def _check_size(chars: int) -> None:
    if chars > MAX_EXPANDED_CHARS:
        raise TooLarge(f"A step may expand to {MAX_EXPANDED_CHARS:,} characters.")
