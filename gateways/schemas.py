"""JSON Schemas of the reply and the event, for OpenAPI and for MCP's output schemas."""

from functools import lru_cache
from typing import Any, get_args

from pydantic.json_schema import GenerateJsonSchema

from engine.failures import Code
from world.view import Result

Schema = dict[str, Any]
_TEXT, _FLAG, _OBJECT = {"type": "string"}, {"type": "boolean"}, {"type": "object"}


def _record(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


_ERROR = _record(code={"type": "string", "examples": list(get_args(Code))}, message=_TEXT)
_ERROR["properties"] |= {"retry_after": {"type": "number", "description": "Seconds to wait."}}

REPLY = _record(
    kind={"const": "reply"},
    ok=_FLAG,
    text=_TEXT,
    data=_OBJECT,
    error={"anyOf": [_ERROR, {"type": "null"}]},
    trouble={"type": "array", "items": _record(source=_TEXT, kind=_TEXT, message=_TEXT)},
    cached=_FLAG,
    trace_id=_TEXT,
)
EVENT = _record(kind={"const": "event"}, type=_TEXT, text=_TEXT, data=_OBJECT)


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@lru_cache(maxsize=256)
def reply_schema(result: type[Result]) -> Schema:
    """The reply whose `data` is this result. Clients check failures against it too."""
    data = result.model_json_schema(mode="serialization", schema_generator=_Untitled)
    shared, typed = data.pop("$defs", {}), {"$ref": "#/$defs/reply.data"}
    return REPLY | {
        "properties": REPLY["properties"] | {"data": {"anyOf": [typed, _OBJECT]}},
        "if": {"properties": {"ok": {"const": True}}},
        "then": {"properties": {"data": typed}},
        "$defs": {"reply.data": data, **shared},
    }
