"""`use: mcp`: a server's tools as room verbs, with the server's own schemas."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from engine.failures import SourceFailure, Usage
from engine.scope import current
from engine.text import clean, shorten, suggestion
from engine.validation import explain
from macros.connectors.connectors import Connectors
from macros.connectors.results import Answer, Tool
from world.call import Call
from world.dispatch import schema_arguments
from world.dispatch.placeholders import Given
from world.layout import Layout
from world.spec import Mount
from world.verb import Verb

KIT = "mcp"


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    connector: Annotated[str, StringConstraints(to_lower=True)]
    only: list[str] | str | None = None
    cache: float = Field(0, ge=0, le=365 * 86400)

    @property
    def wanted(self) -> list[str] | None:
        return self.only.split(",") if isinstance(self.only, str) else self.only


def options(entry: Mount) -> Options:
    """Raises ValueError, with the cause."""
    try:
        return Options(**entry.options)
    except ValidationError as error:
        keys = "its keys are connector, verbs, only, and cache in seconds"
        raise ValueError(f"{explain(error)}; {keys}") from None


def mounts(layout: Layout) -> Iterator[tuple[str, str]]:
    """The connector and room of each `use: mcp`; the room is "" for everywhere."""
    spec = layout.spec
    for room, kits in [("", spec.everywhere), *((n, r.tools) for n, r in spec.rooms.items())]:
        for kit in kits:
            if kit.use == KIT:
                yield str(kit.options.get("connector")).lower(), room


def mounted(
    entry: Mount, tools: dict[str, Tool] | None, reserved: Collection[str]
) -> Iterator[Verb]:
    """`tools` is None until the server has been asked. Tools named in the entry are verbs even so,
    and even if the server lacks them: a call then says what is wrong."""
    chosen = options(entry)
    names = {tool: name.lower() for tool, name in entry.verbs.items()}
    taken = set(names.values())
    offered = (tools or {}) if chosen.wanted is None else chosen.wanted
    for tool in dict.fromkeys([*names, *offered]):
        name = names.get(tool) or _verb_name(tool)
        if tool not in names:
            if name in reserved or name in taken:  # A server must not take over `look`.
                name = _verb_name(f"{chosen.connector}_{tool}")
            while name in taken:
                name = f"{name[:34]}_{len(taken)}"
            taken.add(name)
        yield _verb(name, chosen, tool, tools)


def _verb_name(tool: str) -> str:
    name = re.sub(r"[^a-z0-9_-]", "_", tool.lower())
    return (name if name[:1].isalpha() else f"t{name}")[:40]


def _verb(name: str, chosen: Options, tool: str, tools: dict[str, Tool] | None) -> Verb:
    server, known = chosen.connector, (tools or {}).get(tool)
    if known:
        about = shorten(clean(known.description), 4000) or f"Call {tool} on {server}."
    elif tools is None:
        about = f"Call {tool} on {server}, which has not yet said what it takes."
    else:
        about = f"{server} has no tool {tool}.{suggestion(tool, tools)}"
    schema = known.input_schema if known else {"type": "object"}

    async def handler(call: Call, given: Given, connectors: Connectors) -> Answer:
        try:
            if chosen.cache:
                return await _cached(call, connectors, chosen, tool, given)
            return await connectors.call(server, tool, given)
        except Usage as wrong:
            raise Usage(wrong.message.replace(f"Usage: {tool}", f"Usage: {name}")) from None

    return Verb(
        name,
        handler,
        about,
        returns=Answer,
        tool=True,
        changes=not (known and known.read_only),
        parts={"connectors": Connectors},
        schema=schema,
        syntax=schema_arguments.syntax(schema),
    )


async def _cached(
    call: Call, connectors: Connectors, chosen: Options, tool: str, given: Given
) -> Answer:
    server = chosen.connector
    target = connectors.admit(server)
    known = (connectors.last_listed(server) or {}).get(tool)
    if known is None:
        return await connectors.call(server, tool, given)
    values = await connectors.arguments(known, given)
    question = json.dumps([target.fingerprint, tool, values], sort_keys=True)
    try:
        return await call.tools.source_calls.ask(
            f"mcp {server}",
            question,
            Answer,
            lambda: connectors.call(server, tool, values),
            ttl=chosen.cache,
            watched=False,
        )
    except SourceFailure as failure:
        current().note(failure.trouble(server))
        raise
