"""A script, with what it may do."""

from collections.abc import Sequence
from typing import NamedTuple

from toolrooms.world.state.entity import Role


class Script(NamedTuple):
    name: str
    code: str
    authors: Sequence[str] = ()
    """The ids of those who wrote it from inside. One from the world file has none."""
    cache: float | None = None
    """Seconds to keep an answer to a GET, or None for as long as its service allows."""
    everywhere: bool = False
    """It is the whole world's, so it may use any connector of the world file."""
    rights: Role | None = None
    """What the world file limits it to."""
