"""A question whose answer is one of its options. It is scored as a text question is."""

from collections.abc import Callable, Sequence

from toolrooms.engine.text import shorten
from toolrooms.world.runs.question_types.figures import quoted
from toolrooms.world.runs.question_types.text import TextType, normalised

_EVER_LOOSER: tuple[Callable[[str], str], ...] = (str, str.casefold, normalised)


class ChoiceType(TextType):
    name, syntax = "choice", "<option>=<probability> ..."
    wanted = "a probability for each of the question's options"

    def meant(self, answer: str, options: Sequence[str]) -> str:
        for form in _EVER_LOOSER:
            wanted = form(answer)
            if len(found := [option for option in options if form(option) == wanted]) == 1:
                return found[0]
        listed = shorten(" | ".join(options), 500)
        raise ValueError(f"{quoted(answer)} is not one of the options ({listed})")

    def key(self, answer: str) -> str:
        return answer

    def unmatched(self, belief: dict[str, float], outcome: list[str]) -> list[str]:
        return []
