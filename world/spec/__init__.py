"""The world file's shape: the world and its rooms. Each other part has a module here."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from toolrooms.engine.bounds import Instant
from toolrooms.engine.upstream.limits import UPSTREAM_SECONDS
from toolrooms.world.spec.agents import Agents
from toolrooms.world.spec.commands import Commands, Hook, HookName, Macros
from toolrooms.world.spec.connectors import ConnectorSpec
from toolrooms.world.spec.fields import (
    NAME_LIST,
    ONE_OR_MORE,
    Id,
    Prose,
    Spec,
    Title,
    only_in_a_file,
    short_for,
)
from toolrooms.world.spec.kits import Mounts, listed_engines
from toolrooms.world.spec.room_tests import RoomTest
from toolrooms.world.state.entity import Role

FORMAT = 1
MAX_MEMBERS = 1000


class ExitSpec(Spec):
    to: Id
    role: Role = "player"


class ItemSpec(Spec):
    name: Title | None = None
    description: Prose = ""
    fixed: bool = False


def _empty() -> list[Any]:
    """With `default_factory=list`, pydantic parses the signature of `list`, slowing start-up."""
    return []


class RoomSpec(Spec):
    # Factories, since copying a default takes a third of the time of a large world's checking.
    title: Title
    description: Prose = ""
    exits: dict[Id, Annotated[ExitSpec, short_for("to", ExitSpec)]] = Field(default_factory=dict)
    items: dict[Id, Annotated[ItemSpec, short_for("description", ItemSpec)]] = Field(
        default_factory=dict
    )
    tools: Mounts = Field(default_factory=_empty)
    asof: Instant | None = None
    role: Role = "player"
    members: Annotated[list[Id], Field(max_length=MAX_MEMBERS), NAME_LIST] | None = Field(
        None, description="Only these accounts, those invited, and admins may enter."
    )
    rate_limit: float | None = Field(
        None,
        ge=0,
        le=86400,
        description="Seconds between one entity's queries; 3, or 0 for a local connector.",
    )
    macros: Macros = Field(default_factory=dict)
    connectors: Annotated[list[Id], ONE_OR_MORE] = Field(
        default_factory=_empty, description="The connectors that this room's scripts may call."
    )
    commands: Commands = Field(default_factory=dict)
    on_enter: Hook | None = None
    on_say: Hook | None = None
    hook_rights: dict[HookName, Role] = Field(
        default_factory=dict, description="For each hook, what `rights` is for a command."
    )
    agents: Agents = Field(default_factory=_empty)
    tests: list[RoomTest] = Field(default_factory=_empty)
    generation: int = Field(
        0, ge=0, description="Keeps what it stores apart from an earlier room's of the same id."
    )

    def stored_as(self, room_id: str) -> str:
        """The key of its board, its scripts' store, its published macros and its invitations."""
        return f"{room_id}#{self.generation}" if self.generation else room_id

    @property
    def query_seconds(self) -> float:
        return UPSTREAM_SECONDS if self.rate_limit is None else self.rate_limit

    @property
    def search_engines(self) -> tuple[str, ...]:
        return listed_engines(self.tools)


class WorldSpec(Spec):
    format: int = Field(FORMAT, ge=1)
    name: Title = "Toolrooms"
    include: Annotated[list[str], ONE_OR_MORE, AfterValidator(only_in_a_file)] = Field(
        [], description="More files of rooms, connectors, commands and macros."
    )
    start: Id
    asof: Instant | None = None
    everywhere: Mounts = []
    connectors: dict[Id, ConnectorSpec] = {}
    connectors_from: Annotated[list[str], ONE_OR_MORE] = Field(
        [], description="JSON files with `mcpServers`, as desktop clients write them."
    )
    commands: Commands = Field({}, description="Verbs that work in every room.")
    macros: Macros = Field({}, description="Macros that work in every room.")
    agents: Agents = Field([], description="Residents, each at home in the first of its `rooms`.")
    rooms: dict[Id, RoomSpec]
