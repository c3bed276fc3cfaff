"""A yes-or-no question, forecast with one probability."""

from collections.abc import Sequence
from math import log

from toolrooms.world.runs.question_types import figures
from toolrooms.world.runs.question_types.question_type import QuestionType

LEAST_PROBABILITY = 1e-4
"""For the log score, which one certain and wrong forecast would make infinite."""
_WORDS = {"yes": 1, "y": 1, "true": 1, "no": 0, "n": 0, "false": 0}


def yes_or_no(answer: str) -> int | None:
    return _WORDS.get(answer.lower().rstrip(".!"))


class BinaryType(QuestionType):
    name, argument, syntax = "binary", "probability", "<probability>"
    wanted = "your probability that the question resolves yes"
    measures = ("brier", "log_score")
    schema = {  # noqa: RUF012
        "description": "That the answer is yes, from 0 to 1.",
        "maximum": 1,
        "minimum": 0,
        "type": "number",
    }

    def example(self, options: Sequence[str]) -> float:
        return 0.35

    def split(self, line: str) -> tuple[str, str]:
        word, reason, *_ = *line.split(maxsplit=1), "", ""
        figures.refuse_parted_percentage(reason)
        return word, reason

    def check(self, given: object, options: Sequence[str]) -> float:
        return figures.probability(given)

    def certain(self, answer: str, options: Sequence[str]) -> float:
        return float(self.outcome([answer], options))

    def outcome(self, answers: Sequence[str], options: Sequence[str]) -> int:
        found = {
            figures.fraction(one) if yes_or_no(one) is None else yes_or_no(one) for one in answers
        }
        if found not in ({0}, {1}):
            shown = figures.quoted(", ".join(answers))
            raise ValueError(f"{shown} is not 1, 0, yes, no, true or false")
        return int(found == {1})

    def scores(self, belief: float, outcome: int) -> dict[str, float]:
        given_to_it = belief if outcome else 1 - belief
        return {
            "brier": (belief - outcome) ** 2,
            "log_score": log(max(given_to_it, LEAST_PROBABILITY)),
        }

    def reward(self, belief: float, outcome: int) -> float:
        return 1 - (belief - outcome) ** 2
