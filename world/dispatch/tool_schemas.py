"""A verb as a model's tool, for residents and for MCP clients alike."""

from collections.abc import Iterable
from typing import Any

from toolrooms.engine.text import clean
from toolrooms.world.verb import Verb

Schema = dict[str, Any]


def by_tool_name(verbs: Iterable[Verb], blank: str = "_") -> dict[str, Verb]:
    """A tool's name has no blanks, so `web search` is `web_search`."""
    own = {verb.name: verb for verb in verbs}
    named: dict[str, Verb] = {}
    for verb in own.values():
        name = verb.name.replace(" ", blank)[:64]
        while name in named or (name != verb.name and name in own):
            name += "_"
        named[name] = verb
    return named


def tool_description(verb: Verb) -> str:
    return clean(verb.help)


def tool_inputs(verb: Verb) -> Schema:
    """Each input has one plain type, since many models and clients mishandle a union.

    What is dropped is still accepted: null, or a string in place of a list.
    """
    schema = {"type": "object", "properties": {}} | verb.input_schema
    if verb.schema is None:  # The pydantic class's name and docstring say nothing to a model.
        schema = {key: schema[key] for key in schema if key not in ("title", "description")}
    if not isinstance(inputs := schema["properties"], dict):
        return schema
    needed = schema.get("required")
    return schema | {
        "properties": {
            name: _plain(one, ours=verb.schema is None)
            if isinstance(one, dict)
            and not (verb.schema and isinstance(needed, list) and name in needed)
            else one
            for name, one in inputs.items()
        }
    }


def _plain(schema: Schema, ours: bool) -> Schema:
    plain = {
        key: value
        for key, value in schema.items()
        if not (key == "default" and value is None) and not (ours and key == "title")
    }
    if isinstance(choices := plain.get("anyOf"), list):
        choices = [one for one in choices if one != {"type": "null"}]
        if choices and isinstance(choices[0], dict) and (ours or len(choices) == 1):
            del plain["anyOf"]
            return choices[0] | plain
    if isinstance(kinds := plain.get("type"), list) and len(kinds) == 2 and "null" in kinds:
        plain["type"] = kinds[1 - kinds.index("null")]
    return plain
