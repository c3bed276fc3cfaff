"""For `toolrooms check`: misspelt `${...}` references, and corpora that do not exist."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from toolrooms.engine.search.registry import corpus_names
from toolrooms.engine.text import suggestion
from toolrooms.world.plugin import Table
from toolrooms.world.problems import Place, Problem
from toolrooms.world.spec import WorldSpec
from toolrooms.world.spec.commands import HOOKS, CommandSpec
from toolrooms.world.spec.connectors import ConnectorSpec
from toolrooms.world.spec.kits import listed_engines

# $NAME, %NAME%, {NAME}, {{NAME}} and $(NAME), as other tools write a variable.
_VARIABLE = re.compile(
    r"(?<![\w$])\$\(?([A-Z_][A-Z0-9_]+)\b\)?|%([A-Z_][A-Z0-9_]{2,})%"
    r"|(?<![${])\{\{?\s*([A-Z_][A-Z0-9_]+)\s*\}\}?"
)
_ARGUMENT = re.compile(
    r"(?<![${])\{\{?\s*(?P<braced>[A-Za-z_][\w.-]*)\s*\}\}?"
    r"|(?:\$|(?<=/):|(?<=/)<)(?P<bare>[A-Za-z_]\w*)>?"
)
_ASKED_CORPUS = re.compile(r"""\bengine\s*[:=]\s*["']?corpus:([\w-]++)(?![${.])""")
_SHELLS = ("sh", "bash", "zsh", "dash")


def unread_references(world: WorldSpec, corpora: Collection[str]) -> Iterator[Problem]:
    """`corpora` are the names of those that exist."""
    for name, connector in world.connectors.items():
        yield from _variables(("connectors", name), _expanded_parts(connector))
    for name, room in [("", None), *world.rooms.items()]:
        table = Table(world, None, (), name, room)
        for place, kit in table.mounts():
            named = corpus_names(listed_engines([kit]))
            yield from _corpora((*place, "engines"), named, corpora)
            if ":" in kit.use:
                yield from _variables(place, kit.options)
        home = table.place if room else ()
        texts = {(*home, "macros", n): one.body for n, one in (room or world).macros.items()}
        texts |= {(*home, hook): getattr(room, hook, None) or "" for hook in HOOKS}
        for place, _, command in table.commands():
            texts[(*place, "code")] = command.code or ""
            yield from _arguments(place, command)
        for place, text in texts.items():
            yield from _corpora(place, _ASKED_CORPUS.findall(text), corpora)


def _corpora(place: Place, named: list[str], corpora: Collection[str]) -> Iterator[Problem]:
    for name in dict.fromkeys(named):
        if name not in corpora:
            build = f"Make it with: toolrooms corpus build {name} FILES"
            fix = suggestion(name, corpora).strip() or build
            yield Problem(place, f"There is no corpus {name}.", fix)


def _expanded_parts(connector: ConnectorSpec) -> dict[str, Any]:
    parts = connector.model_dump(include={"url", "http", "headers", "env", "cwd", "oauth"})
    command = connector.command or [""]
    reads_its_own = command[0].rpartition("/")[2] in _SHELLS or "-c" in command
    return parts if reads_its_own else parts | {"command": command}


def _variables(home: Place, value: Any) -> Iterator[Problem]:
    for place, text in texts_in(home, value):
        for found in _VARIABLE.finditer(text):
            name = next(filter(None, found.groups()))
            cause = f"{found[0]} is used as it stands, and not read from the environment."
            yield Problem(place, cause, f"Write ${{{name}}}.")


def _arguments(home: Place, command: CommandSpec) -> Iterator[Problem]:
    if command.request is None:
        return
    sent = {"request": command.request.model_dump(), "reply": command.reply}
    for place, text in texts_in(home, sent):
        known = {*command.args, "result"} if place[-1] == "reply" else command.args
        for found in _ARGUMENT.finditer(text):
            name = found["braced"] or found["bare"]
            is_known = name.partition(".")[0] in known
            if is_known or (found["braced"] and place[-2:] == ("request", "path")):
                declare = "" if is_known else ", and declare it under `args`"
                cause = f"{found[0]} is used as it stands, and not filled in."
                yield Problem(place, cause, f"Write ${{{name}}}{declare}.")


def texts_in(place: Place, value: Any) -> Iterator[tuple[Place, str]]:
    """Every text in plain data, with its place."""
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in((*place, key), item)
