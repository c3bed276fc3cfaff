"""Placeholders for macro arguments, so that a value cannot change how a line is parsed.

A macro step is a line with one private-use character in the place of each argument. The line is
resolved and split into options first, and the placeholders are filled last, in one pass.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

_FIRST = 0x10E000
PLACEHOLDER = re.compile("[\U0010e000-\U0010fffd]")
_WORD = re.compile(r"(\S+)\s*")
_WORD_OR_PHRASE = re.compile(r'(?:["“]([^"“”]*)["”](?!\S)|(\S+))\s*')


@dataclass(slots=True)
class Placeholders:
    values: dict[int, str] = field(default_factory=dict)
    spreading: set[str] = field(default_factory=set)
    """Placeholders that may fill several positional arguments, if they end the line."""

    def add(self, value: str, *, spreads: bool = False) -> str:
        """The character that stands for a value."""
        placeholder = chr(_FIRST + len(self.values))
        self.values[ord(placeholder)] = value
        if spreads:
            self.spreading.add(placeholder)
        return placeholder

    def fill(self, text: str) -> str:
        return text.translate(self.values) if self.values else text

    def words(self, text: str, count: int, *, quoted: bool = False) -> tuple[list[str], str]:
        """Up to `count` leading words and the rest as typed, all filled."""
        words: list[str] = []
        pattern = _WORD_OR_PHRASE if quoted else _WORD
        while len(words) < count and (word := pattern.match(text)):
            if text in self.spreading:
                more, rest = NO_PLACEHOLDERS.words(
                    self.fill(text).strip(), count - len(words), quoted=quoted
                )
                return words + more, rest
            words.append(self.fill(word[word.lastindex or 0]))
            text = text[word.end() :]
        return words, self.fill(text)


NO_PLACEHOLDERS = Placeholders()


class Given(NamedTuple):
    """The unread arguments of a verb that has a `schema`. Its handler reads and checks them."""

    line: str = ""
    placeholders: Placeholders = NO_PLACEHOLDERS
    named: Mapping[str, Any] | None = None
    """Set, in place of the line, when they came by name."""
