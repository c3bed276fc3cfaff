"""A command with `request:`: a verb that asks an API, with no code."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from toolrooms.connectors import dating
from toolrooms.connectors.apis import client
from toolrooms.connectors.apis.answers import ApiAnswer
from toolrooms.connectors.apis.styles import segment
from toolrooms.connectors.connectors import Connectors
from toolrooms.engine.bounds import iso
from toolrooms.engine.effects import of_method
from toolrooms.engine.failures import Usage
from toolrooms.engine.text import suggestion
from toolrooms.world.call import Call
from toolrooms.world.dispatch.templates import Template, as_text
from toolrooms.world.plugin import Found, Table
from toolrooms.world.problems import Problem
from toolrooms.world.scripts.verbs import arguments_model
from toolrooms.world.spec import WorldSpec
from toolrooms.world.spec.commands import ArgumentSpec, CommandSpec, RequestSpec
from toolrooms.world.verb import Args, Verb


def request_verbs(table: Table) -> Iterator[Found]:
    for place, word, command in table.commands():
        if command.request:
            try:
                yield place, _verb(word, command, command.request, table.world)
            except (ValueError, Usage) as error:
                cause = f"The command {word} cannot be made: {str(error).rstrip('.?')}."
                yield Problem(place, cause, "Correct it.")


def _verb(word: str, command: CommandSpec, request: RequestSpec, world: WorldSpec) -> Verb:
    name, declared = request.connector, dict(command.args)
    spec = world.connectors.get(name)
    if spec is None:
        near = suggestion(name, world.connectors).lower()
        raise ValueError(f"there is no connector {name} in the world file{near and ';' + near}")
    if not spec.http:
        raise ValueError(f"{name} is an MCP server, and a request needs a connector with `http`")
    if request.method in client.READS and (request.body is not None or request.form is not None):
        raise ValueError(f"a {request.method} has no body; give a `method`, or use `query`")
    if "://" in request.path.partition("?")[0]:
        raise ValueError("its path is what follows the connector's base, as in /samples")
    path = Template(request.path)
    shape = "".join(part if isinstance(part, str) else "x" for part in path.parts)
    promise = dating.of_request(spec, request.method, shape)
    dated = promise.dated
    if dated and "before" not in declared:
        declared.setdefault("asof", ArgumentSpec(type="date"))
    sent = [request.path, request.query, request.body, request.form]
    _check_names(sent, set(declared))
    _check_names(command.reply, {*declared, "result"})

    async def handler(call: Call, args: Args, connectors: Connectors) -> ApiAnswer:
        given = args.model_dump(mode="json")
        if bound := call.bound:  # Wherever the request puts these, they say the bound.
            given |= {key: iso(bound) for key in ("asof", "before") if key in given}
            if dated and dated.param in given:
                given[dated.param] = dating.bound_value(dated, bound)
        filled = client.ApiRequest(
            request.method,
            _path(path, given),
            _filled(request.query, given, ""),
            _filled(request.body, given, None),
            _filled(request.form, given, ""),
        )
        filled = client.with_bound(connectors, name, filled)
        return await client.ask_as_verb(
            call, connectors, name, filled, command.cache, command.reply, given
        )

    effect = of_method(request.method)
    return Verb(
        word,
        handler,
        command.help.strip() or f"Ask {name}: {request.method} {request.path.partition('?')[0]}",
        arguments_model(declared) if declared else Args,
        ApiAnswer,
        needs=command.role,
        approve=command.approve,
        tool=True,
        safe=promise.vouched,
        changes=effect.changes,
        destructive=effect.destructive,
        idempotent=effect.idempotent,
        caches=not effect.changes,
        parts={"connectors": Connectors},
    )


def _check_names(value: Any, known: set[str]) -> None:
    if isinstance(value, str):
        for reference in Template(value).references:
            if reference.name not in known:
                near = suggestion(reference.name, known).lower()
                advice = f";{near}" if near else "; a secret belongs in the connector"
                raise ValueError(f"${{{reference.name}}} is none of its arguments{advice}")
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_names(item, known)


def _path(path: Template, given: dict[str, Any]) -> str:
    filled = ""
    for part in path.parts:
        if isinstance(part, str):
            filled += part
        else:
            text = as_text(part.find(given))
            filled += quote(text, safe="") if "?" in filled else segment(text)
    return filled


def _filled(value: Any, given: dict[str, Any], empty: str | None) -> Any:
    """A key is left out if its whole value is an argument that is not given, or is `empty`."""
    if isinstance(value, dict):
        absent = {f"${{{name}}}" for name, one in given.items() if one is None or one == empty}
        return {
            key: _filled(item, given, empty)
            for key, item in value.items()
            if not (isinstance(item, str) and item in absent)
        }
    if isinstance(value, list):
        return [_filled(item, given, empty) for item in value]
    return Template(value).value(given) if isinstance(value, str) else value
