"""Two ways to research an idea: a grounding digest, and an independent audit for prior art."""

from typing import Literal

from pydantic import BaseModel

from toolrooms.engine.research.brief import Brief
from toolrooms.engine.research.citations import Checked
from toolrooms.engine.research.dossier import Cited, cite
from toolrooms.engine.research.inquiry import Inquiry, ReadLimits, numbered
from toolrooms.engine.research.judgement import (
    MAX_FINDINGS,
    Finding,
    Judgement,
    account,
    check_findings,
    copies,
    prose,
)
from toolrooms.engine.research.planning import plan
from toolrooms.engine.scope import current, within
from toolrooms.engine.tools import Tools

CHARS_PER_TOKEN = 4
GROUNDING = ReadLimits(pages=5, per_site=3, page_chars=6000 * CHARS_PER_TOKEN)
AUDITING = ReadLimits(pages=8, per_site=6, page_chars=2000 * CHARS_PER_TOKEN)

Intent = Literal["related_work", "survey", "lookup", "explore"]
Novelty = Literal["novel", "partial-overlap", "prior-art-exists", "unknown"]

_AIMS: dict[Intent, str] = {
    "related_work": "the papers closest to it",
    "survey": "the main approaches in the field, and reviews of it",
    "lookup": "the one fact or definition asked for",
    "explore": "neighbouring ideas and open problems",
}
_DIGEST = (
    "Digest the sources in your own words: a summary of three sentences, and findings that each "
    "cite source numbers and keep figures exact. Do not copy from the pages."
)
_SEARCH_PRIOR_ART = "Write searches that would find earlier work on this very idea, under any name."
_AUDIT = (
    "Judge whether the hypothesis is new, from the sources alone. List the related ones by number "
    "with how each overlaps, and the risks of overlap. Use your own words."
)


class Digest(BaseModel):
    summary: str
    findings: list[Finding] = []


class Grounding(Judgement):
    query: str
    intent: Intent
    summary: str
    findings: list[Checked]


class Overlap(BaseModel):
    source: int
    overlap: str = ""


class Opinion(BaseModel):
    verdict: Novelty
    related: list[Overlap] = []
    risks: list[str] = []


class Related(Cited):
    overlap: str


class Audit(Judgement):
    hypothesis: str
    verdict: Novelty
    related_papers: list[Related]
    overlap_risks: list[str]


def _scholarly() -> str:
    if current().engines:
        return "asof" if current().bound else "search"
    return "asof:arxiv;asof" if current().bound else "search:academic;search:web"


async def ground(tools: Tools, query: str, intent: Intent = "explore") -> Grounding:
    await tools.chat.prepare()
    with within(lane="ground"), tools.telemetry.span("research ground"):
        retriever = _scholarly() if intent in ("related_work", "survey") else ""
        inquiry = Inquiry(tools, Brief(question=query, retriever=retriever), GROUNDING)
        planned = await plan(inquiry, f"Write searches that find {_AIMS[intent]}.", 3)
        sources = await inquiry.round(planned.queries, planned.resolution_urls)
        material = {"query": query, "aim": _AIMS[intent], "sources": numbered(sources)}
        digest = await inquiry.ask("writer", _DIGEST, material, Digest) if sources else None
    checked = check_findings(digest.findings, sources) if digest else []
    findings = [line for line in checked if line.sources and not copies(line.text, sources)]
    summary = prose(digest.summary, 1200) if digest else ""
    copied, dropped = copies(summary, sources), findings != checked
    warnings = {
        "No page was read, so there is no digest.": not sources,
        "The model gave no digest.": bool(sources) and digest is None,
        "Findings that copied a page or cited none that was opened were dropped.": dropped,
        "The summary copied a page, and was dropped.": copied,
    }
    opened = set(range(1, len(sources) + 1))
    return Grounding(
        **account(inquiry, [text for text, holds in warnings.items() if holds], opened),
        query=query,
        intent=intent,
        summary="" if copied else summary,
        findings=findings,
    )


async def audit(tools: Tools, hypothesis: str) -> Audit:
    await tools.chat.prepare()
    with within(lane="audit", cache=None), tools.telemetry.span("research audit"):
        inquiry = Inquiry(tools, Brief(question=hypothesis, retriever=_scholarly()), AUDITING)
        sources = await inquiry.round((await plan(inquiry, _SEARCH_PRIOR_ART, 3)).queries)
        material = {"hypothesis": hypothesis, "sources": numbered(sources)}
        opinion = await inquiry.ask("auditor", _AUDIT, material, Opinion) if sources else None

    def own_words(text: str) -> str:
        return "" if copies(prose(text), sources) else prose(text)

    related = {
        entry.source: Related(
            **dict(cite(entry.source, sources[entry.source - 1])), overlap=own_words(entry.overlap)
        )
        for entry in (opinion.related if opinion else [])
        if 1 <= entry.source <= len(sources)
    }
    risks = opinion.risks[:MAX_FINDINGS] if opinion else []
    verdict, warning = _verdict(inquiry, opinion, bool(related))
    return Audit(
        **account(inquiry, [warning] if warning else [], set(related)),
        hypothesis=hypothesis,
        verdict=verdict,
        related_papers=list(related.values()),
        overlap_risks=[risk for risk in map(own_words, risks) if risk],
    )


def _verdict(inquiry: Inquiry, opinion: Opinion | None, related: bool) -> tuple[Novelty, str]:
    """Prior art needs a source that was opened; novelty needs a search that worked."""
    (funnel,) = inquiry.rounds
    if opinion and opinion.verdict in ("partial-overlap", "prior-art-exists"):
        if related:
            return opinion.verdict, ""
        return "unknown", "The model saw overlap, but named no source that was opened."
    if funnel.failed_searches or inquiry.budget.ran_out or funnel.failed_reads > funnel.pages_read:
        return "unknown", "The search was incomplete, so novelty cannot be judged."
    if not funnel.searches or (funnel.hits and opinion is None):
        return "unknown", "The model gave no verdict."
    if opinion is None:
        return "novel", "The searches worked but found nothing at all; try other words too."
    down = ", ".join(sorted(name for name, one in funnel.backends.items() if one.failures))
    return opinion.verdict, f"This is without {down}." if down else ""
