"""The world file's shape."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from engine.bounds import Instant
from engine.limits import UPSTREAM_SECONDS
from engine.text import Clean, OneLine
from world.entity import Role

FORMAT = 1

Id = Annotated[
    str, StringConstraints(to_lower=True, strip_whitespace=True, pattern=r"^\w[\w-]{0,39}$")
]
Title = Annotated[OneLine, Field(min_length=1, max_length=100)]
Prose = Annotated[Clean, Field(max_length=4000)]


def _short_for(key: str) -> BeforeValidator:
    """Lets a bare string stand for a mapping with that one key."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ExitSpec(Spec):
    to: Id
    role: Role = "player"


class ItemSpec(Spec):
    name: Title | None = None
    description: Prose = ""
    fixed: bool = False


class Mount(Spec):
    """A kit. Any further keys are the kit's own options."""

    model_config = ConfigDict(extra="allow")

    use: str
    verbs: dict[str, str] = {}

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}


class RoomSpec(Spec):
    title: Title
    description: Prose = ""
    exits: dict[Id, Annotated[ExitSpec, _short_for("to")]] = {}
    items: dict[Id, Annotated[ItemSpec, _short_for("description")]] = {}
    tools: list[Annotated[Mount, _short_for("use")]] = []
    asof: Instant | None = None
    role: Role = "player"
    rate_limit: float = Field(UPSTREAM_SECONDS, ge=0, le=86400)
    """Seconds between one entity's upstream queries."""


class WorldSpec(Spec):
    format: int = Field(FORMAT, ge=1)
    name: Title = "Toolrooms"
    start: Id
    asof: Instant | None = None
    everywhere: list[Annotated[Mount, _short_for("use")]] = []
    rooms: dict[Id, RoomSpec]
