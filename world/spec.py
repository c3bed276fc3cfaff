"""The world file's shape."""

import keyword
import re
from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    model_validator,
)

from toolrooms.engine.bounds import Instant
from toolrooms.engine.failures import Code
from toolrooms.engine.intervals import interval
from toolrooms.engine.search.registry import split_engines
from toolrooms.engine.text import Clean, OneLine
from toolrooms.engine.upstream.limits import UPSTREAM_SECONDS
from toolrooms.world.state.entity import Approver, Role

FORMAT = 1
MAX_CODE_CHARS = 20_000
MAX_MEMBERS = 1000
MAX_STEPS = 100
_APPROVE_HELP = "Who must agree to an agent's call; `none` lets residents run a destructive one."
_ID = r"^\w[\w-]*$"  # With its length in the pattern, each use would take 2 ms to compile.


def checked_id(name: str) -> str:
    if not re.fullmatch(_ID, name := name.strip().lower()) or len(name) > 40:
        raise ValueError("a name is up to 40 letters, digits, - and _, with no spaces")
    return name


def _argument_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()) or name[0] == "_" or keyword.iskeyword(name):
        raise ValueError("an argument's name is letters, digits and _, and no Python keyword")
    return name


_FOLDED = StringConstraints(to_lower=True, strip_whitespace=True)
Id = Annotated[str, _FOLDED, Field(pattern=_ID, max_length=40)]
VerbName = Annotated[str, _FOLDED]
ArgumentName = Annotated[str, Field(max_length=40), AfterValidator(_argument_name)]
Title = Annotated[OneLine, Field(min_length=1, max_length=100)]
Prose = Annotated[Clean, Field(max_length=4000)]
Script = Annotated[str, Field(min_length=1, max_length=MAX_CODE_CHARS)]
Kind = Literal["str", "int", "float", "bool", "date"]


class Spec(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


def _short_for(key: str, spec: type[Spec]) -> BeforeValidator:
    """Lets a bare string stand for a mapping with that one key."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str) else value,
        json_schema_input_type=str | spec,
    )


_ONE_OR_MORE = BeforeValidator(
    lambda value: [value] if isinstance(value, str) else value,
    json_schema_input_type=str | list[str],
)


_NAMES = BeforeValidator(
    lambda value: value.replace(",", " ").split() if isinstance(value, str) else value,
    json_schema_input_type=str | list[str],
)


def _read_by_the_loader(value: Any) -> Any:
    if value:
        raise ValueError("only a world file can name another file")
    return value


class CodeFile(Spec):
    code_file: str


HookName = Literal["on_enter", "on_say"]
HOOKS: tuple[HookName, ...] = ("on_enter", "on_say")
Hook = Annotated[Script, BeforeValidator(lambda code: code, json_schema_input_type=str | CodeFile)]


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
    verbs: dict[str, str] = Field(default_factory=dict)
    role: Role = Field("player", description="The least role that may use its verbs.")
    approve: Approver | None = Field(None, description=_APPROVE_HELP)

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}


class DatedSpec(Spec):
    param: Annotated[OneLine, Field(min_length=1, max_length=100)]
    format: Literal["instant", "date", "seconds"] = Field(
        "instant", description="As 2024-11-01T00:00:00Z, as 2024-11-01, or as Unix time."
    )
    place: Literal["query", "body"] = Field("query", description="Where a `request` sends it.")


class Dating(Spec):
    """The operator's word that a source keeps to a time bound."""

    dated: Annotated[DatedSpec, _short_for("param", DatedSpec)] | None = Field(
        None, description="The argument in which the bound is sent."
    )
    timeless: bool = Field(False, description="Its answers do not depend on the date.")

    @model_validator(mode="after")
    def _one_promise(self) -> Self:
        if self.dated and self.timeless:
            raise ValueError("it is either `dated` or `timeless`")
        return self

    @property
    def vouched(self) -> bool:
        """Whether it may be asked under a time bound."""
        return bool(self.dated or self.timeless)


class OAuthSpec(Spec):
    """For a server that does not let clients register themselves."""

    issuer: str
    port: int = Field(0, ge=0, le=65535, description="Of the registered redirect address.")
    client_id: str
    client_secret: str | None = Field(None, repr=False)


class ConnectorSpec(Dating):
    """An MCP server (`command` or `url`) or an API (`http`). `${NAME}` is from the environment."""

    command: list[str] | None = Field(None, min_length=1)
    env: dict[str, str] = Field({}, repr=False)
    env_file: str | None = Field(None, description="A file of more variables, like `.env`.")
    url: str | None = Field(None, repr=False)
    headers: dict[str, str] = Field({}, repr=False)
    timeout: float | None = Field(None, gt=0, le=3600, description="Seconds for one call.")
    cwd: str | None = Field(None, description="Where `command` starts.")
    transport: Literal["sse"] | None = Field(None, description="Do not try Streamable HTTP first.")
    oauth: OAuthSpec | None = None
    http: str | None = Field(None, repr=False, description="The base address of an API.")
    tools: dict[str, Dating] = Field(
        {}, description="In place of the connector's own `dated` or `timeless`."
    )

    read_only: Annotated[list[str], _NAMES] = Field(
        [], description="MCP tools that only read, whatever their server says of them."
    )
    include_tools: Annotated[list[str], _NAMES] | None = Field(
        None, description="The only MCP tools that can be listed or called."
    )
    exclude_tools: Annotated[list[str], _NAMES] = Field(
        [], description="MCP tools that cannot be listed or called."
    )

    def allows(self, tool: str) -> bool:
        included = self.include_tools is None or tool in self.include_tools
        return included and tool not in self.exclude_tools

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if sum(way is not None for way in (self.command, self.url, self.http)) != 1:
            raise ValueError("a connector has either `command` or `url`, or for an API `http`")
        if self.headers if self.command else self.env or self.cwd or self.env_file:
            raise ValueError(
                "`headers` goes with `url`, and `env` with `command`; so do `cwd` and `env_file`"
            )
        if self.url is None and (self.transport or self.oauth):
            raise ValueError("`transport` and `oauth` go with `url`")
        if self.http and (self.exclude_tools or self.include_tools is not None):
            raise ValueError("`include_tools` and `exclude_tools` are for an MCP server")
        return self


class ArgumentSpec(Spec):
    """With no default it is typed in order, without its name. With one it is `name:value`."""

    type: Kind = "str"
    help: Annotated[OneLine, Field(max_length=400)] = ""
    default: str | int | float | bool | None = None
    positional: bool | None = Field(None, description="Overrides how it is typed.")
    choices: list[str] = []


Arguments = Annotated[
    dict[ArgumentName, Annotated[ArgumentSpec, _short_for("type", ArgumentSpec)]],
    Field(max_length=20),
]


class MacroSpec(Spec):
    body: Annotated[Clean, Field(min_length=1, max_length=8000)]
    help: Prose = ""
    args: Arguments = {}
    rights: Role | None = Field(None, description="Its steps may do no more than this role may.")


Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
_AnyCaseMethod = Annotated[Method, BeforeValidator(lambda name: str(name).upper())]


class RequestSpec(Spec):
    """A request to an `http` connector. `${name}` is an argument, and is always data."""

    connector: Id
    method: _AnyCaseMethod = "GET"
    path: Annotated[OneLine, Field(max_length=2000)] = ""
    query: dict[str, JsonValue] = {}
    body: JsonValue = Field(None, alias="json")
    form: dict[str, JsonValue] | None = None

    model_config = ConfigDict(serialize_by_alias=True)

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        if self.body is not None and self.form is not None:
            raise ValueError("a request has either `json` or `form`")
        return self


class CommandSpec(Spec):
    """A verb: sandboxed Python whose last expression is the reply, or a request to an API."""

    code: Script | None = None
    code_file: Annotated[str, AfterValidator(_read_by_the_loader)] = Field(
        "", description="A file that holds the code."
    )
    request: RequestSpec | None = None
    reply: Prose = Field("", description="What a request shows; `${result.PATH}` is its answer.")
    help: Prose = ""
    args: Arguments = {}
    role: Role = "player"
    approve: Approver | None = Field(None, description=_APPROVE_HELP)
    rights: Role | None = Field(None, description="Its script may do no more than this role may.")
    cache: float | None = Field(
        None,
        ge=0,
        le=365 * 86400,
        description="Seconds to keep an answer to a GET; by default, what the service allows.",
    )
    every: Annotated[str, interval("1m")] | None = Field(
        None, description="It also runs by itself this often, as in 10m, 6h or 1d."
    )

    @model_validator(mode="after")
    def _code_or_request(self) -> Self:
        if (self.code is None) == (self.request is None):
            raise ValueError("a command has either `code` or `request`")
        if self.reply and self.code:
            raise ValueError("`reply` goes with `request`; a script's last expression is its reply")
        if self.rights and self.request:
            raise ValueError("`rights` goes with `code`; `role` says who may send a request")
        if self.every and (self.request or any(a.default is None for a in self.args.values())):
            raise ValueError("`every` goes with `code` whose arguments all have defaults")
        return self


class CannedReply(Spec):
    """What a test's request or tool call is answered with, in place of the network."""

    url: str = Field("", description="A part of the address; any address by default.")
    method: _AnyCaseMethod | None = None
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
    expect: Annotated[list[str], _ONE_OR_MORE] = []
    not_expect: Annotated[list[str], _ONE_OR_MORE] = []
    replies: list[CannedReply] | None = Field(None, description="With these, it uses no network.")
    error: Code | None = Field(None, description="The code that it must fail with.")
    role: Role | None = Field(None, description="Who types it; the room's own role by default.")


class WakeSpec(Spec):
    """A task that a resident is given by a timer, or by each new entry on a board."""

    every: Annotated[str, interval("1m")] | None = Field(None, description="As in 10m, 6h or 1d.")
    board: Id | None = Field(None, description="A board's name, or the id of a room with its own.")
    do: Annotated[Prose, Field(min_length=1)]

    @model_validator(mode="after")
    def _one_cause(self) -> Self:
        if (self.every is None) == (self.board is None):
            raise ValueError("a wake has either `every` or `board`")
        return self


class AgentSpec(Spec):
    name: Annotated[str, StringConstraints(strip_whitespace=True)]
    persona: Prose = ""
    model: str | None = None
    budget: float | None = Field(None, ge=0, description="Dollars for one task.")
    tools: Annotated[list[VerbName], _ONE_OR_MORE] | None = Field(
        None, description="The only verbs that it is offered; by default, its room's."
    )
    rooms: Annotated[list[Id], Field(max_length=50), _NAMES] = Field(
        [], description="Where it may walk. At the top of the file, the first is its home."
    )
    steps: int | None = Field(None, ge=1, le=MAX_STEPS, description="Model replies in one task.")
    delegates: Annotated[list[str], Field(max_length=50), _NAMES] = Field(
        [], description="The residents to whom it may hand work."
    )
    wakes: Annotated[list[WakeSpec], Field(max_length=20)] = []


def _agents_by_name(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("name"), str):
        return [value]
    return [
        {"name": name, **(agent if isinstance(agent, dict) else {"persona": agent})}
        for name, agent in value.items()
    ]


Mounts = list[Annotated[Mount, _short_for("use", Mount)]]
Macros = dict[VerbName, Annotated[MacroSpec, _short_for("body", MacroSpec)]]
Commands = dict[VerbName, Annotated[CommandSpec, _short_for("code", CommandSpec)]]
Agents = Annotated[
    list[AgentSpec],
    BeforeValidator(_agents_by_name, json_schema_input_type=list[AgentSpec] | dict[str, Any]),
]


def _none() -> list[Any]:
    """Given `list` itself, pydantic would parse its signature, which delays every start."""
    return []


class RoomSpec(Spec):
    # Factories, since copying a default takes a third of the time of a large world's checking.
    title: Title
    description: Prose = ""
    exits: dict[Id, Annotated[ExitSpec, _short_for("to", ExitSpec)]] = Field(default_factory=dict)
    items: dict[Id, Annotated[ItemSpec, _short_for("description", ItemSpec)]] = Field(
        default_factory=dict
    )
    tools: Mounts = Field(default_factory=_none)
    asof: Instant | None = None
    role: Role = "player"
    members: Annotated[list[Id], Field(max_length=MAX_MEMBERS), _NAMES] | None = Field(
        None, description="Only these accounts, those invited, and admins may enter."
    )
    rate_limit: float | None = Field(
        None,
        ge=0,
        le=86400,
        description="Seconds between one entity's queries; 3, or 0 for a local connector.",
    )
    macros: Macros = Field(default_factory=dict)
    connectors: Annotated[list[Id], _ONE_OR_MORE] = Field(
        default_factory=_none, description="The connectors that this room's scripts may call."
    )
    commands: Commands = Field(default_factory=dict)
    on_enter: Hook | None = None
    on_say: Hook | None = None
    hook_rights: dict[HookName, Role] = Field(
        default_factory=dict, description="For each hook, what `rights` is for a command."
    )
    agents: Agents = Field(default_factory=_none)
    tests: list[RoomTest] = Field(default_factory=_none)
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


def listed_engines(kits: Iterable[Mount]) -> tuple[str, ...]:
    """The `engines` option of the search kit, however often and by whichever name it is mounted."""
    given = (
        kit.options.get("engines") or ()
        for kit in kits
        if kit.use == "search" or kit.use.endswith(":search_tool_commands")
    )
    return tuple(dict.fromkeys(name for names in given for name in split_engines(names)))


class WorldSpec(Spec):
    format: int = Field(FORMAT, ge=1)
    name: Title = "Toolrooms"
    include: Annotated[list[str], _ONE_OR_MORE, AfterValidator(_read_by_the_loader)] = Field(
        [], description="More files of rooms, connectors, commands and macros."
    )
    start: Id
    asof: Instant | None = None
    everywhere: Mounts = []
    connectors: dict[Id, ConnectorSpec] = {}
    connectors_from: Annotated[list[str], _ONE_OR_MORE] = Field(
        [], description="JSON files with `mcpServers`, as desktop clients write them."
    )
    commands: Commands = Field({}, description="Verbs that work in every room.")
    macros: Macros = Field({}, description="Macros that work in every room.")
    agents: Agents = Field([], description="Residents, each at home in the first of its `rooms`.")
    rooms: dict[Id, RoomSpec]
