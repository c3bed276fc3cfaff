"""A macro's body: its steps, and how arguments and results enter them as data."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any, Literal, NamedTuple

from toolrooms.engine.failures import TooLarge, Usage
from toolrooms.world.dispatch.placeholders import PLACEHOLDER, Placeholders
from toolrooms.world.dispatch.resolver import MARKS
from toolrooms.world.dispatch.schema_arguments import JSON_OBJECT
from toolrooms.world.dispatch.templates import NAME, REFERENCE, Reference, as_text

MAX_BODY_CHARS = 8000
MAX_STEPS = 20
MAX_EXPANDED_CHARS = 65536
REST = "*"
KEYWORDS = {"let": "let NAME = COMMAND", "each": "each NAME in PATH: STEP"}

Surroundings = Literal["text", "string", "value"]
"""Plain text, the inside of a JSON string, or the place of a JSON value."""

_SLOT = re.compile(r"\$(?:([1-9*])|\{([1-9*]|[A-Za-z]\w{0,39})(?:(?::-|:=|[:=])([^{}]*))?\})", re.A)
_JSON = re.compile(rf'(?<![^\s:\'])(?:{JSON_OBJECT.pattern}|\[\s*[{{"](?!\s*\$))|(?<=\w:)\[')
_QUOTED = re.compile(r"""(?<![^\s:(=])(?:"(?:[^"\\]|\\.)*"|“[^”]*”|(?<=.)'[^']*'(?!\w))""", re.S)
_SCALAR = re.compile(
    r"true|false|null|-?(?:0|[1-9][0-9]{0,99})(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?"
)
_PLAIN = re.compile(r"""[^\s$;\\"'“{\[](?:[^\n$;\\"'“{\[]*[^\s$;\\"'“{\[])?""")
_LET = re.compile(rf"\s*let[ \t]+({NAME})[ \t]*=", re.A | re.I)
_PATH = r"""(?:\[[-\d :]*\]|\{[^{}\n]*\}|'[^'\n]*'|"[^"\n]*"|`[^`\n]*`|[^:;\n]){1,400}+"""
_EACH = re.compile(rf"\s*each[ \t]+({NAME})[ \t]+in[ \t]+({_PATH}):\s*", re.A | re.I)
_OPENING = re.compile(rf"\$\{{\s*({NAME})", re.A)
_MARK = "\U0010e000"


class Typed(NamedTuple):
    """A value that has a type already: a result, or an argument that was declared."""

    value: Any


class Slot(NamedTuple):
    name: str
    default: str | None
    place: Surroundings
    reference: Reference | None = None
    """Set if it stands for a result, and not for an argument."""

    def encode(self, value: str | Typed) -> str:
        if isinstance(value, Typed):
            if self.place == "value":
                return json.dumps(value.value, ensure_ascii=False)
            value = "" if value.value is None else as_text(value.value)
        if self.place == "text" or (self.place == "value" and _SCALAR.fullmatch(value)):
            return value
        quoted = json.dumps(value, ensure_ascii=False)
        return quoted[1:-1] if self.place == "string" else quoted if value else "null"


class Loop(NamedTuple):
    name: str
    over: Reference


@dataclass(frozen=True)
class Step:
    parts: tuple[str | Slot, ...]
    let: str = ""
    """The name that its result is given."""
    each: Loop | None = None

    @cached_property
    def outline(self) -> str:
        """The line with a placeholder for each slot. It resolves as the real line will."""
        return "".join(part if isinstance(part, str) else _MARK for part in self.parts)

    @property
    def parameters(self) -> list[Slot]:
        return [part for part in self.parts if isinstance(part, Slot) and not part.reference]

    def expand(
        self, values: Mapping[str, str | Typed], results: Mapping[str, Any] | None = None
    ) -> tuple[str, Placeholders]:
        placeholders, line, size = Placeholders(), [], 0
        for part in self.parts:
            if isinstance(part, Slot):
                path = part.reference
                value = part.encode(Typed(path.find(results or {})) if path else values[part.name])
                if (size := size + len(value)) > MAX_EXPANDED_CHARS:
                    raise TooLarge(f"A step may expand to {MAX_EXPANDED_CHARS:,} characters.")
                part = placeholders.add(value, spreads=part.name == REST and part.place == "text")
            line.append(part)
        return "".join(line), placeholders


class Body(NamedTuple):
    text: str
    steps: tuple[Step, ...]

    @property
    def composes(self) -> bool:
        return any(step.let or step.each for step in self.steps)


@lru_cache(maxsize=64)
def read_body(text: str, composing: bool) -> Body:
    """Unless `composing`, `let` and `each` are verbs like any other. Raises Usage or TooLarge."""
    if len(text) > MAX_BODY_CHARS:
        raise TooLarge(f"A macro may have at most {MAX_BODY_CHARS:,} characters.")
    if PLACEHOLDER.search(text):
        raise Usage("A macro cannot hold private-use characters of U+10E000 and above.")
    steps: list[Step] = []
    for step in _steps(text, composing):
        if len(steps) == MAX_STEPS:
            raise TooLarge(f"A macro may have at most {MAX_STEPS} steps.")
        if _MARK in step.outline.split()[0] and step.outline[0] not in MARKS:
            raise Usage("A step must begin with a verb: an argument cannot choose what runs.")
        steps.append(step)
    if not steps:
        raise Usage("A macro needs at least one step.")
    return Body(text, tuple(steps))


def body_among(text: str, verbs: Collection[str]) -> Body:
    """Where someone has a verb called `let` or `each`, a body that can mean that verb does."""
    if any(word in verbs for word in KEYWORDS):
        try:
            plain = read_body(text, False)
        except Usage:  # Such as for ${a.b}, which means nothing without the keywords.
            return read_body(text, True)
        first_words = {step.outline.split()[0].lower() for step in plain.steps}
        if any(word in verbs for word in first_words & KEYWORDS.keys()):
            return plain
    return read_body(text, True)


def _steps(text: str, composing: bool) -> Iterator[Step]:
    bound: set[str] = set()
    at = 0
    while at < len(text):
        let, each = "", None
        if composing and (found := _LET.match(text, at)):
            let, at = found[1], found.end()
        if composing and (found := _EACH.match(text, at)):
            each, at = _loop(found[1], found[2].strip(), bound), found.end()
        if (let or each) and (_LET.match(text, at) or _EACH.match(text, at)):
            raise Usage("After let or each comes a command. Put a further one in another macro.")
        parts, at = _read_step(text, at, bound | {each.name} if each else bound)
        if parts:
            yield Step(parts, let, each)
        elif let or each:
            raise Usage(f"The command is missing. Write: {KEYWORDS['each' if each else 'let']}")
        bound.add(let)


def _loop(name: str, path: str, bound: set[str]) -> Loop:
    braced = REFERENCE.fullmatch(path)
    over = Reference(braced[1].strip() if braced else path)
    if over.name not in bound:
        raise _unbound(over.name)
    return Loop(name, over)


def _unbound(name: str) -> Usage:
    return Usage(f"A path begins with a result, and no earlier step is: let {name} = COMMAND.")


def _read_step(text: str, at: int, bound: set[str]) -> tuple[tuple[str | Slot, ...], int]:
    """Up to a `;` or a newline that is outside quotes and JSON, and where the next step begins."""
    parts: list[str | Slot] = []
    quoted_until = 0
    while at < len(text):
        if plain := _PLAIN.match(text, at):
            parts.append(plain[0])
            at = plain.end()
        elif _JSON.match(text, at):
            at = _read_json(text, at, parts, bound)
        elif text[at] == "$":
            at = _read_dollar(text, at, parts, "text", bound)
        elif at < quoted_until:
            parts.append(text[at])
            at += 1
        elif text[at] in ";\n":
            break
        elif text.startswith("\\;", at):
            parts.append(";")
            at += 2
        else:
            quoted = parts and _QUOTED.match(text, at)  # A step's first ' is short for say.
            quoted_until = quoted.end() if quoted else 0
            parts += text[at] if parts else text[at].strip()
            at += 1
    while parts and isinstance(parts[-1], str) and parts[-1].isspace():
        parts.pop()
    return tuple(_joined(parts)), at + 1


def _joined(parts: list[str | Slot]) -> Iterator[str | Slot]:
    """Runs of text become one string, and equal slots one object, which saves memory."""
    seen: dict[str | Slot, str | Slot] = {}
    for kind, run in groupby(parts, type):
        if kind is str:
            yield "".join(map(str, run))
        else:
            yield from (seen.setdefault(slot, slot) for slot in run)


def _read_dollar(
    text: str, at: int, parts: list[str | Slot], place: Surroundings, bound: set[str]
) -> int:
    opening = _OPENING.match(text, at)
    if opening and opening[1] in bound and (path := REFERENCE.match(text, at)):
        parts.append(Slot(opening[1], None, place, Reference(path[1].strip())))
        return path.end()
    if slot := _SLOT.match(text, at):
        parts.append(Slot(slot[1] or slot[2], slot[3], place))
        return slot.end()
    if opening and opening[1] not in bound and text.startswith((".", "["), opening.end()):
        raise _unbound(opening[1])
    if text.startswith("${", at):
        raise Usage("Write a parameter as ${name} or ${name:-default}, and a dollar sign as $$.")
    parts.append("$")
    return at + (2 if text.startswith("$$", at) else 1)


def _read_json(text: str, at: int, parts: list[str | Slot], bound: set[str]) -> int:
    """Take one JSON object or array, and return where it ends."""
    start, depth, in_string = len(parts), 0, False
    while at < len(text):
        char = text[at]
        if char == "$":
            at = _read_dollar(text, at, parts, "string" if in_string else "value", bound)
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
