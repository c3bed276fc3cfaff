"""report.html: one file that fetches nothing.

All content is rendered here, so it reads without JavaScript. Its script only sorts, filters and
reveals.
"""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from importlib.resources import files
from typing import Any

from toolrooms.agents.backtests.folder import FORMAT, BacktestPlan
from toolrooms.agents.backtests.report.beliefs import BeliefCharts
from toolrooms.agents.backtests.report.breakdown import breakdown
from toolrooms.agents.backtests.report.listing import ItemListing
from toolrooms.agents.backtests.report.markup import text
from toolrooms.agents.backtests.report.tiles import tiles
from toolrooms.agents.backtests.report.transcripts import Transcripts
from toolrooms.agents.backtests.results import ItemResult
from toolrooms.agents.backtests.wording import remarks
from toolrooms.engine.storage.append_log import Record


def report(
    plan: BacktestPlan,
    rows: Sequence[ItemResult],
    calls: Iterable[Record],
    scores: Mapping[str, Any],
) -> Iterator[str]:
    style, script = (
        (files(__package__) / name).read_text("utf-8") for name in ("report.css", "report.js")
    )
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    title = "Episode" if scores.get("episode") else "Backtest"
    facts = [plan.agent, plan.model, f"room {scores['room']}", "replayed" if plan.replay else ""]
    yield f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="toolrooms-format" content="{FORMAT}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}: {text(plan.agent)}</title><style>{style}</style>
<noscript><style>:is(.rows, .charts) > [hidden] {{ display: block !important; }}</style></noscript>
<main><header><h1>{title}</h1><a href="#questions">All questions ({len(rows):,})</a></header>
<p class="dim">{text(" · ".join(filter(None, facts)))}</p>"""
    listing = ItemListing(rows)
    charts, transcripts = BeliefCharts(listing.rows), Transcripts(listing.rows, calls)
    yield tiles(rows, scores)
    yield f'<ul class="remarks">{"".join(f"<li>{text(one)}</li>" for one in remarks(scores))}</ul>'
    yield listing.worst_and_failed()
    yield from charts.section()
    yield breakdown(rows)
    yield from transcripts.days()
    yield from listing.section(charts, transcripts)
    yield f"</main><script>{script}</script></html>\n"
