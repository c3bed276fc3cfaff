"""A room's `tests`, which `toolrooms check` runs."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field, JsonValue, model_validator

from toolrooms.engine.failures import Code
from toolrooms.engine.text import OneLine
from toolrooms.world.spec.fields import ONE_OR_MORE, AnyCaseMethod, Spec
from toolrooms.world.state.entity import Role


class CannedReply(Spec):
    """What a test's request or tool call is answered with, in place of the network."""

    url: str = Field("", description="A part of the address; any address by default.")
    method: AnyCaseMethod | None = None
    tool: str = Field("", description="It answers calls of this MCP tool, and no request.")
    status: int = Field(200, ge=200, le=599)
    headers: dict[str, str] = {}
    body: JsonValue = Field(None, alias="json")
    text: str = ""

    model_config = ConfigDict(serialize_by_alias=True)

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        if self.body is not None and self.text:
            raise ValueError("a reply has either `json` or `text`")
        if self.tool and (self.url or self.method or self.headers):
            raise ValueError("a tool's reply has no `url`, `method` or `headers`")
        return self


class RoomTest(Spec):
    """A line that `toolrooms check` types in the room, and what must come back."""

    type: Annotated[OneLine, Field(min_length=1)]
    expect: Annotated[list[str], ONE_OR_MORE] = []
    not_expect: Annotated[list[str], ONE_OR_MORE] = []
    replies: list[CannedReply] | None = Field(None, description="With these, it uses no network.")
    error: Code | None = Field(None, description="The code that it must fail with.")
    role: Role | None = Field(None, description="Who types it; the room's own role by default.")
