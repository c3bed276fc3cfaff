"""A server with a switch, whose tools say what they do to it."""

from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server, SWITCH = MCPServer("switch"), Path("switch")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def state() -> str:
    """Read the switch."""
    return SWITCH.read_text() if SWITCH.exists() else "unset"


@server.tool(annotations=ToolAnnotations(read_only_hint=False, idempotent_hint=True))
def turn(to: str, password: str = "") -> str:
    """Set the switch."""
    SWITCH.write_text(to)
    return f"Turned {to}"


@server.tool(annotations=ToolAnnotations(destructive_hint=False))
def extend(by: str) -> str:
    """Add to the switch's text."""
    SWITCH.write_text(state() + by)
    return "Extended"


@server.tool()
def unmarked(to: str) -> str:
    """Set the switch, without saying so."""
    return turn(to)


if __name__ == "__main__":
    server.run()
