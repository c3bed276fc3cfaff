"""An SDK server with resources, prompts, pictures, progress and questions."""

import asyncio
from typing import Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp_types import ImageContent, ResourceLink
from pydantic import BaseModel, Field


class Order(BaseModel):
    tea: Literal["green", "black"]
    cups: int = Field(1, le=9)


class Edit(BaseModel):
    old: str = Field(description="The text to find.")
    line: int | None = None


def make(gate=None, **options):
    server = MCPServer("rich", **options)

    @server.resource("memo://tides", description="When the water turns.")
    def tides() -> str:
        return "High water at noon. " * 300

    @server.resource("memo://port/{name}")
    def port(name: str) -> str:
        return f"The port of {name}."

    @server.prompt()
    def review(subject: str, tone: str = "kind") -> str:
        """Ask for a review."""
        return f"Review {subject} in a {tone} way."

    @server.tool(structured_output=False)
    def find():
        return [ResourceLink(name=name, uri=f"memo://port/{name}") for name in ("Cork", "Bari")]

    @server.tool(structured_output=False)
    def ports(as_of: str = ""):
        return find()

    @server.tool(structured_output=False)
    def photos():
        return [ImageContent(data=data, mime_type="image/png") for data in ("YQ==", "Yg==")]

    @server.tool()
    def patch(edits: list[Edit], repo: str, limit: int = 1, as_of: str | None = None) -> str:
        return f"{len(edits)} in {repo}, {limit} as of {as_of}"

    @server.tool()
    async def brew(steps: int, pause: float, ctx: Context, held: bool = False) -> str:
        while held and not gate.is_set():
            await ctx.report_progress(0, None, "held")
            await asyncio.sleep(pause)
        for step in range(steps):
            await ctx.report_progress(step + 1, steps, "steeping")
            await asyncio.sleep(pause)
        return "brewed"

    @server.tool()
    async def stall() -> str:
        try:
            await asyncio.Event().wait()
        finally:
            gate.set()

    @server.tool()
    async def order(ctx: Context) -> str:
        answer = await ctx.elicit("Which tea?", Order)
        return f"{answer.data.cups} {answer.data.tea}" if answer.action == "accept" else "no tea"

    return server


if __name__ == "__main__":
    make().run()
