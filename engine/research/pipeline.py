"""A dossier: plan, search, read, quote and verify, with follow-up rounds if asked for."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from toolrooms.engine.failures import Unconfigured
from toolrooms.engine.research.brief import MAX_QUESTION_CHARS, Brief
from toolrooms.engine.research.citations import URL
from toolrooms.engine.research.dossier import Dossier, compose
from toolrooms.engine.research.evidence import (
    FORMAT,
    Evidence,
    Quoting,
    Source,
    check_writable,
    save_evidence,
)
from toolrooms.engine.research.inquiry import Inquiry, described
from toolrooms.engine.research.planning import own_queries, plan
from toolrooms.engine.research.publishers import Publisher, load_suffixes
from toolrooms.engine.scope import within
from toolrooms.engine.text import shorten
from toolrooms.engine.tools import Tools

MAX_GAPS = 3
MAX_PUBLISHERS = 2
MAX_CLUES = 3
_REVIEW = (
    f"Name up to {MAX_GAPS} facts that the question needs and that the lines lack or contradict "
    "each other on, each with a keyword query. Name none if nothing is missing."
)
_NAME_PUBLISHERS = (
    f" Also name up to {MAX_PUBLISHERS} publishers whose own word would settle it, each as "
    "{domain, url, field}: its DNS name, a page on that host, and what to look for there."
)
_READ = (
    f"List up to {MAX_CLUES} facts in this page that bear on the question or on `look_for`, a "
    "sentence each, with figures and quotations exactly as written."
)


class Gap(BaseModel):
    fact: str = ""
    query: str


class Review(BaseModel):
    gaps: list[Gap] = []
    publishers: list[dict[str, Any]] = []


class Clues(BaseModel):
    clues: list[str]


async def research(
    tools: Tools, brief: Brief, *, save_to: Path | str | None = None
) -> tuple[Dossier, Evidence]:
    """Failed searches and a spent budget are reported in the dossier, not raised.

    `save_to` is a file for the evidence. Raises SetupError if that cannot be written.
    """
    if save_to:
        check_writable(Path(save_to))  # First, so that nothing is paid for and then lost.
    with within(), tools.telemetry.span("research dossier"):
        dossier, evidence = await _Pipeline(tools, brief).run()
    if save_to:
        await asyncio.to_thread(save_evidence, evidence, Path(save_to))
    return dossier, evidence


class _Pipeline:
    def __init__(self, tools: Tools, brief: Brief) -> None:
        self._tools, self._brief, self._settings = tools, brief, tools.settings
        self._inquiry = Inquiry(tools, brief, recent=True)
        self._made = tools.clock.now()
        self._authority = brief.authority or bool(brief.publishers)
        self._publishers: list[Publisher] = []
        self._claims: list[str] = []
        self._follow_ups: list[str] = []
        self._verified: set[str] = set()

    async def run(self) -> tuple[Dossier, Evidence]:
        inquiry, rounds = self._inquiry, self._rounds()
        planned = await plan(inquiry)
        await load_suffixes()
        dossier, _ = await self._round(
            planned.queries, planned.resolution_urls, self._adopt(self._brief.publishers)
        )
        going = rounds > 0
        while (going or self._may_name_more()) and not inquiry.budget.ran_out:
            review = await self._review(dossier)
            named = self._adopt(review.publishers) if self._authority else []
            gaps = review.gaps[:MAX_GAPS] if going or named else []
            if not (gaps or named):
                break
            if not named:  # A newly named publisher earns a round of its own.
                rounds -= 1
            self._follow_ups += [shorten(gap.query, MAX_QUESTION_CHARS) for gap in gaps]
            dossier, added = await self._round([gap.query for gap in gaps], [], named)
            going = rounds > 0 and (added or bool(named))
        evidence = self._evidence()
        return await self._tools.workers.run(compose, evidence), evidence

    def _rounds(self) -> int:
        asked = self._brief.rounds
        missing = self._tools.chat.missing(self._settings.research_reviewer_model)
        if missing and (asked or (self._brief.authority and not self._brief.publishers)):
            raise Unconfigured(f"Follow-up rounds need a reviewer model: set {missing}.")
        return 0 if missing else self._settings.research_rounds if asked is None else asked

    def _may_name_more(self) -> bool:
        has_reviewer = not self._tools.chat.missing(self._settings.research_reviewer_model)
        return self._brief.authority and has_reviewer and len(self._publishers) < MAX_PUBLISHERS

    async def _round(
        self, queries: list[str], read_first: list[str], named: list[Publisher]
    ) -> tuple[Dossier, bool]:
        """The dossier so far, and whether this round added a verified line to it."""
        inquiry, subject = self._inquiry, own_queries(self._brief.question)[-1]
        self._follow_ups += [publisher.field for publisher in named if publisher.field]
        # Under a cutoff, skip the model's URL: even the address may be of a later page.
        pages = [] if inquiry.cutoff else [publisher.url for publisher in named if publisher.url]
        at_domains = [(publisher.field or subject, publisher.domain) for publisher in named]
        fresh = await inquiry.round(queries, read_first + pages, at_domains)
        if self._settings.research_reader_model:
            for clues in await asyncio.gather(*map(self._clues, fresh)):
                self._claims += clues
        with self._tools.telemetry.span("research quote and verify"):
            dossier = await self._tools.workers.run(compose, self._evidence())
        verified = {line.text for line in dossier.checked if line.tag == "verified"}
        quoted = {line.text for line in dossier.checked[: len(dossier.passages)]}
        inquiry.rounds[-1].passages = len(quoted - self._verified)
        added = bool(verified - self._verified)
        self._verified |= verified
        return dossier, added

    async def _clues(self, source: Source) -> list[str]:
        material = {
            "question": self._brief.question,
            "look_for": self._follow_ups,
            "sources": [{**described(source), "text": source.text}],
        }
        model = self._settings.research_reader_model
        found = await self._inquiry.ask("reader", _READ, material, Clues, model)
        number = self._inquiry.sources.index(source) + 1
        # The model saw one page, so any other citation that it wrote is invented.
        clues = [
            re.sub(r"\[[\d,\s]+\]", "", URL.sub("", c)) for c in (found.clues if found else [])
        ]
        return [f"{shorten(clue, 400)} [{number}]" for clue in clues[:MAX_CLUES] if clue.strip()]

    async def _review(self, dossier: Dossier) -> Review:
        sources = self._inquiry.sources
        cited = dict.fromkeys(n for line in dossier.checked for n in line.sources)
        material = {
            "question": self._brief.question,
            "lines": [str(line) for line in dossier.checked],
            "sources": [{"number": n, **described(sources[n - 1])} for n in cited],
            "asked_already": dossier.funnel.queries,
        }
        task = _REVIEW + _NAME_PUBLISHERS if self._authority else _REVIEW
        model = self._settings.research_reviewer_model
        return await self._inquiry.ask("reviewer", task, material, Review, model) or Review()

    def _adopt(self, proposed: Sequence[Publisher | dict[str, Any]]) -> list[Publisher]:
        """Add the proposed publishers that are new and valid, and return them. Note the rest."""
        before = len(self._publishers)
        for entry in proposed[:10]:
            try:
                publisher = Publisher.model_validate(entry)
            except ValidationError:
                self._inquiry.note("publisher", "ignored", "it needs a domain, a url and a field")
                continue
            if any(publisher.domain.lower() == known.domain.lower() for known in self._publishers):
                continue
            full = len(self._publishers) == MAX_PUBLISHERS
            if fault := publisher.fault() or (full and f"{MAX_PUBLISHERS} are named already"):
                self._inquiry.note(
                    "publisher", "ignored", f"{shorten(publisher.domain, 80)}: {fault}"
                )
            else:
                self._publishers.append(publisher)
        return self._publishers[before:]

    def _evidence(self) -> Evidence:
        inquiry, settings = self._inquiry, self._settings
        return Evidence(
            format=FORMAT,
            question=self._brief.question,
            cutoff=inquiry.cutoff,
            made=self._made,
            date_strict=inquiry.date_strict,
            sources=inquiry.sources,
            claims=self._claims,
            follow_ups=self._follow_ups,
            publishers=self._publishers,
            quoting=Quoting(
                **{n: getattr(settings, f"research_{n}") for n in Quoting.model_fields}
            ),
            by_date=inquiry.cutoff is not None,
            rounds=inquiry.rounds,
            errors=inquiry.errors,
            partial=inquiry.budget.ran_out,
            dollars=inquiry.budget.reported_dollars,
        ).sealed()
