"""Pydantic's errors in our own words. The value itself is never quoted: it may be a secret."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from toolrooms.engine.text import one_line, shorten

_WORDS = {
    "missing": "it is missing",
    "extra_forbidden": "there is no such name",
    "greater_than": "it must be over {gt}",
    "greater_than_equal": "it must be at least {ge}",
    "less_than": "it must be under {lt}",
    "less_than_equal": "it must be at most {le}",
    "string_too_short": "it needs at least {min_length} characters",
    "string_too_long": "it may have at most {max_length} characters",
    "too_short": "it needs at least {min_length} {unit}",
    "too_long": "it may have at most {max_length} {unit}",
    "string_pattern_mismatch": "it is blank, or has characters that it may not have",
    "literal_error": "it must be {expected}",
    "enum": "it must be {expected}",
    "finite_number": "it must be a finite number",
    "json_invalid": "Invalid JSON ({error})",
    "value_error": "{error}",
    "assertion_error": "{error}",
}
# By the first word of an error's type, as in int_parsing, int_type and int_from_float.
_KINDS = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "string": "text",
    "list": "a list",
    "tuple": "a list",
    "dict": "a mapping of names to values",
    "model": "a mapping of names to values",
    "date": "a date",
    "datetime": "a date",
    "path": "a path",
}
adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def cause(detail: Mapping[str, Any]) -> str:
    """What is wrong, for one of `ValidationError.errors()`, with no full stop."""
    kind, context = detail["type"], dict(detail.get("ctx", {}))
    if words := _WORDS.get(kind):
        counted = context.get("field_type", "Value") == "Value"
        context = {name: _shown(value) for name, value in context.items()}
        said = words.format(**context, unit="characters" if counted else "entries").rstrip(".")
        return said.replace(" 1 characters", " 1 character").replace(" 1 entries", " 1 entry")
    if wanted := _KINDS.get(kind.partition("_")[0]):
        return f"it must be {wanted}"
    message = str(detail["msg"]).replace("Input should", "it must")
    return message[:1].lower() + message[1:]


def explain(error: ValidationError, most: int = 1) -> str:
    """The first `most` errors, each as `place: cause`, with no full stop."""
    return "; ".join(map(_placed, error.errors(include_input=False)[:most]))


def _placed(detail: Mapping[str, Any]) -> str:
    # Pydantic puts a union's branch, such as `list[str]`, in the location. Leave that out.
    place = ".".join(str(part) for part in detail["loc"] if "[" not in str(part))
    return f"{shorten(one_line(place), 80)}: {cause(detail)}" if place else cause(detail)


def _shown(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return f"{value:,}" if isinstance(value, int) else str(value)
