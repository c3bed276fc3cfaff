"""Dossiers and judgements as replies. Warnings come first."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Self

from toolrooms.engine.bounds import day_of, show
from toolrooms.engine.failures import SourceFailure
from toolrooms.engine.research.citations import Checked
from toolrooms.engine.research.deep_search import DeepSearch
from toolrooms.engine.research.dossier import Cited, Dossier
from toolrooms.engine.research.evidence import Funnel
from toolrooms.engine.research.judgement import Judgement
from toolrooms.engine.research.lanes import Audit, Grounding
from toolrooms.world.view import Card, Citing, Line, Link, Result, View


class Report(Result):
    @abstractmethod
    def nothing_answered(self) -> bool: ...

    def or_failure(self) -> Self:
        """A report that rests on no answer at all is a failure, which still carries its data."""
        if self.nothing_answered():
            data = self.model_dump(mode="json")
            causes = "; ".join(f"{e['source']}: {e['message']}" for e in data["errors"])
            raise SourceFailure(
                f"No search was answered, so the result is unknown. {causes}", data=data
            )
        return self


class _Marked(Line):
    """A line with our markers, which are the only `[N]` in it that cite a source."""

    citing: tuple[int, ...]
    after: int
    """How many characters stand before the markers."""

    @classmethod
    def of(cls, line: Line, before: str, numbers: tuple[int, ...]) -> Self:
        marked = cls(*line)
        marked.citing, marked.after = numbers, len(before)
        return marked


def _cited(lines: Sequence[Line], sources: Iterable[Cited], bound: datetime | None) -> list[View]:
    links = {source.number: Link(source.url, bound, source.number) for source in sources}

    def view(line: Line) -> View:
        if not isinstance(line, _Marked):
            return line
        cited = [links[n] for n in line.citing if n in links]
        return Citing(Line(line.text[line.after :], line.tone), cited, line.text[: line.after])

    return [Card([view(line) for line in lines])]


def _checked(line: Checked, note: str = "") -> Line:
    shown = Line(f"{line}{note}", "plain" if line.tag == "verified" else "warn")
    return _Marked.of(shown, str(line).removesuffix(line.markers()), line.sources)


def _sources(sources: Iterable[Cited]) -> list[Line]:
    return [
        _Marked.of(
            Line(f"[{s.number}] {s.title or 'Untitled'} ({day_of(s.published)}) {s.url}", "dim"),
            "",
            (s.number,),
        )
        for s in sources
    ]


def _cost(dollars: float) -> list[Line]:
    return [Line(f"Cost: ${dollars:.4f}", "dim")] if dollars else []


def _funnel(label: str, funnel: Funnel, quoted: bool = False) -> Line:
    counts = (
        f"{funnel.hits} hits, {funnel.pages_read} pages read, {funnel.failed_reads} failed reads"
    )
    if quoted:
        counts += f", {funnel.passages} passages"
    backends = sorted(funnel.backends.items())
    calls = [f"{name} {one.calls} asked, {one.failures} failed" for name, one in backends]
    return Line("; ".join([f"{label}: {counts}", *calls]), "dim")


class _JudgementReport(Judgement, Report):
    def nothing_answered(self) -> bool:
        return self.search_failed

    @abstractmethod
    def body(self) -> list[Line]: ...

    def lines(self) -> Sequence[Line]:
        warnings = [Line(f"Warning: {text}", "warn") for text in self.warnings]
        closing = [_funnel("Search", self.funnel), *_cost(self.dollars)]
        return [*warnings, *self.body(), *_sources(self.sources), *closing]

    def as_views(self) -> Sequence[View]:
        return _cited(self.lines(), self.sources, None)


class DossierReport(Dossier, Report):
    def nothing_answered(self) -> bool:
        return 0 < self.funnel.searches == self.funnel.failed_searches and not self.sources

    def lines(self) -> Sequence[Line]:
        lines = [Line(f"Warning: this is partial: {self.partial}.", "warn")] if self.partial else []
        if self.before and not self.date_strict:
            warning = (
                "Warning: today's engines chose these pages; only their text is as of the cutoff."
            )
            lines.append(Line(warning, "warn"))
        as_of = f" (as of {show(self.before)})" if self.before else ""
        lines.append(Line(f"{self.question}{as_of}", "title"))
        for line, passage in zip(self.checked, self.passages, strict=False):
            day = "undated: background" if passage.background else day_of(passage.published)
            if passage.first_published:
                day += f"; first published {day_of(passage.first_published)}"
            lines.append(_checked(line, f" ({day})"))
        lines += map(_checked, self.checked[len(self.passages) :])
        if not self.checked:
            lines.append(
                Line("No passage bears on the question." if self.sources else "No page was read.")
            )
        cited = {n for line in self.checked for n in line.sources}
        lines += _sources(source for source in self.sources if source.number in cited)
        lines += [_funnel(f"Round {n}", funnel, True) for n, funnel in enumerate(self.rounds, 1)]
        return lines + _cost(self.dollars)

    def as_views(self) -> Sequence[View]:
        return _cited(self.lines(), self.sources, self.before)


class DeepSearchReport(DeepSearch, _JudgementReport):
    def body(self) -> list[Line]:
        agreement = {True: "; they agree", False: "; they disagree", None: ""}[self.agree]
        counts = (
            f"Sources: {self.sources_found} found, {self.sources_readable} readable, "
            f"{self.sources_on_target} on target{agreement}."
        )
        body = [
            Line(f"Outcome: {self.outcome}", "title"),
            *map(_checked, self.findings),
            Line(counts),
        ]
        return body + [Line(f"Not found: {item}") for item in self.not_found]


class GroundingReport(Grounding, _JudgementReport):
    def body(self) -> list[Line]:
        summary = [Line(self.summary)] if self.summary else []
        return [Line(self.query, "title"), *summary, *map(_checked, self.findings)]


class AuditReport(Audit, _JudgementReport):
    def body(self) -> list[Line]:
        body = [Line(f"Verdict: {self.verdict}", "title")]
        for paper in self.related_papers:
            related = Line(f"Related [{paper.number}]: {paper.overlap or paper.title}")
            body.append(_Marked.of(related, "Related ", (paper.number,)))
        return body + [Line(f"Risk: {risk}") for risk in self.overlap_risks]
