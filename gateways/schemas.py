"""JSON Schemas of the reply and the event, for OpenAPI and for MCP's output schemas."""

from functools import cache, lru_cache
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from toolrooms.world.reply import WireReply
from toolrooms.world.view import Result

Schema = dict[str, Any]


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@cache
def wire_schema(shape: type) -> Schema:
    """With its parts written in place, so that it can stand inside another document."""
    schema = TypeAdapter(shape).json_schema(mode="serialization", schema_generator=_Untitled)
    parts = schema.pop("$defs", {})

    def whole(node: Any) -> Any:
        if isinstance(node, list):
            return [whole(item) for item in node]
        if not isinstance(node, dict):
            return node
        node = parts[node["$ref"].rpartition("/")[2]] if "$ref" in node else node
        about = ("title", "description") if "properties" in node else ()
        return {key: whole(value) for key, value in node.items() if key not in about}

    return dict(whole(schema))


@lru_cache(maxsize=256)
def reply_schema(result: type[Result]) -> Schema:
    """The reply whose `data` is this result. Clients check failures against it too."""
    data = result.model_json_schema(mode="serialization", schema_generator=_Untitled)
    shared, typed = data.pop("$defs", {}), {"$ref": "#/$defs/reply.data"}
    reply = wire_schema(WireReply)
    return reply | {
        "properties": reply["properties"] | {"data": {"anyOf": [typed, {"type": "object"}]}},
        "if": {"properties": {"ok": {"const": True}}},
        "then": {"properties": {"data": typed}},
        "$defs": {"reply.data": data, **shared},
    }
