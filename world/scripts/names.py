"""For `toolrooms check`: undefined names and missing awaits in scripts.

A name that is bound anywhere in the script counts as known, so a script that works is not faulted.
"""

import ast
import builtins
from collections.abc import Collection, Iterator, Mapping
from functools import cache

from toolrooms.engine.text import suggestion
from toolrooms.world.problems import Place, Problem
from toolrooms.world.scripts.awaits import unawaited
from toolrooms.world.scripts.prelude import PRELUDE
from toolrooms.world.spec import WorldSpec

_RECORD = ("get", "_fields")
_ENTITY = ("name", "role", "kind", *_RECORD)
_LOOKUP_ERRORS = {"NameError", "AttributeError"}


def unknown_names(world: WorldSpec) -> Iterator[Problem]:
    for place, code, arguments in _scripts(world):
        try:
            tree = ast.parse(code)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue  # Reported already, or syntax that only the sandbox reads.
        found: dict[str, Problem] = {}
        for line, name, choices in sorted(_unknown(tree, arguments)):
            last = name.rpartition(".")[2]
            public = sorted(choice for choice in choices if not choice.startswith("_"))
            known = f"It has: {', '.join(public)}." if "." in name else "Define or import it."
            cause = f"Line {line} of the script uses {name}, which does not exist."
            found.setdefault(
                name, Problem(place, cause, suggestion(last, public).strip() or known, line)
            )
        yield from found.values()
        for line, name in sorted(set(unawaited(tree))):
            cause = f"Line {line} of the script calls {name}, and never awaits it."
            yield Problem(place, cause, f"Write: await {name}(...)", line)


def _scripts(world: WorldSpec) -> Iterator[tuple[Place, str, Collection[str]]]:
    for word, command in world.commands.items():
        yield ("commands", word, "code"), command.code or "", command.args
    for name, room in world.rooms.items():
        for word, command in room.commands.items():
            yield ("rooms", name, "commands", word, "code"), command.code or "", command.args
        if room.on_enter:
            yield ("rooms", name, "on_enter"), room.on_enter, ()
        if room.on_say:
            yield ("rooms", name, "on_say"), room.on_say, ("message",)


def _unknown(tree: ast.AST, arguments: Collection[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Each use of an unknown name or member: its line, the name, and what is known there."""
    own = _bound(tree)
    if "*" in own or _calls_by_name(tree):
        return
    prelude, members = _prelude()
    members = {**members, "ctx.entity": _ENTITY, "args": (*arguments, *_RECORD)}
    names = {*own, *prelude, *dir(builtins)}
    for node in _evaluated(tree):
        if isinstance(node, ast.Name) and node.id not in names:
            yield node.lineno, node.id, list(names)
        elif isinstance(node, ast.Attribute) and not node.attr.startswith("__"):
            owner = _dotted(node.value)
            ours = owner in members and own.isdisjoint({owner, owner.partition(".")[0]})
            if ours and node.attr not in members[owner] and _dotted(node) not in own:
                yield node.lineno, _dotted(node), list(members[owner])


def _bound(tree: ast.AST) -> set[str]:
    """Every name that is assigned, defined, imported or a parameter, and members assigned to."""
    bound: set[object] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            bound.add(_dotted(node))
        elif isinstance(node, ast.alias):
            bound.add(node.asname or node.name.partition(".")[0])
        elif not isinstance(node, ast.keyword):
            bound.update(getattr(node, field, None) for field in ("name", "arg", "rest"))
    return {name for name in bound if isinstance(name, str)}


def _calls_by_name(tree: ast.AST) -> bool:
    """Whether the script may create or test names at run time, which defeats this check."""
    dynamic = {"exec", "globals", "hasattr", "setattr"}
    return any(isinstance(node, ast.Name) and node.id in dynamic for node in ast.walk(tree))


def _evaluated(tree: ast.AST) -> Iterator[ast.AST]:
    """The tree's nodes, except annotations and the body of a `try` that catches NameError."""
    waiting = [tree]
    while waiting:
        yield (node := waiting.pop())
        skipped = {"annotation", "returns"}
        if isinstance(node, ast.Try) and any(map(_expects_a_miss, node.handlers)):
            skipped.add("body")
        for field, value in ast.iter_fields(node):
            children = value if isinstance(value, list) else [value]
            waiting += [
                one for one in children if isinstance(one, ast.AST) and field not in skipped
            ]


def _expects_a_miss(handler: ast.ExceptHandler) -> bool:
    caught = ast.walk(handler.type) if handler.type else ()
    return any(_dotted(node) in _LOOKUP_ERRORS for node in caught)


def _dotted(node: ast.AST) -> str:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


@cache
def _prelude() -> tuple[set[str], Mapping[str, Collection[str]]]:
    """The names that the prelude gives a script, and the members of `ctx` and `ctx.store`."""
    tree = ast.parse(PRELUDE)
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}

    def members(name: str) -> set[str]:
        fields = {one[5:] for one in _bound(classes[name]) if one.startswith("self.")}
        return fields | {getattr(method, "name", "") for method in classes[name].body}

    private = {name for name in _bound(tree) if name.startswith("_")}
    names = {"args", "ctx", "_given", "_host", "_outside", *private}
    return names, {"ctx": members("_Context"), "ctx.store": members("_Store")}
