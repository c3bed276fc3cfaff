"""How a command on a corpus tells its user of progress, warnings and bad input."""

from collections.abc import Callable

from toolrooms.engine.failures import SetupError

MAX_PROBLEMS = 20


class Reporter:
    """Reports progress and warnings, and collects problems so that one run lists many."""

    def __init__(
        self,
        *,
        skip_bad: bool = False,
        warn: Callable[[str], None] = lambda message: None,
        progress: Callable[[str, int, int | None], None] = lambda stage, done, total: None,
    ) -> None:
        self.warn, self.progress, self.skip_bad = warn, progress, skip_bad
        self.problems: list[tuple[str, str]] = []

    def problem(self, place: str, message: str) -> None:
        if self.skip_bad:
            self.warn(f"Skipped {place}: {message}")
            return
        self.problems.append((place, message))
        if len(self.problems) >= MAX_PROBLEMS:
            raise SetupError(f"{self._listed()}\nStopped after {MAX_PROBLEMS} problems.")

    def check(self) -> None:
        if self.problems:
            raise SetupError(self._listed())

    def _listed(self) -> str:
        """The problems as text, sorted by file and then by line."""
        ordered = sorted(self.problems, key=lambda p: (p[0].rstrip("0123456789"), len(p[0]), p[0]))
        return "\n".join(f"{place}: {message}" for place, message in ordered)
