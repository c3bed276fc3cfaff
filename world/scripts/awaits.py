"""For `toolrooms check`: calls whose result a script uses, or drops, without `await`."""

import ast
import builtins
from collections.abc import Iterator, Mapping
from functools import cache

from toolrooms.world.scripts.prelude import PRELUDE

# What is put in one of these may be awaited later, as by asyncio.gather.
_KEEPERS = (ast.List, ast.Tuple, ast.Dict, ast.Return, ast.Lambda, ast.IfExp, ast.NamedExpr)
_COMPREHENSIONS = (ast.ListComp, ast.GeneratorExp, ast.DictComp)


def unawaited(tree: ast.AST) -> Iterator[tuple[int, str]]:
    """The line of each such call, and what it calls."""
    nodes = list(ast.walk(tree))
    parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
    own = {node.name for node in nodes if isinstance(node, ast.AsyncFunctionDef)}
    kept = {
        node.id
        for node in nodes
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
        if _may_be_awaited(node, parents)
    }
    for node in nodes:
        if isinstance(node, ast.Call) and (name := ast.unparse(node.func)) in _async_calls() | own:
            holder = parents[node]
            if isinstance(holder, ast.Assign | ast.AnnAssign):
                target = holder.targets[0] if isinstance(holder, ast.Assign) else holder.target
                if isinstance(target, ast.Name) and target.id not in kept:
                    yield node.lineno, name
            elif not _may_be_awaited(node, parents):
                yield node.lineno, name


def _may_be_awaited(node: ast.AST, parents: Mapping[ast.AST, ast.AST]) -> bool:
    holder = parents[node]
    if isinstance(holder, ast.keyword):
        holder = parents[holder]
    if isinstance(holder, ast.Call):
        called = ast.unparse(holder.func)
        return not (hasattr(builtins, called) or called.startswith(("ctx.", "json.")))
    return isinstance(holder, (ast.Await, ast.Assign, *_KEEPERS, *_COMPREHENSIONS))


@cache
def _async_calls() -> frozenset[str]:
    owners = {"_Context": "ctx", "_Store": "ctx.store"}
    return frozenset(
        f"{owners[node.name]}.{method.name}"
        for node in ast.parse(PRELUDE).body
        if isinstance(node, ast.ClassDef) and node.name in owners
        for method in node.body
        if isinstance(method, ast.AsyncFunctionDef)
    )
