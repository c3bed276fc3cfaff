"""The one reader of a line's arguments: `name:value` options, words in order, and the rest."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from toolrooms.engine.failures import Usage
from toolrooms.engine.text import shorten
from toolrooms.world.dispatch.placeholders import PLACEHOLDER, Placeholders

_PAIRS = {"before": "asof", "engine": "engines", "limit": "max_results"}
ALIASES = _PAIRS | {other: name for name, other in _PAIRS.items()}
# A quoted phrase is one token, so an option's name inside it stays text.
_TOKEN = re.compile(r'(?:([A-Za-z_]\w*):(?:["“]([^"“”]*)["”](?!\S)|(\S*))|"[^"]*"\S*|\S+)\s*')
_BLANKS = re.compile(r"\s+|\Z")
_TIME_OF_DAY = re.compile(
    r"(?:\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?i: ?[ap]m)?|\d{1,2}(?i: ?[ap]m))"
    r"(?: ?(?:(?i:z|utc|gmt)(?:[+-][\d:]+)?|[+-]\d\d:?\d\d|[A-Z]{2,3}T))?(?:\s+|\Z)"
)
_JSON = json.JSONDecoder(strict=False)


class Surplus(Usage):
    """The line has more than its arguments take."""


class TypedWord(NamedTuple):
    typed: str
    """As it stands in the line, with the blanks after it."""
    option: str | None = None
    value: str = ""


class Syntax(NamedTuple):
    options: Collection[str] = ()
    words: Sequence[str] = ()
    """Typed in order, without their names. One that is given as an option is passed over."""
    rest: str | None = None
    """Takes what is left. If it is given as an option, the last of `words` does."""
    quoted: bool = False
    """Whether a phrase in quotes is one word."""
    quoted_rest: bool = False
    """Whether the rest, where it follows a word, may be one phrase in quotes too."""
    dates: Collection[str] = ()
    """The options whose value goes on, unquoted, to a time of day."""

    def read(self, line: str, placeholders: Placeholders) -> dict[str, str]:
        """The text of each argument that is there, and of `rest` even if empty. Raises Usage."""
        text, options = split_options(line, self.options, self.dates)
        values = {name: value for name, raw in options.items() if (value := placeholders.fill(raw))}
        words, last = [name for name in self.words if name not in options], self.rest
        if last in options:
            last = words.pop() if words else None
        found, rest = placeholders.words(text, len(words), quoted=self.quoted)
        if last is None and rest.strip():
            raise Surplus(f"No argument takes {shorten(rest, 40)}.")
        if self.quoted_rest and words and text.endswith('"') and re.fullmatch(r'"[^"]*"', rest):
            rest = rest[1:-1]
        values.update(zip(words, found, strict=False))
        return values if last is None else values | {last: rest}


def split_options(
    line: str, names: Collection[str], dates: Collection[str] = ()
) -> tuple[str, dict[str, str]]:
    """The text as typed without its options, and the options. `--` ends them."""
    if not names or not (":" in line or "--" in line):
        return line.strip(), {}
    text: list[str] = []
    options: dict[str, str] = {}
    at = 0
    for token in tokens(line := line.lstrip(), names, dates):
        at += len(token.typed)
        if token.option is None:
            text.append(token.typed)
        elif token.option in options:
            raise Usage(f"{token.option}: is given twice.")
        elif token.value:
            options[token.option] = token.value
        else:
            typed = token.typed.partition(":")[0]
            raise Usage(f"{typed}: needs a value right after the colon, with no space.")
    return "".join([*text, line[at + 2 :].lstrip()]).strip(), options


def tokens(line: str, names: Collection[str], dates: Collection[str] = ()) -> Iterator[TypedWord]:
    """Those before any `--`, of a line with no leading blank."""
    at = 0
    while (found := _TOKEN.match(line, at)) and found[0].rstrip() != "--":
        name, end = option_named(found[1].lower(), names) if found[1] else None, found.end()
        value = (found[2] or found[3] or "") if name else ""
        if found[3] and name:
            if value.startswith(("{", "[")):
                end = max(end, _json_end(line, found.start(3)))
            elif name in dates and (time := _TIME_OF_DAY.match(line, end)):
                end = time.end()
            value = line[found.start(3) : end].rstrip()
        yield TypedWord(line[at:end], name, value)
        at = end


def option_named(typed: str, names: Collection[str]) -> str | None:
    if typed in names:
        return typed
    if (alias := ALIASES.get(typed)) in names:
        return alias
    return next((name for name in names if name.lower() == typed), None)


def _json_end(line: str, start: int) -> int:
    """Where a JSON value and the blanks after it end; 0 if there is none."""
    line = PLACEHOLDER.sub("0", line)  # A macro has escaped each for its place in the JSON.
    with suppress(ValueError, RecursionError):
        if blanks := _BLANKS.match(line, _JSON.raw_decode(line, start)[1]):
            return blanks.end()
    return 0
