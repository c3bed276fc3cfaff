"""Dossiers and judgements as replies. Warnings come first."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TypeVar

from engine.bounds import show
from engine.failures import SourceFailure
from engine.research.citations import Checked
from engine.research.deep_search import DeepSearch
from engine.research.dossier import Cited, Dossier
from engine.research.evidence import Funnel
from engine.research.judgement import Judgement
from engine.research.lanes import Audit, Grounding
from world.view import Card, Citing, Line, Link, Result, View

R = TypeVar("R", bound="Report")


class Report(Result):
    def nothing_answered(self) -> bool:
        return isinstance(self, Judgement) and self.search_failed

    def or_failure(self: R) -> R:
        """A report that rests on no answer at all is a failure, which still carries its data."""
        if self.nothing_answered():
            data = self.model_dump(mode="json")
            causes = "; ".join(f"{e['source']}: {e['message']}" for e in data["errors"])
            raise SourceFailure(
                f"No search was answered, so the result is unknown. {causes}", data=data
            )
        return self


def _cited(lines: Sequence[Line], sources: Iterable[Cited], bound: datetime | None) -> list[View]:
    links = [Link(source.url, bound, source.number) for source in sources]
    return [
        Card(
            [
                Citing(one, [link for link in links if f"[{link.number}]" in one.text])
                for one in lines
            ]
        )
    ]


def _checked(line: Checked, note: str = "") -> Line:
    return Line(f"{line}{note}", "plain" if line.tag == "verified" else "warn")


def _sources(sources: Iterable[Cited]) -> list[Line]:
    return [
        Line(f"[{s.number}] {s.title or 'Untitled'} ({_day(s)}) {s.url}", "dim") for s in sources
    ]


def _day(source: Cited) -> str:
    return source.published.date().isoformat() if source.published else "undated"


def _funnel(label: str, funnel: Funnel, quoted: bool = False) -> Line:
    counts = (
        f"{funnel.hits} hits, {funnel.pages_read} pages read, {funnel.failed_reads} failed reads"
    )
    if quoted:
        counts += f", {funnel.passages} passages"
    calls = [f"{name} {b.calls} asked, {b.failures} failed" for name, b in funnel.backends.items()]
    return Line("; ".join([f"{label}: {counts}", *calls]), "dim")


def _framed(report: Judgement, body: list[Line]) -> list[Line]:
    warnings = [Line(f"Warning: {text}", "warn") for text in report.warnings]
    closing = [_funnel("Search", report.funnel), Line(f"Cost: ${report.dollars:.4f}", "dim")]
    return [*warnings, *body, *_sources(report.sources), *closing]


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
        for n, line in enumerate(self.checked):
            day = _day(self.sources[line.sources[0] - 1]) if n < len(self.passages) else ""
            lines.append(
                _checked(line, day and f" ({day.replace('undated', 'undated: background')})")
            )
        if not self.checked:
            lines.append(
                Line("No passage bears on the question." if self.sources else "No page was read.")
            )
        cited = {n for line in self.checked for n in line.sources}
        lines += _sources(source for source in self.sources if source.number in cited)
        lines += [_funnel(f"Round {n}", funnel, True) for n, funnel in enumerate(self.rounds, 1)]
        return [*lines, Line(f"Cost: ${self.dollars:.4f}", "dim")] if self.dollars else lines

    def as_views(self) -> Sequence[View]:
        return _cited(self.lines(), self.sources, self.before)


class DeepSearchReport(DeepSearch, Report):
    def lines(self) -> Sequence[Line]:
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
        return _framed(self, body + [Line(f"Not found: {item}") for item in self.not_found])

    def as_views(self) -> Sequence[View]:
        return _cited(self.lines(), self.sources, None)


class GroundingReport(Grounding, Report):
    def lines(self) -> Sequence[Line]:
        summary = [Line(self.summary)] if self.summary else []
        return _framed(self, [Line(self.query, "title"), *summary, *map(_checked, self.findings)])

    def as_views(self) -> Sequence[View]:
        return _cited(self.lines(), self.sources, None)


class AuditReport(Audit, Report):
    def lines(self) -> Sequence[Line]:
        body = [Line(f"Verdict: {self.verdict}", "title")]
        body += [Line(f"Related [{p.number}]: {p.overlap or p.title}") for p in self.related_papers]
        return _framed(self, body + [Line(f"Risk: {risk}") for risk in self.overlap_risks])

    def as_views(self) -> Sequence[View]:
        return _cited(self.lines(), self.sources, None)
