"""Tools and answers, in what MCP servers and APIs have in common."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, Field

from toolrooms.engine.effects import READS, Effect
from toolrooms.engine.failures import NotFound
from toolrooms.engine.text import shorten, suggestion
from toolrooms.world.view import Line, Result

MAX_MESSAGE_BYTES = 4 * 2**20
MAX_TEXT_CHARS = 100_000
MAX_VALUES = 20_000
MAX_DATA_CHARS = 500_000
MAX_DEPTH = 100


def absent(value: Any) -> bool:
    return not value


class Tool(BaseModel, defer_build=True):
    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool = False
    destructive: bool | None = Field(None, exclude_if=lambda value: value is None)
    """Set only if its server marks it as writing."""
    idempotent: bool = Field(False, exclude_if=absent)
    unusable: str = Field("", exclude_if=absent)
    """Why we cannot call it, if we cannot."""

    @property
    def effect(self) -> Effect:
        """A tool with no marks may change anything."""
        return READS if self.read_only else Effect(True, self.destructive, self.idempotent, True)

    @property
    def writes(self) -> bool:
        return self.effect.writes

    @property
    def names(self) -> tuple[str, ...]:
        """What the world file may call it."""
        return (self.name,)


def tool_named(name: str, tools: Mapping[str, Tool], connector: str) -> Tool:
    if name not in tools:
        advice = suggestion(name, tools) or f" Type connect tools {connector}."
        raise NotFound(f"{connector} has no tool {shorten(name, 64)}.{advice}")
    return tools[name]


def as_records(tools: Iterable[Tool]) -> list[str]:
    return [tool.model_dump_json() for tool in tools]


class Image(BaseModel, defer_build=True):
    image: str
    """In base64."""
    mime_type: str


class Output(Result):
    connector: str
    text: str
    total_chars: int
    """More than the length of `text` if that was cut."""
    image: str | None = Field(None, exclude_if=absent)
    mime_type: str | None = Field(None, exclude_if=absent)
    images: list[Image] = Field([], exclude_if=absent)
    """Every picture, if there are several. `image` is the first."""
    warnings: list[str] = Field([], exclude_if=absent)

    def lines(self) -> Sequence[Line]:
        lines = [Line(self.text or "The tool answered with no text.")]
        if self.total_chars > len(self.text):
            cut = f"Cut at {len(self.text):,} of {self.total_chars:,} characters."
            lines.append(Line(cut, "warn"))
        return [*lines, *(Line(warning, "warn") for warning in self.warnings)]

    def is_bulky(self) -> bool:
        return True


def too_large(data: Any, field: str) -> str:
    """A warning if JSON data is too much for a reply, which is drawn on the event loop."""
    level, count, chars = [data], 0, 0
    for _ in range(MAX_DEPTH):
        chars += sum(len(item) for item in level if isinstance(item, str))
        chars += sum(len(key) for item in level if isinstance(item, dict) for key in item)
        inner = (v.values() if isinstance(v, dict) else v for v in level if type(v) in (dict, list))
        level = [item for items in inner for item in items]
        count += len(level)
        if not level and count <= MAX_VALUES and chars <= MAX_DATA_CHARS:
            return ""
    return (
        f"data.{field} is left out: it has over {MAX_VALUES:,} values, "
        f"{MAX_DATA_CHARS:,} characters or {MAX_DEPTH} levels."
    )
