"""A tool's arguments: read from a line by its JSON Schema, and checked against it."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NoReturn

from toolrooms.engine.failures import Unreadable, Usage
from toolrooms.engine.text import shorten, suggestion
from toolrooms.world.dispatch import schema_errors
from toolrooms.world.dispatch.placeholders import Given, Placeholders
from toolrooms.world.dispatch.syntax import Surplus, Syntax

MAX_DEPTH = 32
OUTLINE_DEPTH = 4
OUTLINE_ENTRIES = 40
"""For one argument."""
JSON_OBJECT = re.compile(r'\{\s*["}]')
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

Schema = dict[str, Any]


def properties(schema: Schema) -> dict[str, Schema]:
    found = schema.get("properties")
    pairs = found.items() if isinstance(found, dict) else ()
    return {name: one if isinstance(one, dict) else {} for name, one in pairs}


def required(schema: Schema) -> list[str]:
    names = schema.get("required")
    return [name for name in properties(schema) if isinstance(names, list) and name in names]


def types(schema: Any, root: Schema, depth: int = 0) -> list[str]:
    """The JSON types that a schema admits; none if it does not say."""
    if not isinstance(schema, dict) or depth > 3:
        return []
    if isinstance(kind := schema.get("type"), str | list):
        return [str(one) for one in ([kind] if isinstance(kind, str) else kind)]
    if found := _referred(schema, root):
        return types(found, root, depth + 1)
    if isinstance(words := schema.get("enum"), list) and all(isinstance(w, str) for w in words):
        return ["string"]
    choices = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
    choices = choices[:8] if isinstance(choices, list) else []
    return list(dict.fromkeys(kind for one in choices for kind in types(one, root, depth + 1)))


def _referred(schema: Schema, root: Schema) -> Any:
    reference = str(schema.get("$ref"))
    found: Any = root if reference.startswith("#/") else None
    for key in reference.split("/")[1:]:
        found = found.get(key) if isinstance(found, dict) else None
    return found


def resolved(schema: Any, root: Schema, depth: int = 0) -> Schema:
    """A schema with what it refers to and its alternatives folded in, good enough to show."""
    if not isinstance(schema, dict) or depth > 3:
        return {}
    choices = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
    whole: Schema = {}
    for one in [_referred(schema, root), *(choices[:8] if isinstance(choices, list) else ())]:
        inner = resolved(one, root, depth + 1)
        whole = inner | whole | {"properties": properties(inner) | properties(whole)}
    return whole | schema | {"properties": properties(whole) | properties(schema)}


def outline(schema: Schema) -> list[tuple[str, Schema]]:
    """Each argument, and after it those inside it, named like `filter.tags` or `edits[].old`."""

    def inside(one: Schema, path: str, above: tuple[Schema, ...]) -> Iterator[tuple[str, Schema]]:
        if len(above) > OUTLINE_DEPTH or one in above:
            return
        whole, above = resolved(one, schema), (*above, one)
        if isinstance(whole.get("items"), dict):
            yield from inside(whole["items"], f"{path}[]", above)
        for name, inner in properties(whole).items():
            needed = {"needed": True} if name in required(whole) else {}
            yield f"{path}.{name}", inner | needed
            yield from inside(inner, f"{path}.{name}", above)

    found = []
    for name, one in properties(schema).items():
        found += [(name, one), *islice(inside(one, name, ()), OUTLINE_ENTRIES)]
    return found


def described(one: Schema, root: Schema) -> str:
    """An entry of `outline` in words: its type, choices, default and description."""
    whole = resolved(one, root)
    facts = [" or ".join(types(one, root)) or "any"]
    choices = one.get("oneOf") if isinstance(one.get("oneOf"), list) else None
    if fixed := [
        each["const"] for each in choices or () if isinstance(each, dict) and "const" in each
    ]:
        whole["enum"] = fixed
    facts += (f"{key} {whole[key]}" for key in ("enum", "default") if whole.get(key) is not None)
    if one.get("needed") is True:
        facts.append("required")
    return f"({', '.join(facts)}) {whole.get('description', '')}".rstrip()


def syntax(schema: Schema) -> str:
    """The arguments as a usage line shows them."""
    needed = required(schema)
    parts = [f"<{name}>" for name in needed]
    for name, one in properties(schema).items():
        kinds = {*types(one, schema)} - {"null"}
        value = "true|false" if kinds == {"boolean"} else "..."
        value = "N" if kinds and kinds <= {"integer", "number"} else value
        if name not in needed:
            parts.append(f"[{name}:{value}]")
    return " ".join(parts)


def misuse(wrong: Usage, name: str, schema: Schema) -> Usage:
    """The error with the verb's usage line appended."""
    stop = "" if wrong.message.endswith((".", "?")) else "."
    return Usage(f"{wrong.message}{stop} Usage: {name} {syntax(schema)}".rstrip())


def read(given: Given, schema: Schema) -> dict[str, Any]:
    """From one JSON object, or from `name:value` words and the required arguments in order."""
    if given.named is not None:
        return dict(given.named)
    line = given.line.strip()
    if line.startswith("'{") and line.endswith("}'"):  # Quoted as for a shell.
        line = line[1:-1]
    if not line.startswith("{"):
        words = _words(line, given.placeholders, schema)
        known = properties(schema)
        return {name: typed(text, known[name], schema) for name, text in words.items()}
    try:
        # Fill placeholders only in a JSON object, the one form for which a macro escapes them.
        return dict(_loads(given.placeholders.fill(line) if JSON_OBJECT.match(line) else line))
    except ValueError as error:
        raise Usage(
            f'That is not valid JSON ({error}). Write it as {{"name": "value"}}, '
            "with straight double quotes, or as name:value"
        ) from None


def _words(line: str, placeholders: Placeholders, schema: Schema) -> dict[str, str]:
    known = properties(schema)
    if not known:
        line = line.removeprefix("-- ")
    # With nothing required, bare text goes to the first argument.
    *words, last = required(schema) or list(known)[:1] or [""]
    try:
        values = Syntax(known, words, last or None, quoted=True, quoted_rest=True).read(
            line, placeholders
        )
    except Surplus as surplus:
        raise Usage(f"{surplus.message} Put a value with blanks in quotes") from None
    return {name: text for name, text in values.items() if text}


def typed(text: str, schema: Any, root: Schema) -> Any:
    """Convert text to the schema's type. If that fails it stays text, for validation to report."""
    kinds = types(schema, root)
    if "string" in kinds:
        return text
    if "boolean" in kinds and text.lower() in _TRUTH:
        return _TRUTH[text.lower()]
    if "array" in kinds and not text.startswith("["):
        choices = [schema, *(one for one in schema.get("anyOf", ()) if isinstance(one, dict))]
        items: Any = next((one["items"] for one in choices if "items" in one), {})
        if "array" not in types(items, root):
            return [typed(item.strip(), items, root) for item in text.split(",")]
    with suppress(ValueError):
        return _loads(text)
    with suppress(ValueError):  # Such as 007 or .5, which JSON does not allow.
        return int(text) if "integer" in kinds else _finite(text) if "number" in kinds else text
    return text


def _loads(text: str) -> Any:
    try:
        return json.loads(text, strict=False, parse_constant=_refuse, parse_float=_finite)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _refuse(word: str) -> NoReturn:
    raise ValueError(f"{shorten(word, 20)} is no JSON number")


def _finite(text: str) -> float:
    return number if math.isfinite(number := float(text)) else _refuse(text)


def checked(arguments: Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    """The arguments to send. Slow the first time, and a server's `pattern` may be slow always."""
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match
    from jsonschema.validators import validator_for
    from referencing import Registry

    known, needed = properties(schema), required(schema)
    values = {
        name: value
        for name, value in arguments.items()
        if name in needed or not _left_out(value, types(known.get(name), schema))
    }
    _check_sendable(values)
    # JSON Schema lets unknown names through, but a server then ignores a misspelt one in silence.
    others = {"patternProperties", "allOf", "anyOf", "oneOf", "$ref", "if"} & schema.keys()
    if known and not others and schema.get("additionalProperties", False) is False:
        for name in values.keys() - known.keys():
            raise Usage(f"There is no argument {shorten(name, 40)}.{suggestion(name, known)}")
    try:
        # With an empty registry, a `$ref` to an address is never fetched.
        validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
        error = best_match(validator.iter_errors(values))
    except Exception:
        raise Unreadable("the tool's schema is not valid, or refers to another file") from None
    if error:
        raise Usage(schema_errors.of_schema(error))
    return values


def _left_out(value: Any, kinds: list[str]) -> bool:
    """Models send null or "" for an optional input, where its type has no such value."""
    if value is None:
        return "null" not in kinds
    return value == "" and bool(kinds) and "string" not in kinds


def _check_sendable(values: dict[str, Any]) -> None:
    level: list[Any] = [values]
    for _ in range(MAX_DEPTH + 1):
        inner = (v.values() if isinstance(v, dict) else v for v in level if type(v) in (dict, list))
        level = [item for items in inner for item in items]
    if level:
        raise Usage(f"Arguments may be nested at most {MAX_DEPTH} deep")
    try:
        json.dumps(values, ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError):
        raise Usage("Arguments must be JSON data: whole characters and finite numbers") from None
