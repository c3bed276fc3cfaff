"""`use: mcp` and `use: openapi`: a connector's tools as room verbs, with its own schemas."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import count
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)

from toolrooms.connectors import dating
from toolrooms.connectors.apis import client
from toolrooms.connectors.apis.answers import ApiAnswer
from toolrooms.connectors.apis.operation import Operation
from toolrooms.connectors.arguments import offered, read_arguments
from toolrooms.connectors.connectors import Connectors, admit
from toolrooms.connectors.mcp.answers import ToolAnswer
from toolrooms.connectors.mcp.calls import call_as_verb
from toolrooms.connectors.mcp.resources import offer_links
from toolrooms.connectors.results import Output, Tool
from toolrooms.connectors.uses import OPENAPI
from toolrooms.engine.effects import Effect
from toolrooms.engine.failures import Denied, Failure, Unconfigured, Usage
from toolrooms.engine.scope import within
from toolrooms.engine.text import clean, one_line, shorten, suggestion
from toolrooms.engine.validation import explain
from toolrooms.world.call import Call
from toolrooms.world.dispatch import schema_arguments
from toolrooms.world.dispatch.placeholders import Given
from toolrooms.world.spec.connectors import ConnectorSpec
from toolrooms.world.spec.kits import Mount
from toolrooms.world.verb import Verb


def _listed(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value


def _paired(value: Any) -> Any:
    """`a=1,b=2`, as `build mount` takes it."""
    return dict(pair.split("=", 1) for pair in _listed(value)) if isinstance(value, str) else value


class MountOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    connector: Annotated[str, StringConstraints(to_lower=True)]
    only: Annotated[list[str] | None, BeforeValidator(_listed)] = None
    fixed: Annotated[dict[str, Any], BeforeValidator(_paired)] = {}
    cache: float | None = Field(None, ge=0, le=365 * 86400)


class ApiOptions(MountOptions):
    spec: str = Field(min_length=1)


def options(entry: Mount) -> MountOptions:
    """Raises ValueError, with the cause."""
    model = ApiOptions if entry.use == OPENAPI else MountOptions
    try:
        return model(**entry.options)
    except ValidationError as error:
        keys = f"its keys are verbs, role, approve, {', '.join(model.model_fields)}"
        raise ValueError(f"{explain(error)}; {keys}") from None


class Mounting:
    def __init__(self, entry: Mount, spec: ConnectorSpec, tools: Mapping[str, Tool] | None) -> None:
        """`tools` is None until the connector has been asked."""
        self._chosen, self._spec, self._tools = options(entry), spec, tools
        self._is_api = entry.use == OPENAPI
        # Of one path's operations, the path alone names the first, which is its GET.
        every = reversed(list((tools or {}).values()))
        self._aliases = {alias: tool.name for tool in every for alias in tool.names}
        self._renamed = {self._aliases.get(t, t): name.lower() for t, name in entry.verbs.items()}
        wanted = self._chosen.only
        if wanted is None:
            usable = (tool for tool in (tools or {}).values() if not tool.unusable)
            wanted = [tool.name for tool in usable if not tool.writes]
        self._named = {*entry.verbs, *(self._chosen.only or ())}
        self._wanted = list(dict.fromkeys(self._aliases.get(t, t) for t in (*entry.verbs, *wanted)))
        self._unknown_fixed = self._chosen.fixed.keys() - {
            name
            for tool in (tools or {}).values()
            for name in schema_arguments.properties(tool.input_schema)
        }

    def faults(self) -> list[str]:
        """What the entry names that the connector does not have."""
        return [fault for tool in self._wanted if (fault := self._fault(tool))]

    def unused_cache(self) -> str:
        """What an MCP mount's `cache` leaves out that its builder may not expect, if anything."""
        if self._is_api or not self._chosen.cache or self._tools is None:
            return ""
        mounted = [self._tools[name] for name in self._wanted if name in self._tools]
        server = self._chosen.connector
        if unmarked := [tool.name for tool in mounted if not (tool.read_only or tool.writes)]:
            names = shorten(one_line(", ".join(unmarked)), 200)
            return f"`cache` skips the tools that {server} does not mark as read-only: {names}."
        if not any(tool.read_only for tool in mounted):
            return f"`cache` covers nothing, since no tool mounted from {server} is read-only."
        return ""

    def verbs(self, reserved: Collection[str]) -> Iterator[Verb]:
        """A tool that the entry names is a verb whatever is wrong: a call then says what."""
        taken = set(self._renamed.values())
        reserved = reserved if self._tools else ()
        for tool in self._wanted:
            name = self._renamed.get(tool) or _verb_name(tool)
            if tool not in self._renamed:
                if name in reserved or name in taken:  # A server must not take over `look`.
                    name = _verb_name(f"{self._chosen.connector}_{tool}")
                if name in taken:
                    numbered = (f"{name[:34]}_{n}" for n in count(len(taken)))
                    name = next(one for one in numbered if one not in taken)
                taken.add(name)
            yield self._verb(name, tool)

    def _fault(self, tool: str) -> str:
        server, tools = self._chosen.connector, self._tools
        if tools is None:
            return ""
        if tool not in tools:
            return f"{server} has no tool {tool}.{suggestion(tool, self._aliases)}"
        if tools[tool].unusable:
            return f"{tool} cannot be called: {tools[tool].unusable}."
        if self._unknown_fixed:  # If it is misspelt, callers could choose what was to be fixed.
            return f"No tool of {server} has the fixed argument {min(self._unknown_fixed)}."
        return ""

    def _verb(self, name: str, tool: str) -> Verb:
        server, known = self._chosen.connector, (self._tools or {}).get(tool)
        schema: dict[str, Any] = {"type": "object"}
        about = f"Call {tool} on {server}, which has not yet said what it takes."
        promise = dating.of_tool(self._spec, known.names if known else (tool,))
        effect = known.effect if known else Effect(changes=True)
        if known:
            about = shorten(clean(known.description), 4000) or f"Call {tool} on {server}."
            schema = offered(known, promise, self._chosen.fixed)

        async def handler(call: Call, given: Given, connectors: Connectors) -> Output:
            try:
                if self._is_api:
                    return await self._request(call, connectors, tool, given)
                return await self._call(call, connectors, tool, given)
            except Usage as wrong:
                raise Usage(wrong.message.replace(f"Usage: {tool}", f"Usage: {name}")) from None

        return Verb(
            name,
            handler,
            self._fault(tool) or about,
            returns=ApiAnswer if self._is_api else ToolAnswer,
            tool=True,
            safe=promise.vouched,
            changes=effect.changes,
            destructive=effect.destructive,
            idempotent=effect.idempotent,
            caches=self._caches(known),
            private=known is None,  # Until the schema is known, any argument may be a secret.
            parts={"connectors": Connectors},
            schema=schema,
            syntax=schema_arguments.syntax(schema),
        )

    def _caches(self, tool: Tool | None) -> bool:
        seconds = self._chosen.cache
        keeps = self._is_api if seconds is None else seconds > 0
        return keeps and tool is not None and tool.read_only

    async def _call(
        self, call: Call, connectors: Connectors, tool: str, given: Given
    ) -> ToolAnswer:
        server, fixed, ttl = self._chosen.connector, self._chosen.fixed, self._chosen.cache or 0
        if self._tools is not None and self._unknown_fixed:
            raise Unconfigured(self._fault(tool))

        def permit(what: str, effect: Effect) -> None:
            # The verb was made from a stored list, and the server may since have marked the tool.
            if effect.writes and tool not in self._named:
                raise Denied(f"{what} now writes, so it is mounted only if `only` names it.")
            call.permit(what, effect)

        with within(permit=permit):
            answer, bound = await call_as_verb(call, connectors, server, tool, given, fixed, ttl)
        with within(bound):
            offer_links(call, connectors, server, answer.links)
        return answer

    async def _request(
        self, call: Call, connectors: Connectors, tool: str, given: Given
    ) -> ApiAnswer:
        name, operation = self._chosen.connector, (self._tools or {}).get(tool)
        if fault := self._fault(tool):
            raise Unconfigured(fault)
        if not isinstance(operation, Operation):
            why = connectors.failures.get(name) or Failure("it is still being fetched")
            raise Unconfigured(f"{name} has no specification yet: {why.message}.")
        promise = dating.of_tool(connectors.target(name).spec, operation.names)
        admit(name, promise)
        values, bound = await read_arguments(
            connectors.world, operation, promise, given, self._chosen.fixed
        )
        call.answer_as_of(bound)
        with within(bound):
            request = operation.request(values)
            return await client.ask_as_verb(call, connectors, name, request, self._chosen.cache)


def _verb_name(tool: str) -> str:
    name = re.sub(r"[^a-z0-9_-]", "_", tool.lower())
    return (name if name[:1].isalpha() else f"t{name}")[:40]
