"""`connect list|tools|call`, and with them every `connect` verb."""

from collections.abc import Sequence

from pydantic import BaseModel

from toolrooms.connectors import editing
from toolrooms.connectors.connectors import Connectors
from toolrooms.connectors.discovery import Discovery
from toolrooms.connectors.mcp import login_verbs, resources
from toolrooms.connectors.mcp.answers import ToolAnswer
from toolrooms.connectors.mcp.calls import call_as_verb
from toolrooms.connectors.results import tool_named
from toolrooms.connectors.tool_list import ToolList, words_and_rest, words_schema
from toolrooms.engine.failures import Usage
from toolrooms.engine.scope import within
from toolrooms.world.call import Call
from toolrooms.world.dispatch.placeholders import Given
from toolrooms.world.verb import Args, Verb, Word, verb
from toolrooms.world.view import Line, Result, table


class ListedConnector(BaseModel, defer_build=True):
    name: str
    transport: str
    where: str
    added_by: str | None
    sends: list[str]
    """The names of its headers or variables."""
    state: str


class ConnectorList(Result):
    connectors: list[ListedConnector]

    def lines(self) -> Sequence[Line]:
        if not self.connectors:
            return [Line("There are no connectors. Add one with: connect add NAME URL")]
        rows = [
            (c.name, c.transport, c.where, c.added_by or "world file", ", ".join(c.sends), c.state)
            for c in self.connectors
        ]
        return table(("Name", "Kind", "Where", "From", "Sends", "State"), rows)


@verb("connect list", needs="builder", private=True)
async def list_(call: Call, args: Args, connectors: Connectors) -> ConnectorList:
    """List the MCP servers and APIs that this world can call."""

    def state(name: str) -> str:
        if failure := connectors.failures.get(name):
            return f"failed ({failure.kind})"
        return "connected" if connectors.pool.get(name) else "idle"

    return ConnectorList(
        connectors=[
            ListedConnector(
                name=name,
                transport=target.kind,
                where=target.where,
                added_by=target.owner,
                sends=[*target.spec.headers, *target.spec.env],
                state=state(name),
            )
            for name, target in sorted(connectors.usable().items())
        ]
    )


class ToolsArgs(Args):
    name: Word
    tool: Word = ""


@verb("connect tools", needs="builder", tool=True)
async def tools(
    call: Call, args: ToolsArgs, connectors: Connectors, discovery: Discovery
) -> ToolList:
    """List a connector's tools with their arguments, or explain one in full."""
    is_api = bool(connectors.target(name := args.name.lower()).spec.http)
    found = await (discovery.operations(name) if is_api else connectors.tools(name))
    chosen = [tool_named(args.tool, found, name)] if args.tool else [*found.values()]
    return await ToolList.of(call, name, chosen, callable=not is_api)


async def _call(call: Call, given: Given, connectors: Connectors) -> ToolAnswer:
    server, tool, rest = words_and_rest(call, given, "tool")
    if not (server and tool):
        raise Usage(f"Usage: {call.verb.usage}")
    answer, bound = await call_as_verb(call, connectors, server, tool, rest, {})
    with within(bound):
        resources.offer_links(call, connectors, server, answer.links)
    return answer


CONNECT_CALL = Verb(
    "connect call",
    _call,
    "Call a server's tool, with one JSON object or with name:value words.",
    returns=ToolAnswer,
    needs="builder",
    tool=True,
    composed=True,
    private=True,
    parts={"connectors": Connectors},
    schema=words_schema("tool", "A name from connect tools.", "tool"),
    syntax="<server> <tool> [<arguments>]",
)


VERBS = (*editing.VERBS, list_, tools, CONNECT_CALL, *resources.VERBS, *login_verbs.VERBS)
