"""A dossier is a pure function of its evidence, which is why it replays."""

from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from toolrooms.engine.failures import Trouble
from toolrooms.engine.research.citations import Checked, check_line, check_passage, untagged
from toolrooms.engine.research.evidence import Backend, Evidence, Funnel, Source, validate_evidence
from toolrooms.engine.research.quoting import choose

_UNDATED = datetime.max.replace(tzinfo=UTC)


class Passage(BaseModel):
    text: str
    url: str
    published: datetime | None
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
    return Cited(
        number=number, title=untagged(source.title), url=source.url, published=source.dated
    )


def compose(evidence: Evidence) -> Dossier:
    sources, picks = evidence.sources, choose(evidence)
    if evidence.by_date:
        picks.sort(key=lambda pick: sources[pick.source].dated or _UNDATED)
    authorities = [publisher.domain for publisher in evidence.publishers]
    checked = [check_passage(p.text, p.source + 1, sources[p.source], authorities) for p in picks]
    checked += [check_line(claim, sources, authorities) for claim in evidence.claims]
    return Dossier(
        question=evidence.question,
        before=evidence.cutoff,
        date_strict=evidence.date_strict,
        partial=evidence.partial,
        passages=[
            Passage(
                text=pick.text,
                url=sources[pick.source].url,
                published=sources[pick.source].dated,
                source=pick.source + 1,
                background=sources[pick.source].dated is None,
                score=pick.score,
            )
            for pick in picks
        ],
        checked=checked,
        sources=[cite(n, source) for n, source in enumerate(sources, 1)],
        funnel=total(evidence.rounds).model_copy(update={"passages": len(picks)}),
        rounds=evidence.rounds,
        errors=evidence.errors,
        dollars=evidence.dollars,
    )


def replay_evidence(
    evidence: Evidence | Path | str, *, question: str | None = None, cutoff: datetime | None = None
) -> Dossier:
    """The same dossier again, with no network. Raises BadEvidence as `validate_evidence` does."""
    return compose(validate_evidence(evidence, question=question, cutoff=cutoff))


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
