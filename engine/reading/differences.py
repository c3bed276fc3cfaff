"""What was removed from a text and added to it, by sentence and then by word."""

from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from pydantic import BaseModel, Field

from toolrooms.engine.sentences import sentences

LONGEST_SENTENCE = 1000
_SENTENCES_AT_ONCE = 4
_MOST_PAIRS = 10**9  # The most pairs that the better alignment may compare. Each takes one bit.
_ALIKE = 0.5  # Two passages with fewer words in common are shown whole, one after the other.

Mark = Literal["same", "removed", "added"]


class Difference(BaseModel, frozen=True, defer_build=True):
    removed: str
    added: str
    """Whole sentences or rows. One of the two may be empty."""
    marked: list[tuple[Mark, str]] = Field(exclude=True)
    """The two merged into one text, with each stretch marked."""


def differences(old: str, new: str) -> list[Difference]:
    """The changes from `old` to `new`, in order. Changes of whitespace alone are ignored."""
    return [
        _compared(removed, added)
        for same, before, after in _aligned(_sentences(old), _sentences(new))
        if not same
        for removed, added in _paired(before, after)
        if removed != added
    ]


def _aligned(old: list[str], new: list[str]) -> Iterator[tuple[bool, list[str], list[str]]]:
    """Align two lists, yielding (same, old items, new items) for each stretch."""
    # Not difflib, which takes a minute over a long table whose rows repeat.
    from rapidfuzz.distance import Indel, Levenshtein

    # Indel finds the most in common, but needs memory for each pair. Levenshtein does not.
    align = Indel.opcodes if len(old) * len(new) <= _MOST_PAIRS else Levenshtein.opcodes
    for same, run in groupby(align(old, new), key=lambda step: step.tag == "equal"):
        steps = list(run)
        first, last = steps[0], steps[-1]
        yield same, old[first.src_start : last.src_end], new[first.dest_start : last.dest_end]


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
    """Compare two passages word by word, so that a changed figure is shown whole."""
    before, after = removed.split(), added.split()
    stretches = list(_aligned(before, after))
    shared = sum(len(words) for same, words, _ in stretches if same)
    if shared < _ALIKE * min(len(before), len(after)):
        stretches = [(False, before, after)]
    marked: list[tuple[Mark, list[str]]] = []
    for same, old, new in stretches:
        marked += [("same", old)] if same else [("removed", old), ("added", new)]
    parts = [(mark, " ".join(words)) for mark, words in marked if words]
    return Difference(removed=removed, added=added, marked=parts)
