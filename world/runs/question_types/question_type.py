"""The interface of a question type: parsing, checking and scoring a forecast."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

Belief = float | dict[str, float]
"""What is forecast: a probability, a probability for each answer, or a value for each quantile."""
Outcome = int | float | list[str]
"""What happened: 1 or 0, a number, or the answers that are accepted."""
NO_FORECAST_REWARD = 0.0


class QuestionType(ABC):
    """The methods that read an agent's or a file's text raise ValueError, with the cause.

    A `belief` is what the same type's `check` returned, and an `outcome` what its `outcome` did.
    """

    name: str
    argument: str
    """The argument of `forecast` that it takes."""
    schema: dict[str, Any]
    """The JSON Schema of that argument."""
    syntax: str
    """How that argument is typed, for the usage line."""
    wanted: str
    """What an agent is asked for, to follow "Give"."""
    measures: tuple[str, ...]
    """The names of its `scores`."""

    @abstractmethod
    def example(self, options: Sequence[str]) -> Belief: ...

    @abstractmethod
    def split(self, line: str) -> tuple[object, str]:
        """The argument with which a typed line begins, and the reason that follows it."""

    @abstractmethod
    def check(self, given: object, options: Sequence[str]) -> Belief: ...

    @abstractmethod
    def certain(self, answer: str, options: Sequence[str]) -> Belief:
        """The forecast that `answer TEXT` stands for."""

    @abstractmethod
    def outcome(self, answers: Sequence[str], options: Sequence[str]) -> Outcome:
        """The outcome, from a question file's accepted answers. There is at least one."""

    @abstractmethod
    def scores(self, belief: Any, outcome: Any) -> dict[str, float]: ...

    @abstractmethod
    def reward(self, belief: Any, outcome: Any) -> float:
        """Higher is better, and 1 is perfect."""
