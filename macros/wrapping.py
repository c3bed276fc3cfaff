"""A published macro with no `args:` takes types, choices and help from the tools that it wraps."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from toolrooms.connectors.results import Tool
from toolrooms.engine.failures import Usage
from toolrooms.engine.text import clean, shorten
from toolrooms.macros.macro import Macro
from toolrooms.macros.running import written_call
from toolrooms.macros.step import REST, Slot, Step, Typed
from toolrooms.world.dispatch import schema_arguments
from toolrooms.world.dispatch.arguments import syntax_of
from toolrooms.world.dispatch.placeholders import Given
from toolrooms.world.verb import Verb

Listed = Callable[[str], Mapping[str, Tool] | None]
"""A connector's tools, if it has been asked for them."""

_KEPT = ("enum", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "format")
_SCALARS = {"string", "integer", "number", "boolean"}


def with_tool_types(macro: Macro, verbs: Mapping[str, Verb], listed: Listed) -> Macro:
    """Of two steps that use a parameter, the first describes it."""
    borrowed: dict[str, dict[str, Any]] = {}
    options: dict[str, str] = {}
    about, steps = "", macro.body.steps
    for step in (step for step in steps if not step.fails):
        # Each slot is filled with a word that names it, and we see which argument that becomes.
        slots = {f"<{n}>": slot for n, slot in enumerate(step.parts) if isinstance(slot, Slot)}
        parts = [
            part._replace(name=f"<{n}>", reference=None) if isinstance(part, Slot) else part
            for n, part in enumerate(step.parts)
        ]
        line, placeholders = Step(tuple(parts)).expand({word: Typed(word) for word in slots})
        if not (wrapped := _wrapped(line, verbs, listed)):
            continue
        tool, verb, rest = wrapped
        about = tool.description if len(steps) == 1 and (not verb or verb.tool) else ""
        for name, word in _arguments(tool, verb, Given(rest, placeholders)).items():
            slot = slots.get(word) if isinstance(word, str) else None
            if slot and not slot.reference:
                borrowed.setdefault(slot.name, _described(name, tool.input_schema, slot))
                if slot.name in macro.signature.options:
                    options[name] = slot.name
    return replace(macro, borrowed=borrowed, options=options, about=shorten(clean(about), 4000))


def _wrapped(
    line: str, verbs: Mapping[str, Verb], listed: Listed
) -> tuple[Tool, Verb | None, str] | None:
    """What a step calls, the verb if it is no connector's tool, and the rest of the line."""
    if call := written_call(line):
        tool = (listed(call[0]) or {}).get(call[1])
        return (tool, None, "".join(line.split(None, 4)[4:])) if tool else None
    for count in (2, 1):
        words = line.split(None, count)
        verb = verbs.get(" ".join(words[:count]).lower())
        if verb and not (isinstance(verb.handler, Macro) and verb.schema):
            tool = Tool(name=verb.name, description=verb.summary, input_schema=verb.input_schema)
            return tool, verb, "".join(words[count:])
    return None


def _arguments(tool: Tool, verb: Verb | None, given: Given) -> dict[str, Any]:
    try:
        if verb is None or verb.schema is not None:
            return schema_arguments.read(given, tool.input_schema)
        return syntax_of(verb).read(given.line, given.placeholders)
    except Usage:
        return {}


def _described(name: str, root: dict[str, Any], slot: Slot) -> dict[str, Any]:
    own = schema_arguments.properties(root).get(name, {})
    help = shorten(clean(str(own.get("description") or "")), 400)
    described: dict[str, Any] = {"type": "string", "description": help or f"Passed on as {name}."}
    kinds = [kind for kind in schema_arguments.types(own, root) if kind != "null"]
    # `$*` may go on to fill further arguments, and inside a JSON string all is text.
    spreads = slot.name == REST and slot.place == "text" and len(root.get("required", ())) > 1
    if len(kinds) != 1 or kinds[0] not in _SCALARS or spreads:
        return described
    if slot.place == "string" and kinds != ["string"]:
        return described
    forms = [one for one in own.get("anyOf", ()) if isinstance(one, dict)]
    for form in (own, *forms):
        target = root.get("$defs", {}).get(str(form.get("$ref")).rpartition("/")[2], form)
        described |= {key: target[key] for key in _KEPT if key in target}
    if choices := described.get("enum"):
        described["description"] += f" One of: {shorten(', '.join(map(str, choices)), 400)}."
    return described | {"type": kinds[0]}
