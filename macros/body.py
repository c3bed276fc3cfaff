"""Reading a macro's body into its steps."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from itertools import groupby, takewhile
from typing import Any, NamedTuple

from toolrooms.engine.failures import TooLarge, Usage
from toolrooms.macros.step import (
    ERROR,
    MARK,
    Clause,
    Each,
    If,
    Parts,
    Slot,
    Step,
    Surroundings,
    Try,
)
from toolrooms.world.dispatch.placeholders import PLACEHOLDER
from toolrooms.world.dispatch.resolver import MARKS
from toolrooms.world.dispatch.schema_arguments import JSON_OBJECT
from toolrooms.world.dispatch.templates import NAME, REFERENCE, Reference, root_fields

MAX_BODY_CHARS = 8000
MAX_STEPS = 20
MAX_CLAUSES = 5
FORMS = {
    "let": "let NAME = COMMAND",
    "each": "each NAME in PATH: STEP",
    "if": "if PATH: STEP",
    "try": "try: STEP",
    "else": "else: STEP",
    "fail": "fail: MESSAGE",
}
KEYWORDS = frozenset(FORMS)
FIRST_KEYWORDS = frozenset({"let", "each"})
"""Those of release 0.1.0."""
VERB_LIKE = frozenset({"let", "each", "if"})
"""The others end in a colon, which no verb's name has."""

_SLOT = re.compile(r"\$(?:([1-9*])|\{([1-9*]|[A-Za-z]\w{0,39})(?:(?::-|:=|[:=])([^{}]*))?\})", re.A)
_JSON = re.compile(rf'(?<![^\s:\'])(?:{JSON_OBJECT.pattern}|\[\s*[{{"](?!\s*\$))|(?<=\w:)\[')
_QUOTED = re.compile(r"""(?<![^\s:(=])(?:"(?:[^"\\]|\\.)*"|“[^”]*”|(?<=.)'[^']*'(?!\w))""", re.S)
_PLAIN = re.compile(r"""[^\s$;\\"'“{\[](?:[^\n$;\\"'“{\[]*[^\s$;\\"'“{\[])?""")
_PATH = r"""(?:\[[-\d :]*\]|\{[^{}\n]*\}|'[^'\n]*'|"[^"\n]*"|`[^`\n]*`|[^:;\n]){1,400}+"""
_CLAUSES = {
    word: re.compile(rf"\s*{pattern}", re.A | re.I)
    for word, pattern in {
        "let": rf"let[ \t]+({NAME})[ \t]*=",
        "each": rf"each[ \t]+({NAME})[ \t]+in[ \t]+({_PATH}):\s*",
        "if": rf"if[ \t]+({_PATH}):[ \t]*",
        "try": r"try:[ \t]*",
        "else": r"else:[ \t]*",
        "fail": r"fail:[ \t]*",
    }.items()
}
_OPENING = re.compile(rf"\$\{{\s*({NAME})", re.A)
_IN_CONDITION = re.compile(r"""'((?:[^'\\]|\\.)*)'|"[^"]*"|`[^`]*`|[^$'"`]+|.""")


class Body(NamedTuple):
    text: str
    steps: tuple[Step, ...]
    keywords: frozenset[str]
    """Those that it was read with. Any other is a verb."""

    def elses(self, index: int) -> Iterator[int]:
        """The `else` steps of that step. One with an `if` or `try` has those that follow it."""
        for later in range(index + 1, len(self.steps)):
            if not self.steps[later].is_else:
                return
            yield later
            if self.steps[later].decider is not None:
                return

    def reads_error_of(self, index: int) -> bool:
        """Whether an `else` may read the message of that step's failure."""
        if not any(isinstance(clause, Try) for clause in self.steps[index].clauses):
            return False
        following = takewhile(lambda step: step.is_else, self.steps[index + 1 :])
        return any(step.reads_error for step in following)


@lru_cache(maxsize=64)
def read_body(text: str, keywords: frozenset[str] = KEYWORDS) -> Body:
    """A word that is not among `keywords` is a verb like any other. Raises Usage or TooLarge."""
    if len(text) > MAX_BODY_CHARS:
        raise TooLarge(f"A macro may have at most {MAX_BODY_CHARS:,} characters.")
    if PLACEHOLDER.search(text):
        raise Usage("A macro cannot hold private-use characters of U+10E000 and above.")
    steps: list[Step] = []
    for step in _steps(text, keywords):
        if len(steps) == MAX_STEPS:
            raise TooLarge(f"A macro may have at most {MAX_STEPS} steps.")
        if MARK in step.word and step.outline[0] not in MARKS:
            raise Usage("A step must begin with a verb: an argument cannot choose what runs.")
        if step.is_else and not (steps and (steps[-1].is_else or steps[-1].decider is not None)):
            raise Usage("An else: comes straight after a step with if or try.")
        steps.append(step)
    if not steps:
        raise Usage("A macro needs at least one step.")
    return Body(text, tuple(steps), keywords)


def body_among(text: str, verbs: Collection[str]) -> Body:
    """Where there is a verb called `let`, `each` or `if`, a body that can mean that verb does."""
    for words, without in ((FIRST_KEYWORDS, VERB_LIKE), ({"if"}, {"if"})):
        if taken := {word for word in words if word in verbs}:
            try:
                plain = read_body(text, KEYWORDS - without)
            except Usage:  # Such as for ${a.b}, which means nothing without `let`.
                continue
            if any(step.word in taken for step in plain.steps):
                return plain
    return read_body(text)


def stored_keywords(record: Mapping[str, Any]) -> frozenset[str]:
    """A stored macro keeps the keywords of its day, so that a new one cannot change its meaning."""
    return frozenset(record.get("keywords", FIRST_KEYWORDS if record.get("composes") else ()))


def _steps(text: str, keywords: frozenset[str]) -> Iterator[Step]:
    results: set[str] = set()
    at, deciding = 0, set[str]()
    while at < len(text):
        found, at = _clauses(text, at, keywords)
        is_else = "else" in dict(found)
        # An `else` has the names that its `if` or `try` had, such as the item of an `each`.
        inside = deciding | results | {ERROR} if is_else else set(results)
        let, clauses = "", list[Clause]()
        for word, match in found:
            if word == "let":
                let = match[1]
            elif word == "each":
                clauses.append(_each(match[1], match[2].strip(), inside))
                inside.add(match[1])
            elif word == "if":
                clauses.append(_condition(match[1].strip(), inside))
            elif word == "try":
                clauses.append(Try())
            if word in ("if", "try"):
                deciding = set(inside)
        parts, at = _read_step(text, at, inside)
        if parts:
            yield Step(parts, let, tuple(clauses), is_else, "fail" in dict(found))
            results.add(let)
        elif found:
            missing = "message" if found[-1][0] == "fail" else "command"
            raise Usage(f"The {missing} is missing. Write, on one line: {FORMS[found[-1][0]]}")


def _clauses(
    text: str, at: int, keywords: frozenset[str]
) -> tuple[list[tuple[str, re.Match[str]]], int]:
    """The keywords that begin a step, and where its command begins."""
    found: list[tuple[str, re.Match[str]]] = []
    while "fail" not in (before := dict(found)):
        matches = ((word, _CLAUSES[word].match(text, at)) for word in keywords)
        word, match = next((pair for pair in matches if pair[1]), ("", None))
        # Lines under `if x:` would look like a block, but only its first line would be inside.
        if not match or (before.keys() - FIRST_KEYWORDS and text.startswith("\n", at)):
            break
        if word in FIRST_KEYWORDS and ("each" in before or word in before):
            raise Usage("After let or each comes a command. Put a further one in another macro.")
        if word == "else" and before:
            raise Usage(f"The command is missing before else:. Write: {FORMS[found[-1][0]]}")
        if len(found) == MAX_CLAUSES:
            raise TooLarge(f"A step may begin with at most {MAX_CLAUSES} keywords.")
        found.append((word, match))
        at = match.end()
    return found, at


def _each(name: str, path: str, bound: set[str]) -> Each:
    braced = REFERENCE.fullmatch(path)
    over = Reference(braced[1].strip() if braced else path)
    if over.name not in bound:
        raise _unbound(over.name)
    return Each(name, over)


def _condition(written: str, bound: set[str]) -> If:
    operands: dict[str, Parts] = {}
    path, at = "", 0
    while token := _IN_CONDITION.match(written, at):
        piece, end = token[0], token.end()
        parts: list[str | Slot] = []
        if piece == "$":
            end = _read_dollar(written, at, parts, "value", bound)
        elif "$" in (token[1] or ""):
            parts = _read_quoted(token[1].replace("\\'", "'"), bound)
        elif _SLOT.search(piece):
            raise Usage("In a condition, write an argument bare or in single quotes: $1 or '$1'.")
        if piece == "$" and isinstance(parts[0], Slot) and parts[0].reference:
            piece = f"({parts[0].reference.text})"  # So that null is false here, and no failure.
        elif parts and parts != ["$"]:
            operands[field := f"${len(operands)}"] = tuple(parts)
            piece = f'"{field}"'
        path, at = path + piece, end
    literals = "Write text in single quotes, and a number, true or false in backticks: a.n > `0`."
    try:
        names = root_fields(path)
    except Usage as wrong:
        raise Usage(f"{wrong.message.replace(path, written)} {literals}") from None
    if operands.keys() - names:
        example = "contains(list[*].name, $1)"
        raise Usage(f"An argument cannot be a field or stand in a filter. Compare it: {example}.")
    if unknown := names - bound - operands.keys():
        raise Usage(f"{_unbound(min(unknown)).message} {literals}")
    return If(written, path, operands, names - operands.keys())


def _read_quoted(text: str, bound: set[str]) -> list[str | Slot]:
    parts: list[str | Slot] = []
    at = 0
    while (dollar := text.find("$", at)) >= 0:
        parts.append(text[at:dollar])
        at = _read_dollar(text, dollar, parts, "text", bound)
    return [*parts, text[at:]]


def _unbound(name: str) -> Usage:
    if name == ERROR:
        return Usage("Only an else: step has error, as in: try: STEP; else: say ${error.message}.")
    return Usage(f"A path begins with a result, and no earlier step is: let {name} = COMMAND.")


def _read_step(text: str, at: int, bound: set[str]) -> tuple[Parts, int]:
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
        if any(MARK in key for key, _ in pairs):
            raise Usage("An argument cannot be a JSON key: that would let it choose an option.")

    stand_in = {"string": MARK, "value": "null"}
    sample = "".join(part if isinstance(part, str) else stand_in[part.place] for part in parts)
    try:
        json.loads(sample, strict=False, object_pairs_hook=keys_are_fixed)
    except (ValueError, RecursionError) as error:
        raise Usage(f"The JSON in this macro is not valid: {error}.") from None
