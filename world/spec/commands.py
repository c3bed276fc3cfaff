"""The verbs that a world file defines (commands and macros), and a room's hooks."""

import keyword
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, JsonValue, model_validator

from toolrooms.engine.intervals import interval
from toolrooms.engine.text import Clean, OneLine
from toolrooms.world.spec.fields import (
    APPROVE_HELP,
    AnyCaseMethod,
    Id,
    Prose,
    Spec,
    VerbName,
    only_in_a_file,
    short_for,
)
from toolrooms.world.state.entity import Approver, Role

MAX_CODE_CHARS = 20_000


def _argument_name(name: str) -> str:
    if not (name.isascii() and name.isidentifier()) or name[0] == "_" or keyword.iskeyword(name):
        raise ValueError("an argument's name is letters, digits and _, and no Python keyword")
    return name


ArgumentName = Annotated[str, Field(max_length=40), AfterValidator(_argument_name)]
Script = Annotated[str, Field(min_length=1, max_length=MAX_CODE_CHARS)]
Kind = Literal["str", "int", "float", "bool", "date"]


class CodeFile(Spec):
    code_file: str


HookName = Literal["on_enter", "on_say"]
HOOKS: tuple[HookName, ...] = ("on_enter", "on_say")
Hook = Annotated[Script, BeforeValidator(lambda code: code, json_schema_input_type=str | CodeFile)]


class ArgumentSpec(Spec):
    """With no default it is typed in order, without its name. With one it is `name:value`."""

    type: Kind = "str"
    help: Annotated[OneLine, Field(max_length=400)] = ""
    default: str | int | float | bool | None = None
    positional: bool | None = Field(None, description="Overrides how it is typed.")
    choices: list[str] = []


Arguments = Annotated[
    dict[ArgumentName, Annotated[ArgumentSpec, short_for("type", ArgumentSpec)]],
    Field(max_length=20),
]


class MacroSpec(Spec):
    body: Annotated[Clean, Field(min_length=1, max_length=8000)]
    help: Prose = ""
    args: Arguments = {}
    rights: Role | None = Field(None, description="Its steps may do no more than this role may.")


class RequestSpec(Spec):
    """A request to an `http` connector. `${name}` is an argument, and is always data."""

    connector: Id
    method: AnyCaseMethod = "GET"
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
    code_file: Annotated[str, AfterValidator(only_in_a_file)] = Field(
        "", description="A file that holds the code."
    )
    request: RequestSpec | None = None
    reply: Prose = Field("", description="What a request shows; `${result.PATH}` is its answer.")
    help: Prose = ""
    args: Arguments = {}
    role: Role = "player"
    approve: Approver | None = Field(None, description=APPROVE_HELP)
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


Macros = dict[VerbName, Annotated[MacroSpec, short_for("body", MacroSpec)]]
Commands = dict[VerbName, Annotated[CommandSpec, short_for("code", CommandSpec)]]
