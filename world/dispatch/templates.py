"""`${NAME.path}` in a macro or an HTTP verb: a JMESPath into data that was given a name."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import TYPE_CHECKING, Any

from toolrooms.engine.failures import NotFound, TooLarge, Usage
from toolrooms.engine.text import shorten

if TYPE_CHECKING:
    from jmespath.parser import ParsedResult

MAX_PATH_CHARS = 200
MAX_GROWTH = 32
MAX_FILLED_CHARS = 65536

NAME = r"[A-Za-z]\w{0,39}"
_NAMED = re.compile(rf"({NAME})(\s*[.\[|].*)?", re.A | re.S)
_PIECE = r"""[^{}'"`]|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`"""
REFERENCE = re.compile(rf"\$\{{((?:{_PIECE}|\{{(?:{_PIECE})*+\}})*+)\}}", re.S)
"""`${...}`, whose inside may have quotes and one more pair of braces."""
_MARKED = re.compile(rf"\$\$|{REFERENCE.pattern}|\$\{{", re.S)
_OPERATORS = {"and_expression", "or_expression", "comparator"}
_SAME_INPUT = {*_OPERATORS, "function_expression", "multi_select_list", "multi_select_dict"}
"""JMESPath nodes that give their own input to every child. The others give it to the first."""


@dataclass(frozen=True, slots=True)
class Reference:
    """A name, and perhaps a path from it: `hits.results[0].url`. Raises Usage if it is neither."""

    text: str

    def __post_init__(self) -> None:
        if not _NAMED.fullmatch(self.text):
            raise Usage(f"{shorten(self.text, 60)} must be a name, or a name and a path: a.b[0].")
        if self.text != self.name:
            _compiled(self.text)

    @property
    def name(self) -> str:
        return re.split(r"\W", self.text, maxsplit=1)[0]

    def find(self, named: Mapping[str, Any]) -> Any:
        """Raises NotFound where nothing, or null, is there."""
        whole = found = named.get(self.name)
        if self.text != self.name:
            found = _search(self.text, {self.name: whole}, self.text)
        if found is None:
            keys = shorten(", ".join(whole), 300) if isinstance(whole, dict) else ""
            known = f" {self.name} has: {keys}." if keys else ""
            raise NotFound(f"The path {self.text} matches nothing.{known}")
        return found


def holds(path: str, named: Mapping[str, Any], written: str) -> bool:
    """Whether a path is true by JMESPath's rules: null, false and empty are false; 0 is true."""
    found = _search(path, named, written)
    return bool(found) or type(found) in (int, float)


def root_fields(path: str) -> set[str]:
    """The names that a path looks up in the data that it is given. Raises Usage."""

    def fields(node: Any) -> set[str]:
        if node["type"] == "field":
            return {node["value"]}
        children = node["children"] if node["type"] in _SAME_INPUT else node["children"][:1]
        return set() if node["type"] in ("expref", "slice") else set().union(*map(fields, children))

    return fields(_compiled(path).parsed)


def _search(path: str, named: Mapping[str, Any], written: str) -> Any:
    try:
        return _compiled(path).search(named)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        cause = shorten(str(error), 200)
        raise Usage(f"The path {written} cannot be followed: {cause}.") from None


def as_text(value: Any) -> str:
    """Text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class Template:
    """Text with `${NAME.path}` in it, and `$$` for a dollar sign. Raises Usage if malformed."""

    def __init__(self, text: str) -> None:
        self.parts = [part for part in _parts(text) if part]
        self.references = [part for part in self.parts if isinstance(part, Reference)]

    def fill(self, named: Mapping[str, Any], encode: Callable[[str], str] = str) -> str:
        """In one pass, so that a value is never read as a template. `encode` escapes each value."""
        filled = ""
        for part in self.parts:
            filled += part if isinstance(part, str) else encode(as_text(part.find(named)))
            if len(filled) > MAX_FILLED_CHARS:
                raise TooLarge(f"Filled in, that is over {MAX_FILLED_CHARS:,} characters.")
        return filled

    def value(self, named: Mapping[str, Any]) -> Any:
        """Like `fill`, but a template that is one reference keeps the type of what it finds."""
        if len(self.parts) == 1 and self.references:
            return self.references[0].find(named)
        return self.fill(named)


def _parts(text: str) -> Iterator[str | Reference]:
    at = 0
    for mark in _MARKED.finditer(text):
        if mark[0] == "${":
            raise Usage("A ${ has no closing }. Write a dollar sign as $$.")
        yield text[at : mark.start()]
        yield "$" if mark[0] == "$$" else Reference(mark[1].strip())
        at = mark.end()
    yield text[at:]


@lru_cache(maxsize=256)
def _compiled(path: str) -> "ParsedResult":
    import jmespath

    if len(path) > MAX_PATH_CHARS:
        raise Usage(f"A path may have at most {MAX_PATH_CHARS} characters.")
    try:
        compiled = jmespath.compile(path)
    except (ValueError, RecursionError):
        raise Usage(f"{path} is not a JMESPath. Write it like hits.results[0].url.") from None
    if _growth(compiled.parsed) > MAX_GROWTH:
        raise Usage(f"The path {path} has too many functions and copies. Make it simpler.")
    return compiled


def _growth(node: Any) -> int:
    """How many times over a path may copy its data. Unbounded, `[@,@]` again and again stalls."""
    if not isinstance(node, dict):  # A slice's numbers.
        return 1
    children, own = node["children"], 1
    # An operator gives a boolean or one of its operands, so it copies nothing.
    if node["type"] in _OPERATORS:
        return max(map(_growth, children))
    if node["type"].startswith("multi_select"):
        own = len(children)
    elif node["type"] == "function_expression":
        own = 2
        if node["value"] == "join" and children and children[0]["type"] != "literal":
            raise Usage("Write the separator of join in the path itself, as in join(', ', @).")
    return own * prod(map(_growth, children))
