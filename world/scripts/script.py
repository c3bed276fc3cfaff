"""A script, with what it may do."""

from collections.abc import Sequence
from typing import NamedTuple

from toolrooms.world.spec import CACHE_SECONDS


class Script(NamedTuple):
    name: str
    code: str
    authors: Sequence[str] = ()
    """The ids of those who wrote it from inside. One from the world file has none."""
    cache: float = CACHE_SECONDS
    everywhere: bool = False
    """It is the whole world's, so it may use any connector of the world file."""
