"""How a value is written in a path, query, header or form, by OpenAPI's `style` and `explode`."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple, Self
from urllib.parse import quote, quote_plus

from toolrooms.engine.failures import Usage
from toolrooms.world.dispatch.templates import as_text


class Placement(NamedTuple):
    """Where an argument goes, and how it is written. It is stored as a list, so add at the end."""

    part: str
    """path, query or header; json or form for a field of the body; body or form-body for all."""
    separator: str = ""
    """Between a list's items; "" repeats the name."""
    deep: bool = False
    style: str = ""
    """`label` or `matrix` in a path; `json` for a value that is sent as JSON text."""
    explode: bool = False
    """In a path or header, an object is written `a=1,b=2` and not `a,1,b,2`."""


class Delimited(str):
    """Items joined in one value. In an address a comma parts them, and one inside is escaped."""

    escaped: str

    @classmethod
    def of(cls, items: list[str], separator: str) -> Self:
        joined = cls(separator.join(items))
        joined.escaped = quote(separator, safe=",").join(quote(item, safe="") for item in items)
        return joined


def in_query(value: Any, *_: Any) -> str:
    """For `urlencode`."""
    return value.escaped if isinstance(value, Delimited) else quote_plus(value)


def segment(value: str) -> str:
    """An argument as a part of a path."""
    if not value.strip():
        raise Usage("An argument in the path cannot be empty.")
    return quote(value, safe="")


def as_fields(name: str, value: Any, place: Placement) -> dict[str, Any]:
    """The names and values for a query or a form. A list among them repeats its name."""
    if place.style == "json":
        return {name: _as_json(value)}
    if place.deep:
        return _bracketed(name, value)
    if place.separator and isinstance(value, list | dict):
        return {name: Delimited.of(_items(value, as_text), place.separator)} if value else {}
    return value if isinstance(value, dict) else {name: value}


def as_one_text(name: str, value: Any, place: Placement) -> str:
    """For a header, or escaped for a path."""
    escape: Callable[[str], str] = segment if place.part == "path" else str
    value = _as_json(value) if place.style == "json" else value
    items = _items(value, lambda item: escape(as_text(item))) or [escape("")]
    pairs = place.explode and isinstance(value, dict)
    if pairs:
        items = [f"{key}={item}" for key, item in zip(items[::2], items[1::2], strict=False)]
    if place.style == "label":
        return "." + ("." if place.explode else ",").join(items)
    if place.style == "matrix":
        start = ";" if pairs else f";{quote(name)}="
        return start + (start if place.explode else ",").join(items)
    return (place.separator or ",").join(items)


def _items(value: Any, text: Callable[[Any], str]) -> list[str]:
    """A list's items, an object's keys and values in turn, or the value alone."""
    if isinstance(value, dict):
        return [text(part) for pair in value.items() for part in pair]
    return [text(item) for item in value] if isinstance(value, list) else [text(value)]


def _bracketed(name: str, value: Any) -> dict[str, Any]:
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {name: value}
    inner = (_bracketed(f"{name}[{key}]", item) for key, item in value.items())
    return {key: item for fields in inner for key, item in fields.items()}


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
