"""`connect add|import|auth|remove`: changing connectors from inside the world."""

import asyncio
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field

from toolrooms.connectors.connectors import Connectors
from toolrooms.connectors.target import HEADER_NAME, OUR_HEADERS, Target
from toolrooms.connectors.uses import mounts
from toolrooms.engine.failures import Denied, Failure, Forbidden, NotFound, TooLarge, Usage
from toolrooms.engine.text import shorten
from toolrooms.engine.web.guard import vetted_addresses, web_url
from toolrooms.world.building.editing import Name
from toolrooms.world.call import Call
from toolrooms.world.dispatch.steps import typed_directly
from toolrooms.world.loading import mcp_servers
from toolrooms.world.spec.connectors import ConnectorSpec
from toolrooms.world.state.entity import SHELL_GATE
from toolrooms.world.verb import Args, Text, Word, verb
from toolrooms.world.view import Line, Result, Said

MAX_ADDED = 50
MAX_SECRETS = 20
_VARIABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,99}")


def owned(call: Call, connectors: Connectors, name: str) -> Target:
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


class ConnectArgs(Args):
    name: Name
    target: Annotated[Text, Field(max_length=4000, description="A URL, or stdio and a command.")]


@verb("connect add", needs="builder", changes=True, private=True, reserved=True)
async def add(call: Call, args: ConnectArgs, connectors: Connectors) -> Said:
    """Add an MCP server: connect add NAME URL, or connect add NAME stdio COMMAND...

    A URL must be public. A command needs the shell.exec gate, and runs with no shell.
    """
    typed_directly(call)
    name = args.name
    first, *command = args.target.split(None, 1)
    if first.lower() == "stdio":
        _may_start_programs(call)
        spec = await _program("".join(command))
    elif command:
        raise Usage("Give one URL, or stdio and a command.")
    else:
        spec = await _address(first, call.world.settings.fetch_allow)
    await _keep(call, connectors, name, spec)
    return Said(text=f"Added {name}. It is not contacted until used. Next: connect tools {name}")


async def _keep(call: Call, connectors: Connectors, name: str, spec: ConnectorSpec) -> None:
    async with connectors.editing:
        if name in connectors.targets:
            raise Usage(f"There is already a connector {name}. Remove it, or pick another name.")
        if sum(bool(target.owner) for target in connectors.targets.values()) >= MAX_ADDED:
            raise TooLarge(f"At most {MAX_ADDED} connectors may be added. Remove one first.")
        await connectors.save(name, spec, call.entity.id)


async def _program(line: str) -> ConnectorSpec:
    try:
        command = shlex.split(line)
    except ValueError as error:
        raise Usage(f"That command cannot be read: {str(error).lower()}.") from None
    if not command:
        raise Usage("Usage: connect add NAME stdio COMMAND...")
    if "=" in command[0]:
        raise Usage("There is no shell. Set a variable with: connect auth NAME env VARIABLE VALUE")
    return await _installed(ConnectorSpec(command=command))


async def _installed(spec: ConnectorSpec) -> ConnectorSpec:
    target = Target(spec, "anyone")
    program = target.command[0]
    path = str(target.cwd.absolute() / program) if "/" in program else program
    if not await asyncio.to_thread(shutil.which, path):
        raise NotFound(f"There is no program {shorten(program, 100)} on the server.")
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


class ImportArgs(Args):
    file: Annotated[Text, Field(description="A path on the server, or the JSON itself.")]


class Imported(Result):
    added: list[str]
    refused: dict[str, str]
    """By name, why each of the others was not."""

    def lines(self) -> Sequence[Line]:
        added = [Line(f"Added {', '.join(self.added)}.")] if self.added else []
        return added + [Line(f"Left out {n}: {why}", "warn") for n, why in self.refused.items()]

    def next_steps(self) -> Sequence[str]:
        return [f"connect tools {name}" for name in self.added[:1]]


@verb("connect import", needs="builder", changes=True, private=True)
async def import_(call: Call, args: ImportArgs, connectors: Connectors) -> Imported:
    """Add each server of an mcpServers JSON file, as connect add would.

    Paste the JSON, or as an admin name a file on the server.
    """
    typed_directly(call)
    try:
        if args.file.startswith("{"):
            servers = mcp_servers.from_text(args.file, call.world.layout.folder)
        elif call.may("admin") or call.may(SHELL_GATE):
            path = call.world.layout.folder / Path(args.file.strip("\"'")).expanduser()
            servers = await asyncio.to_thread(mcp_servers.from_file, path)
        else:
            raise Denied("Only an admin may read the server's files. Paste the JSON instead.")
    except (ValueError, RuntimeError) as error:
        raise Usage(f"Nothing was imported: {error}.") from None
    failures: dict[str, Failure] = {}
    for name, entry in servers.items():
        try:
            await _keep(call, connectors, name, await _importable(call, entry))
        except Failure as failure:
            failures[name] = failure
    result = Imported(
        added=[name for name in servers if name not in failures],
        refused={name: failure.message for name, failure in failures.items()},
    )
    if not result.added:
        kind = type(next(iter(failures.values()), NotFound("")))
        why = "\n".join(line.text for line in result.lines()) or "It has no enabled server."
        raise kind(f"Nothing was imported. {why}", data=result.model_dump())
    return result


async def _importable(call: Call, entry: ConnectorSpec | str) -> ConnectorSpec:
    if isinstance(entry, str):
        raise Usage(f"{entry}.")
    if entry.command:
        _may_start_programs(call)
    if "${" in entry.model_dump_json():
        raise Usage("Only the world file may use ${VARIABLE}: name this one in connectors_from.")
    if len(entry.headers | entry.env) > MAX_SECRETS:
        raise TooLarge(f"A connector may have {MAX_SECRETS} secrets.")
    if entry.command:
        return await _installed(entry)
    headers = {name.lower(): value for name, value in entry.headers.items()}
    if not all(map(HEADER_NAME.fullmatch, headers)):
        raise Usage("One of its headers has a name that cannot be sent.")
    vetted = await _address(entry.url or "", call.world.settings.fetch_allow)
    ours = {name: value for name, value in headers.items() if not OUR_HEADERS.fullmatch(name)}
    return entry.model_copy(update={"url": vetted.url, "headers": ours})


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
    if name not in connectors.targets:  # If the name was left out, this word is the secret.
        raise NotFound(f"That names no connector. Usage: {call.verb.usage}")
    target = owned(call, connectors, name)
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
        if not HEADER_NAME.fullmatch(key) or OUR_HEADERS.fullmatch(key):
            raise Usage("That header cannot be set. Usage: connect auth NAME header HEADER VALUE")
    elif value or (key and kind != "bearer"):
        raise Usage("Usage: connect auth NAME bearer TOKEN | header HEADER VALUE | none")
    else:
        key, prefix, value = "authorization", "Bearer ", key if kind == "bearer" else typed.strip()
    value = value or (await call.session.ask("Secret: ", secret=True)).strip()
    if not (value and value.isprintable() and (part == "env" or value.isascii())):
        raise Usage("A secret must be printable and not empty; in a header, ASCII too.")
    return key, prefix + value


class ConnectorArgs(Args):
    name: Word


@verb("connect remove", needs="builder", changes=True, destructive=True)
async def remove(call: Call, args: ConnectorArgs, connectors: Connectors) -> Said:
    """Stop a connector, and forget it and its secrets."""
    typed_directly(call)
    name = args.name.lower()
    async with connectors.editing:
        owned(call, connectors, name)
        if rooms := [room for used, room, _ in mounts(call.world.layout) if used == name]:
            raise Usage(f"{name} is mounted in {', '.join(rooms)}. Type build unmount mcp there.")
        await connectors.remove(name)
    return Said(text=f"Removed {name}.")


VERBS = (add, import_, auth, remove)
