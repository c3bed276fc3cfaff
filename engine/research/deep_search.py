"""Deep search: up to three waves of the pipeline, then a verdict on what they turned up."""

import re
from typing import Literal

from pydantic import BaseModel

from toolrooms.engine.research.brief import Brief
from toolrooms.engine.research.citations import Checked
from toolrooms.engine.research.inquiry import Inquiry, ReadLimits, described
from toolrooms.engine.research.judgement import Finding, Judgement, account, check_findings, prose
from toolrooms.engine.research.planning import key_terms, plan
from toolrooms.engine.research.publishers import site
from toolrooms.engine.scope import within
from toolrooms.engine.tools import Tools
from toolrooms.engine.words import coverage, words

WAVES = 3
ENOUGH_SITES = 2
NEAR_CHARS = 400
READING = ReadLimits(pages=6, per_site=2, page_chars=100_000)
_PLAN = (
    "Write web searches that would answer the question. If `tried` is not empty, those searches "
    "did not find enough: take other angles, spellings and likely publishers."
)
_JUDGE = (
    "Answer from the sources alone, as findings that each cite source numbers and keep figures "
    "exact. Say whether the sources agree. List each distinct subject that the question's name "
    "refers to in them, and list what the question asks that they do not say."
)

Outcome = Literal["found", "ambiguous", "off_target", "not_found", "unknown"]


class Verdict(BaseModel):
    findings: list[Finding] = []
    agree: bool | None = None
    subjects: list[str] = []
    not_found: list[str] = []


class DeepSearch(Judgement):
    question: str
    outcome: Outcome
    findings: list[Checked]
    sources_found: int
    sources_readable: int
    sources_on_target: int
    agree: bool | None
    """None with fewer than two sources on target."""
    subjects: list[str]
    not_found: list[str]
    waves: int


def on_target(question: str, text: str) -> list[str]:
    """The stretches of a text in which the question's names and numbers are close together."""
    keys = key_terms(question)
    numbers = {key.replace(",", "") for key in keys if key[0].isdigit() and key[-1].isdigit()}
    wanted = [k for k in keys or words(question) if k.replace(",", "") not in numbers]
    needed = 1 if keys else max(1, round(len(wanted) * 0.7)) / max(len(wanted), 1)
    stretches, covered = [], 0
    for start in range(0, len(text), NEAR_CHARS // 4):
        near = text[start : start + NEAR_CHARS]
        if start >= covered and (not wanted or coverage(" ".join(wanted), near) >= needed):
            # Whole numbers only: the window's edge must not turn 2019 into 19.
            around = text[max(0, start - 20) : start + NEAR_CHARS + 20]
            if numbers <= set(re.findall(r"\d+(?:\.\d+)*", re.sub(r"(?<=\d),(?=\d)", "", around))):
                covered = start + 2 * NEAR_CHARS
                stretches.append(text[max(0, start - NEAR_CHARS) : covered])
    return stretches[:3]


async def deep_search(tools: Tools, question: str) -> DeepSearch:
    await tools.chat.prepare()
    with within(), tools.telemetry.span("research deep search"):
        inquiry = Inquiry(tools, Brief(question=question), READING)
        targets = await _waves(inquiry)
        verdict = None
        if targets:
            shown = [
                {"number": n, **described(inquiry.sources[n - 1]), "text": " … ".join(stretches)}
                for n, stretches in targets.items()
            ]
            verdict = await inquiry.ask(
                "judge", _JUDGE, {"question": question, "sources": shown}, Verdict
            )
        return _report(inquiry, set(targets), verdict)


async def _waves(inquiry: Inquiry) -> dict[int, list[str]]:
    """Search in waves, and return the relevant passages by their source's number."""
    targets: dict[int, list[str]] = {}
    tried: list[str] = []
    for _ in range(WAVES):
        seen = [described(source) for source in inquiry.sources]
        planned = await plan(inquiry, _PLAN, 3, tried=tried, sources=seen)
        if not (queries := [query for query in planned.queries if query not in tried]):
            break
        tried += queries
        for source in await inquiry.round(queries, planned.resolution_urls):
            found = await inquiry.tools.workers.run(on_target, inquiry.brief.question, source.text)
            if found:
                targets[inquiry.sources.index(source) + 1] = found
        sites = {site(inquiry.sources[n - 1].url) for n in targets}
        if len(sites) >= ENOUGH_SITES or inquiry.budget.ran_out or inquiry.search_failed:
            break
    return targets


def _report(inquiry: Inquiry, targets: set[int], verdict: Verdict | None) -> DeepSearch:
    said = verdict or Verdict()
    findings = check_findings(said.findings, inquiry.sources)
    subjects = list(dict.fromkeys(prose(subject, 120) for subject in said.subjects[:6]))
    agree = said.agree if len(targets) > 1 else None
    backed = [f for f in findings if f.tag == "verified" and targets & set(f.sources)]
    incomplete = inquiry.budget.ran_out or any(funnel.failed_searches for funnel in inquiry.rounds)
    outcome: Outcome
    if not targets and (incomplete or (inquiry.found and not inquiry.sources)):
        outcome = "unknown"
    elif not targets:
        outcome = "off_target" if inquiry.found else "not_found"
    elif len(subjects) > 1:
        outcome = "ambiguous"
    elif backed:
        outcome = "found"
    else:
        outcome = "not_found" if verdict and not (findings or incomplete) else "unknown"
    warnings = {
        f"The name covers several subjects: {'; '.join(subjects)}.": len(subjects) > 1,
        "The sources disagree.": agree is False,
        "Only one source is on target.": len(targets) == 1,
        "No page has the question's names and numbers close together.": outcome == "off_target",
        "Some findings are not borne out by their sources.": len(backed) < len(findings),
        "The model gave no verdict.": bool(targets) and verdict is None,
    }
    missing = [prose(item) for item in said.not_found[:6]]
    cited = targets | {n for finding in findings for n in finding.sources}
    return DeepSearch(
        **account(inquiry, [text for text, holds in warnings.items() if holds], cited),
        question=inquiry.brief.question,
        outcome=outcome,
        findings=findings,
        sources_found=max(inquiry.found, len(inquiry.sources)),
        sources_readable=len(inquiry.sources),
        sources_on_target=len(targets),
        agree=agree,
        subjects=subjects,
        not_found=missing or ([] if backed else [inquiry.brief.question]),
        waves=len(inquiry.rounds),
    )
