"""A MUD server whose rooms are tools. `toolrooms/api.py` lists the public names.

Each loads on first use, since every command and worker process imports this package, and a program
that wants only `Corpus` has no use for the server.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolrooms.api import *  # noqa: F403
else:

    def _modules() -> dict[str, str]:
        """The module of each public name, read from the imports in api.py without running them."""
        import ast
        from pathlib import Path

        source = ast.parse(Path(__file__).with_name("api.py").read_bytes())
        imports = (node for node in source.body if isinstance(node, ast.ImportFrom))
        return {alias.name: node.module for node in imports for alias in node.names}

    def __getattr__(name: str) -> object:
        modules = _modules()
        if name == "__all__":
            return sorted(modules)
        if name not in modules:
            raise AttributeError(f"module 'toolrooms' has no attribute {name!r}")
        globals()[name] = getattr(import_module(modules[name]), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted(_modules())
