"""Running a tool call or request that was held for approval, with no macro or script round it."""

from toolrooms.connectors.apis import client
from toolrooms.connectors.connectors import Connectors
from toolrooms.connectors.mcp.calls import call_tool
from toolrooms.connectors.results import Output
from toolrooms.engine.effects import Action
from toolrooms.world.call import Call
from toolrooms.world.dispatch.placeholders import Given
from toolrooms.world.verb import Verb


def connector_verb(action: Action) -> Verb:
    async def handler(call: Call, given: Given, connectors: Connectors) -> Output:
        if action.tool:
            return await call_tool(connectors, action.connector, action.tool, action.arguments)
        request = client.ApiRequest(**action.arguments)
        return await client.ask(connectors, action.connector, request, None)

    parts = {"connectors": Connectors}
    about = f"Run {action.title}."
    return Verb("held_call", handler, about, tool=True, composed=True, parts=parts, schema={})
