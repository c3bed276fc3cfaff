"""The attributes that search providers and data sources both declare."""

from typing import NamedTuple

from toolrooms.engine.settings import Settings


class KnownAnswer(NamedTuple):
    """A question that shows whether a service works, for `toolrooms doctor`."""

    question: str
    asof: str = ""
    holds: str = ""
    """A case-insensitive regex that a correct answer's JSON must match. Empty accepts any."""


ANY_ANSWER = KnownAnswer("Python programming language")
ON_THE_WEB = KnownAnswer(ANY_ANSWER.question, holds="python")


class DeclaredSource:
    name: str
    category: str
    bound_rule: str | None = None
    """How a date bound is enforced, and what cannot be; None if it can only show today."""
    known: KnownAnswer = ANY_ANSWER
    key_variable = ""
    """The environment variable that holds its key. Without it the source is off."""
    key_optional = False
    missing: str | None = None
    """The environment variable that must be set before it can be used, if it is unset."""

    @property
    def backend(self) -> str:
        """The name under which its health and spending are kept. A service's modes share one."""
        return self.name

    def read_key(self, settings: Settings) -> None:
        self.key = settings.secret(self.key_variable) if self.key_variable else ""
        if self.key_variable and not (self.key or self.key_optional):
            self.missing = self.key_variable
