"""What is wrong with a world, and where."""

from pathlib import Path
from typing import NamedTuple

from toolrooms.engine.failures import SetupError

Place = tuple[str | int, ...]


class Problem(NamedTuple):
    place: Place
    """The keys that lead to it in the world file."""
    cause: str
    fix: str
    line: int = 0
    """The line number within the value at that place, if it has several lines."""
    file: Path | None = None
    """The file that it is in, if `place` does not determine that."""


class BadWorld(SetupError):
    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems
        super().__init__(
            "\n".join(f"{'.'.join(map(str, p.place))}: {p.cause} {p.fix}" for p in problems)
        )
