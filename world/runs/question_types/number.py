"""A question whose answer is a number, forecast with quantiles."""

import re
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

from toolrooms.world.runs.question_types import figures
from toolrooms.world.runs.question_types.question_type import QuestionType

LEVELS = ("0.1", "0.5", "0.9")
_MULTIPLE = re.compile(r"(?:thousand|[mb]illion|trillion|[kmb]n?)\b", re.IGNORECASE)


class NumberType(QuestionType):
    name, argument, syntax = "number", "quantiles", "0.1=<low> 0.5=<median> 0.9=<high>"
    wanted = "the 0.1, 0.5 and 0.9 quantiles of the number that is asked for"
    measures = ("pinball", "coverage")
    schema = {  # noqa: RUF012
        "description": 'For each chance, the value not exceeded: {"0.1": 4, "0.5": 6, "0.9": 9}.',
        "type": "object",
        "additionalProperties": {"type": "number"},
    }

    def example(self, options: Sequence[str]) -> dict[str, float]:
        return dict(zip(LEVELS, (4, 6, 9), strict=True))

    def split(self, line: str) -> tuple[object, str]:
        given, reason = figures.split_pairs(line)
        if _MULTIPLE.match(reason):
            raise ValueError("write the number in full, as in 6000000")
        return given, reason

    def check(self, given: object, options: Sequence[str]) -> dict[str, float]:
        values: dict[float, float] = {}
        for name, value in figures.pairs(given, self.argument):
            if not (level := figures.fraction(name)) or level == 1:
                raise ValueError(f"the quantile {figures.quoted(name)} is not between 0 and 1")
            if level in values:
                raise ValueError(f"the quantile {level} is given twice")
            values[level] = _number(value)
        for (low, less), (high, more) in pairwise(rising := sorted(values.items())):
            if less > more:
                raise ValueError(f"the {low} quantile is over the {high} quantile")
        return {str(level): value for level, value in rising}

    def certain(self, answer: str, options: Sequence[str]) -> dict[str, float]:
        return dict.fromkeys(LEVELS, _number(answer))

    def outcome(self, answers: Sequence[str], options: Sequence[str]) -> float:
        if len(values := set(map(_number, answers))) > 1:
            raise ValueError("a number question has one answer")
        return values.pop()

    def scores(self, belief: dict[str, float], outcome: float) -> dict[str, float]:
        covered = min(belief.values()) <= outcome <= max(belief.values())
        return {"pinball": _pinball(belief, outcome), "coverage": float(covered)}

    def reward(self, belief: dict[str, float], outcome: float) -> float:
        """From 0 to 1, whatever the unit.

        The loss is taken at the usual levels, since an agent could shrink it by naming only
        extreme ones.
        """
        usual = {level: quantile(belief, float(level)) for level in LEVELS}
        scale = abs(outcome) or 1
        return scale / (scale + _pinball(usual, outcome))


def quantile(belief: dict[str, float], level: float) -> float:
    """Interpolated between the levels that the forecast names."""
    import numpy as np

    return float(np.interp(level, list(map(float, belief)), list(belief.values())))


def _pinball(belief: dict[str, float], outcome: float) -> float:
    return fmean(
        (outcome - value) * (float(level) - (outcome < value)) for level, value in belief.items()
    )


def _number(given: object) -> float:
    if (value := figures.number(given)) is None:
        raise ValueError(f"{figures.quoted(given)} is not a number, such as 1250.5")
    return value
