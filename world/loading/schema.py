"""The JSON Schema with which an editor completes and checks a world file or an included one."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from toolrooms.world.plugin import Plugin
from toolrooms.world.spec import WorldSpec


def json_schema(plugins: Sequence[Plugin]) -> dict[str, Any]:
    schema = WorldSpec.model_json_schema()
    kits = {kit: plugin.options_of(kit) for plugin in plugins for kit in plugin.kits}
    definitions = schema["$defs"]
    own = {"type": "string", "pattern": r"^[\w.]+:[\w.]+$", "description": "package.module:factory"}
    definitions["Kit"] = {"anyOf": [{"enum": list(kits)}, own]}
    kit, mount = {"$ref": "#/$defs/Kit"}, definitions["Mount"]
    mount["properties"]["use"] = kit
    mount["allOf"] = [_options(name, mount["properties"], kits) for name in kits]
    rooms_kits = definitions["RoomSpec"]["properties"]["tools"]
    for mounts in (schema["properties"]["everywhere"], rooms_kits):
        mounts["items"] = {"anyOf": [kit, {"$ref": "#/$defs/Mount"}]}
    # An included file has no required keys. Require `start` only beside a main-file key.
    del schema["required"]
    schema["dependentRequired"] = {key: ["start"] for key in ("name", "asof", "connectors_from")}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | dict(_widened(schema), title="Toolrooms world file")


def _options(kit: str, common: Collection[str], kits: Mapping[str, Collection[str]]) -> Any:
    keys: dict[str, Any] = {key: {} for key in (*common, *kits[kit])}
    return {
        "if": {"properties": {"use": {"const": kit}}},
        "then": {"properties": keys, "additionalProperties": False},
    }


def _widened(node: Any) -> Any:
    """Allow a number wherever a string is, since YAML editors read a name like `101` as one."""
    if isinstance(node, list):
        return [_widened(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {key: _widened(value) for key, value in node.items()}
    if node.get("type") == "string" and "enum" not in node:
        node["type"] = ["string", "number"]
    return node
