"""A MUD server whose rooms are tools. `toolrooms/api.py` lists the public names.

They load on first use, since every command and worker process imports this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from toolrooms.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        api = import_module("toolrooms.api")
        if name != "__all__" and name not in api.__all__:
            raise AttributeError(f"module 'toolrooms' has no attribute {name!r}")
        return getattr(api, name)

    def __dir__() -> list[str]:
        return import_module("toolrooms.api").__all__
