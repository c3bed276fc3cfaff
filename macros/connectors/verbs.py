"""`connect add|auth|list|tools|call|remove`: a builder's way to MCP servers."""

import asyncio
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BaseModel, Field

from engine.failures import Denied, Forbidden, NotFound, TooLarge, Usage
from engine.text import one_line, shorten, suggestion
from engine.web.guard import vetted_addresses, web_url
from macros.connectors.connectors import Connectors
from macros.connectors.mounting import mounts
from macros.connectors.results import Answer, Tool
from macros.connectors.target import HEADER_NAME, Target
from world.call import Call
from world.dispatch import schema_arguments
from world.dispatch.placeholders import Given
from world.spec import ConnectorSpec
from world.state.entity import SHELL_GATE
from world.verb import Args, Text, Verb, Word, verb
from world.view import Line, Result, Said, table

MAX_ADDED = 50
MAX_SECRETS = 20
_NAME = re.compile(r"\w[\w-]{0,39}")
_VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,99}")
# The client and the protocol set these.
_OUR_HEADERS = re.compile(r"host|accept.*|content-.*|transfer-encoding|connection|mcp-.*")
_CALL_SCHEMA: dict[str, Any] = {
    "type": "object",
    "properties": {
        "server": {"type": "string", "description": "A name from connect list."},
        "tool": {"type": "string", "description": "A name from connect tools."},
        "arguments": {"type": "object", "description": "One JSON object, or name:value words."},
    },
    "required": ["server", "tool"],
    "additionalProperties": False,
}


def typed_directly(call: Call) -> None:
    """A macro's author could otherwise have someone else's rights used for this."""
    if call.parent:
        raise Denied(f"{call.verb.name} cannot be a step of a macro. Type it yourself.")


def _own(call: Call, connectors: Connectors, name: str) -> Target:
    target = connectors.target(name)
    if target.owner is None:
        raise Denied(f"{name} is in the world file. Change it there, then type build reload.")
    if target.owner != call.entity.id and not call.may("admin"):
        raise Denied(f"Only {target.owner}, who added {name}, or an admin may change it.")
    return target


def _may_start_programs(call: Call) -> None:
    if not call.may(SHELL_GATE):
        raise Denied(
            f"A stdio connector needs the {SHELL_GATE} gate, which only the operator gives, "
            "with toolrooms account."
        )


class AddArgs(Args):
    name: Word
    target: Annotated[Text, Field(max_length=4000, description="A URL, or stdio and a command.")]


@verb("connect add", needs="builder", changes=True, private=True, reserved=True)
async def add(call: Call, args: AddArgs, connectors: Connectors) -> Said:
    """Add an MCP server: connect add NAME URL, or connect add NAME stdio COMMAND...

    A URL must be public. A command needs the shell.exec gate, and runs with no shell.
    """
    typed_directly(call)
    name = args.name.lower()
    if not _NAME.fullmatch(name):
        raise Usage("A connector's name is up to 40 letters, digits, _ and -.")
    first, *command = args.target.split(None, 1)
    if first.lower() == "stdio":
        _may_start_programs(call)
        spec = await _program("".join(command))
    elif command:
        raise Usage("Give one URL, or stdio and a command.")
    else:
        spec = await _address(first, call.world.settings.fetch_allow)
    async with connectors.editing:
        if name in connectors.targets:
            raise Usage(f"There is already a connector {name}. Remove it, or pick another name.")
        if sum(bool(target.owner) for target in connectors.targets.values()) >= MAX_ADDED:
            raise TooLarge(f"At most {MAX_ADDED} connectors may be added. Remove one first.")
        await connectors.save(name, spec, call.entity.id)
    return Said(text=f"Added {name}. It is not contacted until used. Next: connect tools {name}")


async def _program(line: str) -> ConnectorSpec:
    try:
        command = shlex.split(line)
    except ValueError as error:
        raise Usage(f"That command cannot be read: {str(error).lower()}.") from None
    if not command:
        raise Usage("Usage: connect add NAME stdio COMMAND...")
    if "=" in command[0]:
        raise Usage("There is no shell. Set a variable with: connect auth NAME env VARIABLE VALUE")
    spec = ConnectorSpec(command=command)
    if not await asyncio.to_thread(shutil.which, Target(spec, "anyone").command[0]):
        raise NotFound(f"There is no program {shorten(command[0], 100)} on the server.")
    return spec


async def _address(typed: str, allowed: Sequence[str]) -> ConnectorSpec:
    if "${" in typed:  # Exported to a world file, it would send a variable to this address.
        raise Usage("Only the world file may use ${VARIABLE}. Give a key with connect auth.")
    try:
        split = urlsplit(url := web_url(typed))
        port = split.port or (443 if split.scheme == "https" else 80)
        await vetted_addresses(split.hostname or "", port, allowed)
    except Forbidden as refusal:
        raise Forbidden(
            f"Not added: {refusal.message}. The operator can put a private server in the world "
            "file, or in TOOLROOMS_FETCH_ALLOW."
        ) from None
    return ConnectorSpec(url=url)


class AuthArgs(Args):
    name: Word
    secret: Annotated[
        Text,
        Field(
            max_length=8000,
            description="bearer TOKEN, header NAME VALUE, env VARIABLE VALUE, or none.",
        ),
    ] = ""


@verb("connect auth", needs="builder", changes=True, private=True)
async def auth(call: Call, args: AuthArgs, connectors: Connectors) -> Said:
    """Give a connector a secret, which is never shown again.

    For a URL: bearer TOKEN, or header NAME VALUE. For a command: env VARIABLE VALUE. none
    forgets them all. Leave the value out to type it unseen.
    """
    typed_directly(call)
    name = args.name.lower()
    target = _own(call, connectors, name)
    if target.spec.command:
        _may_start_programs(call)  # A variable can choose what code a program runs.
    part, kept = (
        ("env", target.spec.env) if target.spec.command else ("headers", target.spec.headers)
    )
    secrets = {}
    if args.secret.lower() != "none":
        key, value = await _secret(call, args.secret, part)
        secrets = kept | {key: value}
    if len(secrets) > MAX_SECRETS:
        raise TooLarge(
            f"A connector may have {MAX_SECRETS} secrets. Type connect auth {name} none."
        )
    async with connectors.editing:
        if connectors.target(name) != target:
            raise Usage(f"{name} was changed meanwhile, so nothing was saved. Try again.")
        await connectors.save(
            name, target.spec.model_copy(update={part: secrets}), target.owner or ""
        )
    return Said(text=f"{name} now sends: {', '.join(secrets) or 'no secret'}.")


async def _secret(call: Call, typed: str, part: str) -> tuple[str, str]:
    """The header or variable, and its value. No message here may quote what was typed."""
    kind, key, value = [*typed.split(None, 2), "", "", ""][:3]
    kind, prefix = kind.lower(), ""
    if part == "env":
        if kind != "env" or not _VARIABLE_NAME.fullmatch(key):
            raise Usage("Usage: connect auth NAME env VARIABLE VALUE, or connect auth NAME none")
    elif kind == "header":
        key = key.removesuffix(":").lower()
        if not HEADER_NAME.fullmatch(key) or _OUR_HEADERS.fullmatch(key):
            raise Usage("That header cannot be set. Usage: connect auth NAME header HEADER VALUE")
    elif value or (key and kind != "bearer"):
        raise Usage("Usage: connect auth NAME bearer TOKEN | header HEADER VALUE | none")
    else:
        key, prefix, value = "authorization", "Bearer ", key if kind == "bearer" else typed.strip()
    value = value or (await call.session.ask("Secret: ", secret=True)).strip()
    if not (value and value.isprintable() and (part == "env" or value.isascii())):
        raise Usage("A secret must be printable and not empty; in a header, ASCII too.")
    return key, prefix + value


class Listed(BaseModel, defer_build=True):
    name: str
    transport: str
    where: str
    added_by: str | None
    sends: list[str]
    """The names of its headers or variables."""
    state: str


class ConnectorList(Result):
    connectors: list[Listed]

    def lines(self) -> Sequence[Line]:
        if not self.connectors:
            return [Line("There are no connectors. Add one with: connect add NAME URL")]
        rows = [
            (c.name, c.transport, c.where, c.added_by or "world file", ", ".join(c.sends), c.state)
            for c in self.connectors
        ]
        return table(("Name", "Kind", "Where", "From", "Sends", "State"), rows)


@verb("connect list", needs="builder", private=True)
async def list_(call: Call, args: Args, connectors: Connectors) -> ConnectorList:
    """List the MCP servers that this world can call."""

    def state(name: str) -> str:
        if failure := connectors.failures.get(name):
            return f"failed ({failure.kind})"
        return "connected" if connectors.connected(name) else "idle"

    return ConnectorList(
        connectors=[
            Listed(
                name=name,
                transport="stdio" if target.spec.command else "http",
                where=target.where,
                added_by=target.owner,
                sends=[*target.spec.headers, *target.spec.env],
                state=state(name),
            )
            for name, target in sorted(connectors.targets.items())
        ]
    )


class ToolList(Result):
    connector: str
    tools: list[Tool]

    def lines(self) -> Sequence[Line]:
        lines = [line for tool in self.tools for line in self._entry(tool)]
        return lines or [Line(f"{self.connector} offers no tools.")]

    def _entry(self, tool: Tool) -> Iterator[Line]:
        schema, room = tool.input_schema, 200 if len(self.tools) > 1 else 4000
        yield Line(one_line(f"{tool.name} {schema_arguments.syntax(schema)}"), "title")
        if tool.description:
            yield Line(f"  {shorten(one_line(tool.description), room)}")
        for name, one in schema_arguments.properties(schema).items():
            kind = " or ".join(schema_arguments.types(one, schema)) or "any"
            facts = [kind, *(f"{key} {one[key]}" for key in ("enum", "default") if key in one)]
            about = f"{name} ({', '.join(facts)}) {one.get('description', '')}"
            yield Line(f"  {shorten(one_line(about), room)}", "dim")

    def next_steps(self) -> Sequence[str]:
        return [f"connect call {self.connector} TOOL name:value"] if self.tools else ()


class ToolsArgs(Args):
    name: Word
    tool: Word = ""


@verb("connect tools", needs="builder", tool=True)
async def tools(call: Call, args: ToolsArgs, connectors: Connectors) -> ToolList:
    """List a server's tools with their arguments, or explain one in full."""
    found = await connectors.tools(name := args.name.lower())
    if args.tool and args.tool not in found:
        raise NotFound(
            f"{name} has no tool {shorten(args.tool, 64)}.{suggestion(args.tool, found)}"
        )
    return ToolList(connector=name, tools=[found[args.tool]] if args.tool else [*found.values()])


async def _call(call: Call, given: Given, connectors: Connectors) -> Answer:
    rest: Any
    if given.named is None:
        *words, line = [*given.line.split(None, 2), "", "", ""][:3]
        (server, tool), rest = map(given.placeholders.fill, words), Given(line, given.placeholders)
    else:
        named = dict(given.named)
        server, tool, rest = (named.pop(key, None) or "" for key in _CALL_SCHEMA["properties"])
        if named or not isinstance(rest, str | dict):
            raise Usage("connect call takes a server, a tool, and its arguments as one object.")
        rest = Given(rest) if isinstance(rest, str) else rest
    if not (server and tool):
        raise Usage(f"Usage: {call.verb.usage}")
    return await connectors.call(str(server).lower(), str(tool), rest)


CONNECT_CALL = Verb(
    "connect call",
    _call,
    "Call a server's tool, with one JSON object or with name:value words.",
    returns=Answer,
    needs="builder",
    tool=True,
    changes=True,
    private=True,
    parts={"connectors": Connectors},
    schema=_CALL_SCHEMA,
    syntax="<server> <tool> [<arguments>]",
)


class NameArgs(Args):
    name: Word


@verb("connect remove", needs="builder", changes=True)
async def remove(call: Call, args: NameArgs, connectors: Connectors) -> Said:
    """Stop a connector, and forget it and its secrets."""
    typed_directly(call)
    name = args.name.lower()
    async with connectors.editing:
        _own(call, connectors, name)
        if rooms := [room for used, room in mounts(call.world.layout) if used == name]:
            raise Usage(f"{name} is mounted in {', '.join(rooms)}. Type build unmount mcp there.")
        await connectors.remove(name)
    return Said(text=f"Removed {name}.")


VERBS = (add, auth, list_, tools, CONNECT_CALL, remove)
