"""Specs as the plain data of a world file, and that data as YAML that reads back the same."""

from collections.abc import Callable
from io import StringIO
from typing import Any

from pydantic import BaseModel
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from toolrooms.world.problems import Place

# For each key of a room, the field that an entry written as bare text stands for.
_SHORT_FORMS = {"exits": "to", "items": "description", "tools": "use"}
_SHORT_FORMS |= {"commands": "code", "macros": "body"}


def as_data(spec: BaseModel) -> dict[str, Any]:
    return spec.model_dump(mode="json", exclude_defaults=True)


def shortened(place: Place, value: Any) -> Any:
    """As people write it: `north: hall` for `north: {to: hall}`."""
    if isinstance(value, list):
        return [shortened((*place, n), item) for n, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    match place:
        case ("rooms", _, str(key), _) if value.keys() == {_SHORT_FORMS.get(key)}:
            return value[_SHORT_FORMS[key]]
        case ("rooms", _, "commands" | "macros", _, "args", _) if value.keys() <= {"type"}:
            return value.get("type", "str")
    return {key: shortened((*place, key), item) for key, item in value.items()}


class YamlWriter:
    def __init__(self, indent: int = 2, *, flow: bool = False, quote_unicode: bool = False) -> None:
        self._yaml, self._flow, self._quote_unicode = YAML(), flow, quote_unicode
        self._yaml.indent(mapping=indent, sequence=indent + 2, offset=0 if flow else indent)
        self._yaml.width = 2**20
        self._yaml.default_flow_style, self._yaml.allow_unicode = flow, True

    def text(self, value: Any, redact: Callable[[str], str] | None = None) -> str:
        self._yaml.dump(self._styled(value, redact), stream := StringIO())
        return stream.getvalue()

    def _key(self, key: Any) -> Any:
        return self._styled(key, None) if self._quote_unicode else key

    def _styled(self, value: Any, redact: Callable[[str], str] | None) -> Any:
        if isinstance(value, dict):
            return {self._key(key): self._styled(item, redact) for key, item in value.items()}
        if isinstance(value, list):
            return [self._styled(item, redact) for item in value]
        if not isinstance(value, str):
            return value
        text = redact(value) if redact else value
        if self._quote_unicode and not text.isascii():
            return DoubleQuotedScalarString(text)
        if text.isprintable():
            return text
        # A reply loses control characters and blanks at a line's end, so those are escaped.
        plain = text.replace("\n", "").isprintable() and " \n" not in f"{text}\n"
        if plain and not (self._flow or text[0].isspace() or text.endswith("\n\n")):
            return LiteralScalarString(text)
        return DoubleQuotedScalarString(text)
