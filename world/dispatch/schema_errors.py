"""What is wrong with a tool's arguments, in plain words. A value is never quoted."""

import json
import re
from typing import TYPE_CHECKING, Any

from toolrooms.engine.text import shorten

if TYPE_CHECKING:
    from jsonschema import ValidationError

_TYPES = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a JSON object",
}
_LIMITS = {
    "minimum": "be at least {}",
    "maximum": "be at most {}",
    "exclusiveMinimum": "be more than {}",
    "exclusiveMaximum": "be less than {}",
    "multipleOf": "be a multiple of {}",
    "minLength": "have a length of at least {}",
    "maxLength": "have a length of at most {}",
    "minItems": "have a length of at least {}",
    "maxItems": "have a length of at most {}",
    "pattern": "match the pattern {}",
    "const": "be {}",
    "uniqueItems": "have no item twice",
}
# What servers built on the Python SDK (pydantic) and the TypeScript one (zod) answer.
_PYDANTIC_HEAD = re.compile(r"\d+ validation errors? for ")
_PYDANTIC_ENTRY = re.compile(r"^(?:(\S.*)\n)?  (\S.*?) \[type=", re.MULTILINE)
_ZOD_HEAD = re.compile(r"Invalid arguments for tool \S+: ")


def of_schema(error: "ValidationError") -> str:
    """Describe an error from our own validation against the tool's schema."""
    path, rule = [*map(str, error.absolute_path)], str(error.validator)
    wanted: Any = error.validator_value
    given: Any = error.instance
    if rule == "required":
        missing = next(name for name in wanted if name not in given)
        return f"The argument {'.'.join([*path, missing])} is missing"
    if rule in _LIMITS:
        fault = f"it must {_LIMITS[rule].format(wanted)}"
    elif rule == "enum":
        fault = f"it must be one of {', '.join(map(str, wanted))}"
    elif rule in ("type", "anyOf", "oneOf"):
        fault = f"it must {_one_of(error.context or [error])}"
    elif rule == "additionalProperties":
        # The validator's message quotes no value here, so it cannot leak a secret.
        fault = error.message
    else:
        fault = f"it breaks the rule {rule} of the tool's schema"
    return f"{'.'.join(path) or 'The arguments'}: {shorten(fault, 300)}"


def _one_of(errors: "list[ValidationError]") -> str:
    """Describe a value that matches none of the schema's alternatives."""
    errors = [one for one in errors if one.validator_value != "null"] or errors
    rules = {one.validator for one in errors}
    wanted: list[Any] = [one.validator_value for one in errors]
    if rules == {"type"}:
        kinds = [kind for one in wanted for kind in ([one] if isinstance(one, str) else one)]
        return f"be {' or '.join(_TYPES[kind] for kind in kinds if kind in _TYPES) or 'null'}"
    if rules <= {"const", "enum"}:
        choices = (choice for one in wanted for choice in (one if isinstance(one, list) else [one]))
        return f"be one of {', '.join(map(str, choices))}"
    if len(errors) == 1 and errors[0].validator in _LIMITS:
        return _LIMITS[str(errors[0].validator)].format(wanted[0])
    return "fit exactly one of the forms that the tool's schema gives"


def of_server(text: str) -> str:
    """A server's own complaint, without its validation library's codes, inputs and links."""
    faults: list[tuple[str, str]] = []
    if _PYDANTIC_HEAD.search(text):
        found = _PYDANTIC_ENTRY.findall(text)
        faults = [("" if _PYDANTIC_HEAD.search(name) else name, fault) for name, fault in found]
    elif head := _ZOD_HEAD.search(text):
        try:
            issues = json.loads(text[head.end() :])
            faults = [(".".join(map(str, one["path"])), str(one["message"])) for one in issues]
        except (ValueError, LookupError, TypeError, RecursionError):
            return text[head.end() :]
    plain = ((name, fault.removeprefix("Value error, ")) for name, fault in faults)
    return "; ".join(f"{name}: {fault}" if name else fault for name, fault in plain) or text
