"""A tool's arguments: what the caller gives, what a mount fixes, and the time bound."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from toolrooms.connectors.dating import bound_value
from toolrooms.connectors.results import Tool
from toolrooms.engine.bounds import earliest, parse_instant, show
from toolrooms.engine.failures import TimeLocked, Usage, adjusted
from toolrooms.engine.scope import current
from toolrooms.world.dispatch import schema_arguments
from toolrooms.world.dispatch.arguments import checked_off_loop
from toolrooms.world.dispatch.placeholders import Given
from toolrooms.world.dispatch.schema_arguments import Schema, properties, required
from toolrooms.world.spec.connectors import Dating
from toolrooms.world.world import World

_ASOF = {"type": "string", "description": "Nothing later is shown. A bare date is its start."}


class Arguments(NamedTuple):
    values: dict[str, Any]
    bound: datetime | None


def offered(tool: Tool, dating: Dating, fixed: Mapping[str, Any]) -> Schema:
    """The schema as callers see it: without what is fixed, and with `asof` for the dated one."""
    schema, param = tool.input_schema, _dated_param(tool, dating)
    if not (param or fixed):
        return schema
    known = {n: one for n, one in properties(schema).items() if n != param and n not in fixed}
    needed = [name for name in required(schema) if name in known]
    asof = {"asof": _ASOF} if param and "asof" not in known else {}
    return schema | {"properties": known | asof, "required": needed}


async def read_arguments(
    world: World,
    tool: Tool,
    dating: Dating,
    given: Mapping[str, Any] | Given,
    fixed: Mapping[str, Any],
) -> Arguments:
    """Read, completed, and checked against the tool's own schema."""
    schema, shown = tool.input_schema, offered(tool, dating, fixed)
    known, param, bound = properties(schema), _dated_param(tool, dating), current().bound
    if bound and dating.dated and not param:  # The server would ignore it, and answer as of today.
        raise TimeLocked(
            f"{tool.name} has no argument {dating.dated.param}, so it is closed as of "
            f"{show(bound)}."
        )
    try:
        # Hidden names are read too, so that one that is typed is not taken for text.
        readable = shown | {"properties": properties(shown) | known}
        values = schema_arguments.read(given, readable) if isinstance(given, Given) else {**given}
        for name in fixed.keys() & known.keys():
            if values.get(name) is not None:
                raise Usage(f"{name} is fixed here, so leave it out")
            values[name] = _typed(fixed[name], known[name], schema)
        if dating.dated and param:
            if properties(shown)["asof"] is _ASOF and not isinstance(values.get("asof"), int):
                bound = _narrowed(world, bound, values.pop("asof", None))
            if bound or (param in required(schema) and param not in values):
                moment = bound or world.clock.now()
                values[param] = bound_value(dating.dated, moment, values.get(param))
        return Arguments(await checked_off_loop(world, values, schema), bound)
    except Usage as wrong:
        raise schema_arguments.misuse(wrong, tool.name, shown) from None


def _dated_param(tool: Tool, dating: Dating) -> str:
    param = dating.dated.param if dating.dated else ""
    return param if param in properties(tool.input_schema) else ""


def _typed(value: Any, schema: Any, root: Schema) -> Any:
    """In a world file, every scalar is text until something types it."""
    if isinstance(value, str):
        return schema_arguments.typed(value, schema, root)
    inner = schema_arguments.resolved(schema, root)
    if isinstance(value, list):
        return [_typed(item, inner.get("items", {}), root) for item in value]
    if isinstance(value, dict):
        return {k: _typed(v, properties(inner).get(k, {}), root) for k, v in value.items()}
    return value


def _narrowed(world: World, bound: datetime | None, typed: Any) -> datetime | None:
    if typed in (None, ""):
        return bound
    latest = bound or world.clock.now()
    try:
        asked = parse_instant(typed, lambda: latest)
    except ValueError as error:
        raise Usage(f"asof: {error}") from None
    if asked <= latest:
        return earliest(bound, asked)
    note = f"{show(asked)} is later than {show(latest)}, which applies in its place."
    current().note(adjusted("asof", note))
    return bound
