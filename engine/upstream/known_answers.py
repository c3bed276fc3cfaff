"""A question that shows whether a service works, for `toolrooms doctor`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class KnownAnswer:
    question: str
    asof: str = ""
    holds: str = ""
    """A pattern that a sound answer holds, as JSON and in any case. If empty, any answer does."""


ANY_ANSWER = KnownAnswer("Python programming language")
ON_THE_WEB = KnownAnswer(ANY_ANSWER.question, holds="python")
