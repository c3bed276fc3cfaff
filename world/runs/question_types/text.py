"""A question with a short answer in words. The agent names answers, each with a probability."""

import re
import unicodedata
from collections.abc import Sequence
from math import fsum, isclose

from toolrooms.world.runs.question_types import figures
from toolrooms.world.runs.question_types.question_type import QuestionType

_ROUNDING = 1e-6
_LATIN_ACCENT = re.compile(r"(?<=[a-z])[\u0300-\u036f]+")
_IGNORED = re.compile(r"['’]|(?<=\b[^\W\d])\.(?=[^\W\d]\b)|(?<=\d),(?=\d{3}\b)")
_SIGN_OR_POINT = re.compile(r"((?<!\w)[-.](?=\d)|(?<=\d)[.,:/](?=\d)|[#%])")


def normalised(answer: str) -> str:
    """Without case, Latin accents, punctuation or a leading article. A figure keeps its marks."""
    text = unicodedata.normalize("NFKD", answer).casefold().replace("−", "-")
    parts = _SIGN_OR_POINT.split(_IGNORED.sub("", _LATIN_ACCENT.sub("", text)))
    parts[::2] = map(_without_punctuation, parts[::2])
    words = "".join(parts).split()
    if len(words) > 1 and words[0] in ("a", "an", "the"):
        del words[0]
    return " ".join(words) or text.strip()


def _without_punctuation(text: str) -> str:
    return "".join(" " if unicodedata.category(char)[0] == "P" else char for char in text)


class TextType(QuestionType):
    name, argument, syntax = "text", "probabilities", "<answer>=<probability> ..."
    wanted = "a probability for each answer that you think likely"
    measures = ("brier_skill", "accuracy")
    schema = {  # noqa: RUF012
        "description": "Each answer with its probability. They add up to at most 1.",
        "type": "object",
        "additionalProperties": {"type": "number"},
    }

    def example(self, options: Sequence[str]) -> dict[str, float]:
        return dict(zip(options or ("Ada", "Bob"), (0.6, 0.3), strict=False))

    def split(self, line: str) -> tuple[object, str]:
        return figures.split_pairs(line)

    def check(self, given: object, options: Sequence[str]) -> dict[str, float]:
        belief: dict[str, float] = {}
        for name, share in figures.pairs(given, self.argument):
            if (answer := self.meant(name, options)) in belief:
                raise ValueError(f"{figures.quoted(answer)} is given twice")
            belief[answer] = figures.probability(share)
        if (total := fsum(belief.values())) > 1 + _ROUNDING:
            raise ValueError(f"the probabilities add up to {total:.7g}, which is over 1")
        return belief

    def certain(self, answer: str, options: Sequence[str]) -> dict[str, float]:
        return {self.meant(figures.name_of(answer), options): 1.0}

    def outcome(self, answers: Sequence[str], options: Sequence[str]) -> list[str]:
        return [self.meant(answer, options) for answer in answers]

    def meant(self, answer: str, options: Sequence[str]) -> str:
        """The answer as it is kept."""
        return answer

    def key(self, answer: str) -> str:
        """Two answers with one key are the same answer."""
        return normalised(answer)

    def unmatched(self, belief: dict[str, float], outcome: list[str]) -> list[str]:
        """The answers that only a judge could find right."""
        accepted = set(map(self.key, outcome))
        return [name for name, share in belief.items() if share and self.key(name) not in accepted]

    def scores(self, belief: dict[str, float], outcome: list[str]) -> dict[str, float]:
        """All the accepted answers count as one. A tie for first place shares its accuracy."""
        accepted = set(map(self.key, outcome))
        right, wrong = 0.0, dict[str, float]()
        for name, share in belief.items():
            if (key := self.key(name)) in accepted:
                right += share
            else:
                wrong[key] = wrong.get(key, 0) + share
        top = max([right, *wrong.values()])
        tied = sum(isclose(share, top) for share in wrong.values())
        return {
            "brier_skill": 1 - (right - 1) ** 2 - fsum(share**2 for share in wrong.values()),
            "accuracy": 1 / (1 + tied) if right and isclose(right, top) else 0.0,
        }

    def reward(self, belief: dict[str, float], outcome: list[str]) -> float:
        return self.scores(belief, outcome)["brier_skill"]
