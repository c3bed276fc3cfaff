"""What was removed from a text and added to it, by sentence and then by word."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Literal

from pydantic import BaseModel, Field

from toolrooms.engine.sentences import sentences

LONGEST_SENTENCE = 1000
_SENTENCES_AT_ONCE = 4
_ALIKE = 0.5  # Two passages with fewer words in common are shown whole, one after the other.

Mark = Literal["same", "removed", "added"]


class Difference(BaseModel, frozen=True, defer_build=True):
    removed: str
    added: str
    """Whole sentences or rows. One of the two may be empty."""
    marked: list[tuple[Mark, str]] = Field(exclude=True)
    """The two as one text."""


def differences(old: str, new: str) -> list[Difference]:
    """In the order of the text. A change of blanks or line breaks alone is none."""
    before, after = _sentences(old), _sentences(new)
    return [
        _compared(removed, added)
        for kind, i, j, m, n in SequenceMatcher(None, before, after).get_opcodes()
        if kind != "equal"
        for removed, added in _paired(before[i:j], after[m:n])
        if removed != added
    ]


def _sentences(text: str) -> list[str]:
    found = (text[start:end].split() for start, end in sentences(text, LONGEST_SENTENCE))
    return [" ".join(words) for words in found if words]


def _paired(removed: list[str], added: list[str]) -> Iterator[tuple[str, str]]:
    if " ".join(removed) == " ".join(added):
        return
    step = 1 if len(removed) == len(added) else _SENTENCES_AT_ONCE
    for at in range(0, max(len(removed), len(added)), step):
        yield " ".join(removed[at : at + step]), " ".join(added[at : at + step])


def _compared(removed: str, added: str) -> Difference:
    """Words are marked whole, so that a figure is never shown as its changed digits alone."""
    before, after = removed.split(), added.split()
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    whole = [("replace", 0, len(before), 0, len(after))]
    marked: list[tuple[Mark, list[str]]] = []
    for kind, i, j, m, n in matcher.get_opcodes() if matcher.ratio() >= _ALIKE else whole:
        if kind == "equal":
            marked.append(("same", before[i:j]))
        else:
            marked += [("removed", before[i:j]), ("added", after[m:n])]
    parts = [(mark, " ".join(words)) for mark, words in marked if words]
    return Difference(removed=removed, added=added, marked=parts)
