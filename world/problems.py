"""What is wrong with a world, and where."""

from typing import NamedTuple

from engine.failures import SetupError

Place = tuple[str | int, ...]


class Problem(NamedTuple):
    place: Place
    """The keys that lead to it in the world file."""
    cause: str
    fix: str
    line: int = 0
    """Which line of the text at that place, where it has several."""


class BadWorld(SetupError):
    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems
        super().__init__(
            "\n".join(f"{'.'.join(map(str, p.place))}: {p.cause} {p.fix}" for p in problems)
        )
