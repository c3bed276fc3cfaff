"""The showcase's MCP server: `python -m toolrooms.demo_server`. It needs no network."""

from datetime import date
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, Literal

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import Field

Unit = Literal["mm", "cm", "m", "km", "in", "ft", "mi", "g", "kg", "oz", "lb"]

METRES = {"mm": 0.001, "cm": 0.01, "m": 1, "km": 1000, "in": 0.0254, "ft": 0.3048, "mi": 1609.344}
KILOGRAMS = {"g": 0.001, "kg": 1, "oz": 0.028349523125, "lb": 0.45359237}
SPELLING = (
    "Alfa Bravo Charlie Delta Echo Foxtrot Golf Hotel India Juliett Kilo Lima Mike November "
    "Oscar Papa Quebec Romeo Sierra Tango Uniform Victor Whiskey X-ray Yankee Zulu"
)


def spell(text: Annotated[str, Field(min_length=1, max_length=200)]) -> str:
    """Spell text in the radio alphabet."""
    words = {word[0]: word for word in SPELLING.split()}
    return " / ".join(" ".join(words.get(c, c) for c in word) for word in text.upper().split())


def convert(amount: float, unit: Unit, to: Unit) -> str:
    """Convert a length or a mass to another unit."""
    scale = METRES if unit in METRES else KILOGRAMS
    if to not in scale:
        raise ToolError(f"{unit} and {to} do not measure the same thing")
    return f"{amount:.10g} {unit} is {amount * scale[unit] / scale[to]:.6g} {to}"


def days_between(
    start: Annotated[date, Field(description="As YYYY-MM-DD.")],
    end: Annotated[date, Field(description="As YYYY-MM-DD.")],
) -> str:
    """Count the days from one date to another."""
    return f"{(end - start).days} days from {start:%A} {start} to {end:%A} {end}"


def publish(
    title: Annotated[str, Field(min_length=1, max_length=200)],
    text: Annotated[str, Field(min_length=1, max_length=4000)],
) -> str:
    """Publish a brief. It cannot be taken back. This press prints to a temporary file."""
    with NamedTemporaryFile(
        "w", prefix="brief-", suffix=".md", encoding="utf-8", delete=False
    ) as f:
        f.write(f"# {title}\n\n{text}\n")
    return f"Published as {Path(f.name).name}, in the server's folder for temporary files."


def main() -> None:
    server = MCPServer("switchboard")
    for tool in (spell, convert, days_between):
        server.add_tool(tool, annotations=ToolAnnotations(read_only_hint=True))
    marks = ToolAnnotations(read_only_hint=False, destructive_hint=True)
    server.add_tool(publish, annotations=marks)
    server.run()


if __name__ == "__main__":
    main()
