"""From a room's `commands` to verbs with typed arguments, and what is wrong with its scripts."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError, create_model

from toolrooms.engine.bounds import Instant
from toolrooms.engine.text import Clean
from toolrooms.world.building.live_edits import LiveEdits
from toolrooms.world.call import Call
from toolrooms.world.plugin import Found, Table
from toolrooms.world.problems import Place, Problem
from toolrooms.world.scripts.runner import Scripted, Scripts
from toolrooms.world.scripts.sandbox import syntax_error
from toolrooms.world.scripts.script import Script
from toolrooms.world.spec.commands import HOOKS, ArgumentSpec, CommandSpec
from toolrooms.world.verb import Args, Bound, Positional, Verb

_DECLARED = TypeAdapter(dict[str, ArgumentSpec], config={"defer_build": True})
_TYPES: dict[str, Any] = {"str": Clean, "int": int, "float": float, "bool": bool, "date": Instant}


def scripted_verbs(table: Table) -> Iterator[Found]:
    for hook in HOOKS:
        if code := getattr(table.room, hook, None):
            yield from _syntax((*table.place, hook), code)
    for place, word, command in table.commands():
        if command.code is None:
            continue
        if command.every and table.room is None:
            cause = f"The command {word} has `every`, but no room to run in."
            yield Problem((*place, "every"), cause, "Move it to a room's `commands:`.")
        yield from _syntax((*place, "code"), command.code)
        try:
            yield place, _verb(word, command, table.room is None)
        except ValueError as error:
            yield Problem(place, f"The command {word} cannot be made: {error}.", "Correct it.")


def _syntax(place: Place, code: str) -> Iterator[Problem]:
    if error := syntax_error(code):
        cause = f"Line {error.line} of the script has a syntax error: {error.cause}."
        yield Problem(place, cause, "Correct the code.", error.line)


def _verb(name: str, command: CommandSpec, everywhere: bool) -> Verb:
    async def handler(call: Call, args: Args, scripts: Scripts, edits: LiveEdits) -> Scripted:
        authors = (
            [] if everywhere else edits.history.script_authors(call.room.id, ("commands", name))
        )
        script = Script(
            name, command.code or "", authors, command.cache, everywhere, command.rights
        )
        return await scripts.run(call, script, args.model_dump(mode="json"))

    return Verb(
        name,
        handler,
        command.help.strip() or f"Run this {'world' if everywhere else 'room'}'s {name} script.",
        arguments_model(command.args) if command.args else Args,
        Scripted,
        needs=command.role,
        approve=command.approve,
        tool=True,
        composed=True,
        caches=True,
        parts={"scripts": Scripts, "edits": LiveEdits},
    )


def arguments_model(arguments: dict[str, ArgumentSpec]) -> type[Args]:
    """Raises ValueError. A model is slow to make, so commands with the same arguments share one."""
    return _model(_DECLARED.dump_json(arguments))


@lru_cache(maxsize=256)
def _model(declared: bytes) -> type[Args]:
    arguments = _DECLARED.validate_json(declared)
    fields: dict[str, Any] = {
        name: (Bound, None) for name in ("before", "asof") if name in arguments
    }
    in_order = [
        name
        for name, spec in arguments.items()
        if name not in fields
        and (spec.default is None if spec.positional is None else spec.positional)
    ]
    for name, spec in arguments.items():
        if hasattr(Args, name) or name.startswith("model_"):
            raise ValueError(f"{name} is reserved, so the argument needs another name")
        if name not in fields:
            kind, default = _typed(name, spec)
            if name in in_order:
                rest = name == in_order[-1] and spec.type == "str"
                kind = Annotated[kind, Positional(rest, quoted=True)]
            fields[name] = (kind, Field(default, description=spec.help or None))
    ordered = {name: fields[name] for name in arguments}
    return create_model("ScriptArgs", __base__=Args, **ordered)


def _typed(name: str, spec: ArgumentSpec) -> tuple[Any, Any]:
    """The argument's type, and its default or `...`."""
    kind = _TYPES[spec.type]
    if spec.default is None and not spec.choices:
        return kind, ...
    read = TypeAdapter(kind).validate_python
    try:
        choices = tuple(map(read, spec.choices))
        default = ... if spec.default is None else read(str(spec.default))
    except ValidationError as error:
        raise ValueError(f"for {name}, {error.errors()[0]['input']!r} is no {spec.type}") from None
    if not choices:
        return kind, default
    if default is not ... and default not in choices:
        raise ValueError(f"the default of {name} is not among its choices")
    literal: Any = Literal
    return Annotated[literal[choices], BeforeValidator(lambda value: read(value))], default
