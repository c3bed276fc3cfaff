"""An MCP server made with the official SDK, for stdio or HTTP."""

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError


def make():
    server = MCPServer("docs")

    @server.tool()
    def lookup(q: str, limit: int = 3) -> str:
        """Look a phrase up in the manual."""
        return f"{limit} pages on {q}"

    @server.tool()
    def erase(page: str) -> str:
        """Remove a page."""
        raise ToolError(f"{page} is protected")

    return server


if __name__ == "__main__":
    make().run()
