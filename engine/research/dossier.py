"""A dossier is a pure function of its evidence, which is why it replays."""

import re
from datetime import UTC, datetime
from operator import not_
from pathlib import Path

from pydantic import BaseModel, Field

from toolrooms.engine.failures import Trouble
from toolrooms.engine.reading.markdown import without_inline_marks
from toolrooms.engine.research.citations import Checked, check_line, check_passage, untagged
from toolrooms.engine.research.evidence import (
    Backend,
    BadEvidence,
    Evidence,
    Funnel,
    Source,
    validate_evidence,
)
from toolrooms.engine.research.quoting import Pick, choose, rules_of

_UNDATED = datetime.max.replace(tzinfo=UTC)


class Passage(BaseModel):
    text: str
    url: str
    published: datetime | None
    """Of this text: for an archived page, the capture's time."""
    first_published: datetime | None = Field(default=None, exclude_if=not_)
    """Of the page, if that was on an earlier day."""
    source: int
    background: bool
    """True if its source has no date."""
    score: float


class Cited(BaseModel):
    """A source without its text."""

    number: int
    title: str
    url: str
    published: datetime | None


class Dossier(BaseModel):
    question: str
    before: datetime | None
    date_strict: bool
    partial: str
    """Which budget ran out, if one did."""
    passages: list[Passage]
    checked: list[Checked]
    """A line for each passage, then one for each clue from a reader model."""
    sources: list[Cited]
    funnel: Funnel
    rounds: list[Funnel]
    errors: list[Trouble]
    dollars: float


def cite(number: int, source: Source) -> Cited:
    title = untagged(source.title)
    return Cited(number=number, title=title, url=source.url, published=source.text_dated)


def _as_text(pick: Pick) -> str:
    """In quotes and without Markdown's marks. A row is followed by its table's headings."""

    def plain(text: str) -> str:
        if text.startswith("|") and text.endswith("|"):
            cells = re.split(r"(?<!\\)\|", text[1:-1])
            text = "; ".join(cell.strip().replace("\\|", "|") for cell in cells)
        return without_inline_marks(text)

    return f'"{plain(pick.text)}"' + (f" (columns: {plain(pick.columns)})" if pick.columns else "")


def _passage(pick: Pick, source: Source, dated: datetime | None) -> Passage:
    earlier = dated and source.dated and source.dated.date() < dated.date()
    return Passage(
        text=pick.text,
        url=source.url,
        published=dated,
        first_published=source.dated if earlier else None,
        source=pick.source + 1,
        background=dated is None,
        score=pick.score,
    )


def compose(evidence: Evidence) -> Dossier:
    sources, picks, rules = evidence.sources, choose(evidence), rules_of(evidence)
    dates = [rules.date_of(source) for source in sources]
    if evidence.by_date:
        picks.sort(key=lambda pick: dates[pick.source] or _UNDATED)
    authorities = [publisher.domain for publisher in evidence.publishers]
    checked = []
    for pick in picks:
        shown = _as_text(pick) if evidence.format > 1 else f'"{pick.text}"'
        source = sources[pick.source]
        checked.append(check_passage(pick.text, shown, pick.source + 1, source, authorities))
    checked += [check_line(line, sources, authorities, rules.coverage) for line in evidence.claims]
    cited = (cite(n, source) for n, source in enumerate(sources, 1))
    return Dossier(
        question=evidence.question,
        before=evidence.cutoff,
        date_strict=evidence.date_strict,
        partial=evidence.partial,
        passages=[_passage(pick, sources[pick.source], dates[pick.source]) for pick in picks],
        checked=checked,
        sources=[one.model_copy(update={"published": dates[one.number - 1]}) for one in cited],
        funnel=total(evidence.rounds).model_copy(update={"passages": len(picks)}),
        rounds=evidence.rounds,
        errors=evidence.errors,
        dollars=evidence.dollars,
    )


def replay_evidence(
    evidence: Evidence | Path | str,
    *,
    question: str | None = None,
    cutoff: datetime | None = None,
    require_date_strict: bool = False,
) -> Dossier:
    """The same dossier again, with no network. Raises BadEvidence as `validate_evidence` does."""
    dossier = compose(validate_evidence(evidence, question=question, cutoff=cutoff))
    if require_date_strict and not dossier.date_strict:
        raise BadEvidence("That evidence was not gathered by a date-strict retriever.")
    return dossier


def total(rounds: list[Funnel]) -> Funnel:
    whole = Funnel()
    for funnel in rounds:
        for name, value in funnel:
            if name != "backends":
                setattr(whole, name, getattr(whole, name) + value)
        for name, backend in funnel.backends.items():
            summed = whole.backends.setdefault(name, Backend())
            summed.calls += backend.calls
            summed.failures += backend.failures
    return whole
