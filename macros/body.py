"""A macro's body: its steps, its parameters, and how arguments enter them as data."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from engine.failures import TooLarge, Usage
from engine.text import shorten, suggestion
from world.dispatch.placeholders import PLACEHOLDER, Given, Placeholders
from world.dispatch.schema_arguments import JSON_OBJECT
from world.dispatch.syntax import Surplus, Syntax

MAX_BODY_CHARS = 8000
MAX_STEPS = 20
MAX_EXPANDED_CHARS = 65536
REST = "*"

Place = Literal["text", "string", "value"]
"""Plain text, the inside of a JSON string, or the place of a JSON value."""

_SLOT = re.compile(r"\$(?:([1-9*])|\{([1-9*]|[A-Za-z]\w{0,39})(?:(?::-|:=|[:=])([^{}]*))?\})", re.A)
_JSON = re.compile(rf'(?<![^\s:\'])(?:{JSON_OBJECT.pattern}|\[\s*[{{"](?!\s*\$))|(?<=\w:)\[')
_QUOTED = re.compile(r"""(?<![^\s:(=])(?:"(?:[^"\\]|\\.)*"|“[^”]*”|(?<=.)'[^']*'(?!\w))""", re.S)
_SCALAR = re.compile(
    r"true|false|null|-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?"
)
_PLAIN = re.compile(r"""[^\s$;\\"'“{\[](?:[^\n$;\\"'“{\[]*[^\s$;\\"'“{\[])?""")
_MARK = "\U0010e000"


@dataclass(frozen=True, slots=True)
class Slot:
    name: str
    default: str | None
    place: Place

    def encode(self, value: str) -> str:
        if self.place == "text" or (self.place == "value" and _SCALAR.fullmatch(value)):
            return value
        quoted = json.dumps(value, ensure_ascii=False)
        return quoted[1:-1] if self.place == "string" else quoted if value else "null"


@dataclass(frozen=True)
class Step:
    parts: tuple[str | Slot, ...]

    @cached_property
    def outline(self) -> str:
        """The line with a hole for each argument. It resolves as the real line will."""
        return "".join(part if isinstance(part, str) else _MARK for part in self.parts)

    def expand(self, values: Mapping[str, str]) -> tuple[str, Placeholders]:
        placeholders, line, size = Placeholders(), [], 0
        for part in self.parts:
            if isinstance(part, Slot):
                value = part.encode(values[part.name])
                if (size := size + len(value)) > MAX_EXPANDED_CHARS:
                    raise TooLarge(f"A step may expand to {MAX_EXPANDED_CHARS:,} characters.")
                part = placeholders.add(value, spreads=part.name == REST and part.place == "text")
            line.append(part)
        return "".join(line), placeholders


class Body:
    def __init__(self, text: str) -> None:
        """Raises Usage or TooLarge, with what to mend."""
        if len(text) > MAX_BODY_CHARS:
            raise TooLarge(f"A macro may have at most {MAX_BODY_CHARS:,} characters.")
        if PLACEHOLDER.search(text):
            raise Usage("A macro cannot hold private-use characters of U+10E000 and above.")
        self.text, self.steps = text, list(_steps(text))
        if not self.steps:
            raise Usage("A macro needs at least one step.")
        if len(self.steps) > MAX_STEPS:
            raise TooLarge(f"A macro may have at most {MAX_STEPS} steps.")
        if any(_MARK in step.outline.split()[0] and step.outline[0] != "'" for step in self.steps):
            raise Usage("A step must begin with a verb: an argument cannot choose what runs.")
        slots = [part for step in self.steps for part in step.parts if isinstance(part, Slot)]
        count = max((int(slot.name) for slot in slots if slot.name.isdigit()), default=0)
        self.numbered = [str(n) for n in range(1, count + 1)]
        self.named = list(dict.fromkeys(slot.name for slot in slots if slot.name[0].isalpha()))
        self.has_rest = any(slot.name == REST for slot in slots)
        self.defaults = {REST: ""} | {
            slot.name: slot.default for slot in reversed(slots) if slot.default is not None
        }

    @cached_property
    def fields(self) -> dict[str, str]:
        """Each parameter by the name that a caller with typed arguments uses."""
        own = {f"arg{n}": n for n in self.numbered} | ({"text": REST} if self.has_rest else {})
        free = {name + "_" * (name in self.named): slot for name, slot in own.items()}
        return free | {name: name for name in self.named}

    @cached_property
    def schema(self) -> dict[str, Any]:
        def described(slot: str) -> dict[str, str]:
            default = self.defaults.get(slot)
            return {"type": "string", "default": default} if default else {"type": "string"}

        return {
            "type": "object",
            "properties": {name: described(slot) for name, slot in self.fields.items()},
            "required": [name for name, slot in self.fields.items() if slot not in self.defaults],
            "additionalProperties": False,
        }

    @cached_property
    def syntax(self) -> str:
        def shown(name: str, slot: str) -> str:
            part = f"{name}:..." if slot in self.named else f"<{name}>"
            return f"[{part}]" if slot in self.defaults else part

        return " ".join(shown(name, slot) for name, slot in self.fields.items())

    def bind(self, given: Given) -> dict[str, str]:
        """The value of every parameter. Raises Usage."""
        values = self._from_line(given) if given.named is None else self._from_names(given.named)
        for name, slot in self.fields.items():
            if slot not in values and slot not in self.defaults:
                raise Usage(f"The {name} is missing.")
        return self.defaults | values

    def _from_line(self, given: Given) -> dict[str, str]:
        syntax = Syntax(self.named, self.numbered, REST if self.has_rest else None, quoted=True)
        try:
            values = syntax.read(given.line, given.placeholders)
        except Surplus:
            advice = "Put a value with blanks in quotes."
            raise Usage(f"That is more than this macro takes. {advice}") from None
        return {slot: text for slot, text in values.items() if text or slot not in self.defaults}

    def _from_names(self, named: Mapping[str, Any]) -> dict[str, str]:
        for name in named.keys() - self.fields.keys():
            raise Usage(f"There is no argument {shorten(name, 40)}.{suggestion(name, self.fields)}")
        return {
            self.fields[name]: value if isinstance(value, str) else json.dumps(value)
            for name, value in named.items()
            if value is not None
        }


def _steps(text: str) -> Iterator[Step]:
    """Split at each `;` or newline that is outside quotes and JSON."""
    parts: list[str | Slot] = []
    at = quoted_until = 0
    while at < len(text):
        if plain := _PLAIN.match(text, at):
            parts.append(plain[0])
            at = plain.end()
        elif _JSON.match(text, at):
            at = _read_json(text, at, parts)
        elif text[at] == "$":
            at = _read_dollar(text, at, parts, "text")
        elif at < quoted_until:
            parts.append(text[at])
            at += 1
        elif text[at] in ";\n":
            yield from _step(parts)
            parts, at = [], at + 1
        elif text.startswith("\\;", at):
            parts.append(";")
            at += 2
        else:
            quoted = parts and _QUOTED.match(text, at)  # A step's first ' is short for say.
            quoted_until = quoted.end() if quoted else 0
            parts += text[at] if parts else text[at].strip()
            at += 1
    yield from _step(parts)


def _step(parts: list[str | Slot]) -> Iterator[Step]:
    while parts and isinstance(parts[-1], str) and parts[-1].isspace():
        parts.pop()
    if parts:
        yield Step(tuple(parts))


def _read_dollar(text: str, at: int, parts: list[str | Slot], place: Place) -> int:
    if slot := _SLOT.match(text, at):
        parts.append(Slot(slot[1] or slot[2], slot[3], place))
        return slot.end()
    if text.startswith("${", at):
        raise Usage("Write a parameter as ${name} or ${name:-default}, and a dollar sign as $$.")
    parts.append("$")
    return at + (2 if text.startswith("$$", at) else 1)


def _read_json(text: str, at: int, parts: list[str | Slot]) -> int:
    """Take one JSON object or array, and return where it ends."""
    start, depth, in_string = len(parts), 0, False
    while at < len(text):
        char = text[at]
        if char == "$":
            at = _read_dollar(text, at, parts, "string" if in_string else "value")
            continue
        taken = text[at : at + 2] if in_string and char == "\\" else char
        parts.append(taken)
        at += len(taken)
        in_string ^= char == '"'
        depth += 0 if in_string else (char in "{[") - (char in "}]")
        if not depth:
            break
    _check_json(parts[start:])
    return at


def _check_json(parts: list[str | Slot]) -> None:
    """If it is valid with a stand-in for each argument, it is valid with any arguments."""

    def keys_are_fixed(pairs: list[tuple[str, Any]]) -> None:
        if any(_MARK in key for key, _ in pairs):
            raise Usage("An argument cannot be a JSON key: that would let it choose an option.")

    stand_in = {"string": _MARK, "value": "null"}
    sample = "".join(part if isinstance(part, str) else stand_in[part.place] for part in parts)
    try:
        json.loads(sample, strict=False, object_pairs_hook=keys_are_fixed)
    except (ValueError, RecursionError) as error:
        raise Usage(f"The JSON in this macro is not valid: {error}.") from None
