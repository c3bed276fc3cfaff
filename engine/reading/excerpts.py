"""The part of a page's text that was asked for: a section, or the passages that match words."""

import re
from itertools import pairwise
from typing import NamedTuple

from pydantic import BaseModel

from toolrooms.engine.reading.markdown import Section, sections
from toolrooms.engine.reading.passages import rarities, spans, worth
from toolrooms.engine.text import shorten
from toolrooms.engine.words import normalise, query_terms, terms

MAX_PASSAGES = 40
PASSAGE_CHARS = 600
_NAMED_SECTIONS = 60
# The rows of a table's header, then the rest of it, which in a PDF may go on over pages.
_TABLE = re.compile(r"^((?:\| .*\n){1,4})\|---.*((?:\n+(?!(?:\| .*\n){1,4}\|---)\| .*)*)", re.M)


class Excerpted(BaseModel, frozen=True, defer_build=True):
    offset: int
    text: str
    section: str
    columns: str
    """The header of the table that it is in."""


class Excerpt(NamedTuple):
    start: int
    end: int
    section: str = ""
    passages: tuple[Excerpted, ...] = ()
    """The best first."""


class Missing(NamedTuple):
    reason: str
    note: str


def excerpt(text: str, section: str, match: str, offset: int, max_chars: int) -> Excerpt | Missing:
    """With both a section and words to match, the passages are that section's."""
    outline = sections(text)
    part = _named(outline, section) if section else Section("", 0, len(text))
    if part is None:
        names = [shorten(each.name, 60) for each in outline[:_NAMED_SECTIONS]]
        rest = f", and {len(outline) - len(names)} more" if len(outline) > len(names) else ""
        known = f"it has: {'; '.join(names)}{rest}" if names else "it has no headings; try match:"
        return Missing("no_section", f'the page has no section "{section}"; {known}')
    found = Excerpt(max(part.start, offset), part.end, part.name)
    if not match or found.start >= found.end:
        return found
    if passages := _best(text, found, outline, match, min(PASSAGE_CHARS, max_chars)):
        return found._replace(passages=passages)
    place = f'the section "{part.name}"' if section else "the page"
    after = f" from character {offset} on" if offset > part.start else ""
    return Missing("no_match", f'{place} has none of the words "{match}"{after}')


def _named(outline: list[Section], name: str) -> Section | None:
    """The section with this exact heading, or else the shortest heading with all its words."""
    spelt, wanted = normalise(name.replace("_", " ")), terms(name.replace("_", " "))
    exact = (each for each in outline if normalise(each.name) == spelt)
    near = (each for each in outline if wanted and wanted <= terms(each.name))
    return next(exact, None) or min(near, key=lambda each: len(each.name), default=None)


def _best(
    text: str, within: Excerpt, outline: list[Section], match: str, size: int
) -> tuple[Excerpted, ...]:
    passages = _passages(text, within, outline, size)
    wanted, phrase = query_terms(match), normalise(match)
    held = [terms(passage.text) & wanted for passage in passages]
    rarity = rarities(wanted, held)
    scored = []
    for passage, own in zip(passages, held, strict=True):
        if own:
            around = terms(f"{passage.section} {passage.columns}") - own
            score = worth(own, rarity) + 0.75 * worth(around, rarity)
            scored.append((score * 1.5 if phrase in normalise(passage.text) else score, passage))
    scored.sort(key=lambda pair: -pair[0])
    return tuple(passage for score, passage in scored[:MAX_PASSAGES] if 3 * score >= scored[0][0])


def _passages(text: str, within: Excerpt, outline: list[Section], size: int) -> list[Excerpted]:
    """Split into passages that cross no heading or table edge. Each table row is one."""
    headings = {each.start: each.name for each in outline}
    tables = list(_TABLE.finditer(text))
    rows = {
        table.start(2) + row.start(): table[1].strip()
        for table in tables
        for row in re.finditer(r"(?m)^\|", table[2])
    }
    ends = (edge for table in tables for edge in (table.start(), table.end()))
    cuts = sorted({0, within.start, within.end, *headings, *rows, *ends})
    found, section = [], ""
    for start, end in pairwise(cuts):
        section = headings.get(start, section)
        if not within.start <= start < within.end:
            continue
        for first, last in spans(text[start:end], size):
            piece = text[start + first : start + last]
            offset = start + last - len(piece.lstrip())
            columns = shorten(rows.get(start, ""), PASSAGE_CHARS)
            found.append(
                Excerpted(offset=offset, text=piece.strip(), section=section, columns=columns)
            )
    return found
