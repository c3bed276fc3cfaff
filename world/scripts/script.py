"""A script, with what it may do."""

from collections.abc import Sequence
from typing import NamedTuple

from toolrooms.world.state.entity import Role


class Script(NamedTuple):
    name: str
    code: str
    authors: Sequence[str] = ()
    """The ids of its authors, if it was written with `build code`. The world file's have none."""
    cache: float | None = None
    """Seconds to keep an answer to a GET, or None for as long as its service allows."""
    everywhere: bool = False
    """True for a world-level script, which may use any connector of the world file."""
    rights: Role | None = None
    """The role to which the world file's `rights` limits it."""
