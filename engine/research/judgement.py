"""What the judgements share: their common fields, and making a model's words safe to pass on."""

import re
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from toolrooms.engine.failures import Trouble
from toolrooms.engine.research.citations import URL, Checked, check_line, fold, untagged
from toolrooms.engine.research.dossier import Cited, cite, total
from toolrooms.engine.research.evidence import Funnel, Source
from toolrooms.engine.research.inquiry import Inquiry
from toolrooms.engine.text import shorten

MAX_FINDINGS = 8
FINDING_CHARS = 400
COPIED_WORDS = 20


class Finding(BaseModel):
    text: str
    sources: list[int] = []


class Judgement(BaseModel):
    warnings: list[str]
    search_failed: bool
    partial: str
    sources: list[Cited]
    funnel: Funnel
    errors: list[Trouble]
    dollars: float


def account(inquiry: Inquiry, warnings: list[str], cited: set[int]) -> dict[str, Any]:
    """The fields that every `Judgement` has, filled in from an inquiry."""
    funnel, ran_out = total(inquiry.rounds), inquiry.budget.ran_out
    failed = f"{funnel.failed_searches} of {funnel.searches} searches failed."
    unread = f"{funnel.failed_reads} of the pages found could not be read."
    return {
        "warnings": [
            *([f"This is partial: {ran_out}."] if ran_out else []),
            *([failed] if funnel.failed_searches else []),
            *([unread] if funnel.failed_reads else []),
            *warnings,
        ],
        "search_failed": inquiry.search_failed,
        "partial": ran_out,
        "sources": [cite(n, s) for n, s in enumerate(inquiry.sources, 1) if n in cited],
        "funnel": funnel,
        "errors": inquiry.errors,
        "dollars": inquiry.budget.reported_dollars,
    }


def check_findings(findings: Sequence[Finding], sources: Sequence[Source]) -> list[Checked]:
    lines = (
        shorten(finding.text, FINDING_CHARS)
        + "".join(f" [{n}]" for n in finding.sources[:10] if 0 <= n < 1000)
        for finding in findings[:MAX_FINDINGS]
    )
    return [check_line(line, sources) for line in lines]


def prose(text: str, limit: int = FINDING_CHARS) -> str:
    """A model's free text, with no address or tag of its own."""
    return shorten(untagged(URL.sub("", text[: limit * 4])), limit)


def copies(text: str, sources: Sequence[Source]) -> bool:
    """Whether the text copies `COPIED_WORDS` words in a row from a source."""
    said = re.findall(r"\w+", fold(text))
    runs = [" ".join(said[i : i + COPIED_WORDS]) for i in range(len(said) - COPIED_WORDS + 1)]
    pages = (" ".join(re.findall(r"\w+", fold(source.text))) for source in sources) if runs else ()
    return any(run in page for page in pages for run in runs)
