"""From the rest of a typed line, or from typed arguments, to a verb's checked arguments."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from pydantic import ValidationError

from engine.failures import Usage
from world.dispatch.placeholders import NO_PLACEHOLDERS, Given, Placeholders
from world.verb import Args, Verb

_PAIRS = {"before": "asof", "engine": "engines", "limit": "max_results"}
ALIASES = _PAIRS | {other: name for name, other in _PAIRS.items()}
_REMEMBERED_LINES, _REMEMBERED_CHARS = 64, 400
# A quoted phrase is one token, so an option's name inside it stays text.
_TOKEN = re.compile(r'(?:([A-Za-z_]\w*):(?:["“]([^"“”]*)["”](?!\S)|(\S*))|"[^"]*"\S*|\S+)\s*')


def split_options(line: str, names: Collection[str]) -> tuple[str, dict[str, str]]:
    """The text as typed without its options, and the options. `--` ends them."""
    if not names or not (":" in line or "--" in line):
        return line.strip(), {}
    text: list[str] = []
    options: dict[str, str] = {}
    for token in _TOKEN.finditer(line):
        if token[0].rstrip() == "--":
            text.append(line[token.end() :])
            break
        name = _option((token[1] or "").lower(), names)
        if name is None:
            text.append(token[0])
        elif name in options:
            raise Usage(f"{name}: is given twice.")
        elif value := token[2] or token[3]:
            options[name] = value
        else:
            raise Usage(f"{token[1]}: needs a value right after the colon, with no space.")
    return "".join(text).strip(), options


def _option(typed: str, names: Collection[str]) -> str | None:
    if typed in names:
        return typed
    if (alias := ALIASES.get(typed)) in names:
        return alias
    return next((name for name in names if name.lower() == typed), None) if typed else None


def filled(options: Mapping[str, str], placeholders: Placeholders) -> dict[str, str]:
    """An option that is empty once filled was not given."""
    return {name: value for name, typed in options.items() if (value := placeholders.fill(typed))}


def parse_line(verb: Verb, line: str, placeholders: Placeholders = NO_PLACEHOLDERS) -> Args | Given:
    if verb.schema is not None:
        return Given(line, placeholders)
    # Only what is likely to be typed again, and never what may be secret.
    if (
        placeholders is not NO_PLACEHOLDERS
        or verb.private
        or len(line) > (_REMEMBERED_CHARS if verb.tool else 0)
    ):
        return _parse(verb, line, placeholders)
    if (args := verb.parsed.get(line)) is None:
        if len(verb.parsed) >= _REMEMBERED_LINES:
            verb.parsed.clear()
        args = verb.parsed[line] = _parse(verb, line, placeholders)
    return args


def _parse(verb: Verb, line: str, placeholders: Placeholders) -> Args:
    text, values = split_options(line, verb.options)
    if values:
        values = filled(values, placeholders)
    if text:
        single = [name for name, mark in verb.positionals.items() if not mark.rest]
        last = next((name for name, mark in verb.positionals.items() if mark.rest), None)
        words, text = placeholders.words(text, len(single))
        values.update(pair for pair in zip(single, words, strict=False) if pair[1])
        if text.strip():
            if last is None:
                raise Usage(f"That is more than {verb.name} takes. Usage: {verb.usage}")
            values[last] = text
    return _validate(verb, values)


def parse_typed(verb: Verb, given: Mapping[str, Any]) -> Args | Given:
    """Arguments that arrive by name are never read as a line, so their text stays text."""
    if verb.schema is not None:
        return Given(named=given)
    values: dict[str, Any] = {}
    for typed, value in given.items():
        name = typed if typed in verb.positionals else _option(typed, verb.options) or typed
        blank = name in verb.positionals and isinstance(value, str) and not value.strip()
        if value is None or blank:
            continue
        if name in values:
            raise Usage(f"{name} is given twice.")
        values[name] = value
    return _validate(verb, values)


def _validate(verb: Verb, values: dict[str, Any]) -> Args:
    try:
        return verb.args.model_validate(values)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        name = first["loc"][0] if first["loc"] else verb.name
        if first["type"] == "missing":
            problem = f"The {name} is missing"
        elif first["type"] == "extra_forbidden":
            problem = f"{verb.name} has no argument {name}"
        else:
            problem = f"{name}: {first['msg'].removeprefix('Value error, ')}"
        raise Usage(f"{problem}. Usage: {verb.usage}") from None
