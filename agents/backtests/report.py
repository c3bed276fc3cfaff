"""report.html: one file, with no script and nothing fetched. Everything shown is escaped."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from importlib.resources import files
from math import sqrt
from typing import Any

from toolrooms.agents.backtests.folder import CALLS, FORMAT, BacktestPlan
from toolrooms.agents.backtests.results import ItemResult
from toolrooms.agents.backtests.scores import calibration, scored
from toolrooms.agents.backtests.wording import figure, forecast_text, outcome_text, remarks
from toolrooms.engine.storage.append_log import Record
from toolrooms.engine.text import clean, shorten

SHOWN_CALLS = 50
SHOWN_CHARS = 3000
_PLOT, _MARGIN = 260, 46


def report(
    plan: BacktestPlan,
    rows: Sequence[ItemResult],
    calls: Iterable[Record],
    scores: Mapping[str, Any],
) -> Iterator[str]:
    style = (files(__package__) / "report.css").read_text("utf-8")
    facts = [plan.agent, plan.model, f"room {scores['room']}", "replayed" if plan.replay else ""]
    yield f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="toolrooms-format" content="{FORMAT}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Backtest: {_text(plan.agent)}</title><style>{style}</style><main>
<h1>Backtest</h1><p class="dim">{_text(" · ".join(filter(None, facts)))}</p>"""
    yield _headline(scores)
    yield f"<ul>{''.join(f'<li>{_text(remark)}</li>' for remark in remarks(scores))}</ul>"
    yield f'<div class="pair"><section><h2>Calibration</h2>{_plot(rows)}</section>'
    yield f"<section><h2>By source</h2>{_by_source(scores['by_source'])}</section></div>"
    yield '<h2>Questions</h2><div class="line head"><span></span><span>As of</span>'
    yield "<span>Forecast</span><span>Market</span><span>Outcome</span><span>Brier</span></div>"
    shown = defaultdict[str, list[str]](list)
    for call in calls:
        if len(shown[call["item"]]) < SHOWN_CALLS:
            shown[call["item"]].append(_call(call))
    yield from (_question(row, shown[row.item]) for row in rows)
    yield "</main></html>\n"


def _text(text: str) -> str:
    return escape(clean(text))


def _headline(scores: Mapping[str, Any]) -> str:
    tiles = [
        ("Brier score", figure(scores["brier"]), "0 is perfect; a coin gets 0.25"),
        ("Log score", figure(scores["log_score"]), "0 is perfect; a coin gets -0.69"),
        ("Market's Brier", figure(scores["market_brier"]), f"on {scores['priced']:,} with a price"),
        (
            "Scored",
            f"{scores['scored']:,}",
            "{failed:,} failed, {degraded:,} degraded".format_map(scores),
        ),
        ("Cost", f"${scores['dollars']:,.4f}", f"{scores['calls']:,} calls, through Toolrooms"),
    ]
    cells = (f"<div>{name}<b>{value}</b><small>{note}</small></div>" for name, value, note in tiles)
    return f'<div class="tiles">{"".join(cells)}</div>'


def _plot(rows: Sequence[ItemResult]) -> str:
    def x(share: float) -> float:
        return round(_MARGIN + share * _PLOT, 1)

    def y(share: float) -> float:
        return round(16 + (1 - share) * _PLOT, 1)

    parts = [f'<path class="ideal" d="M{x(0)} {y(0)}L{x(1)} {y(1)}"/>']
    for tick in (0, 0.25, 0.5, 0.75, 1):
        parts += [
            f'<path class="grid" d="M{x(tick)} {y(0)}V{y(1)}M{x(0)} {y(tick)}H{x(1)}"/>',
            f'<text x="{x(tick)}" y="{y(0) + 22}">{tick:.0%}</text>',
            f'<text x="{x(0) - 20}" y="{y(tick) + 4}">{tick:.0%}</text>',
        ]
    bins = calibration(rows)
    most = max((one.items for one in bins), default=1)
    parts += [
        f'<circle cx="{x(one.forecast)}" cy="{y(one.observed)}" '
        f'r="{3 + 6 * sqrt(one.items / most):.1f}"><title>{one.items:,} forecast at about '
        f"{one.forecast:.0%}; {one.observed:.0%} happened</title></circle>"
        for one in bins
    ]
    return (
        '<svg viewBox="0 0 330 306" role="img" aria-label="Calibration plot">'
        f'{"".join(parts)}</svg><p class="dim">Across: the forecast, in bins of ten points. '
        "Up: how often it happened. A larger dot holds more items.</p>"
    )


def _by_source(sources: Mapping[str, Mapping[str, Any]]) -> str:
    lines = [["Source", "Scored", "Failed", "Brier", "Log", "Market"]]
    for name, one in sources.items():
        figures = (figure(one[key]) for key in ("brier", "log_score", "market_brier"))
        lines.append(
            [_text(name or "(none)"), f"{one['scored']:,}", f"{one['failed']:,}", *figures]
        )
    head, *body = (
        "<tr>" + "".join(f"<td>{cell}</td>" for cell in line) + "</tr>" for line in lines
    )
    return f"<table><thead>{head.replace('td>', 'th>')}</thead>{''.join(body)}</table>"


def _question(row: ItemResult, calls: Sequence[str]) -> str:
    marks = [
        f"failed: {row.failure.replace('_', ' ')}" if row.failure else "",
        "degraded" if row.degraded and not row.failure else "",
        "may remember" if row.may_remember else "",
    ]
    cells = [
        _text(shorten(row.question, 200)) + "".join(f" <mark>{m}</mark>" for m in marks if m),
        _text((row.asof or "–")[:10]),
        *(_text(shorten(forecast_text(p), 60)) for p in (row.forecast, row.market_price)),
        _text(shorten(outcome_text(row), 60)),
        figure(next((one.brier for one in scored([row])), None)),
    ]
    notes = [row.question if len(row.question) > 200 else "", row.reason, row.detail, *row.degraded]
    body = [
        f'<p class="dim">{_text(row.item)} · {row.seconds:.1f} s · ${row.dollars:.4f}</p>',
        *(f'<p class="note">{_text(shorten(note, SHOWN_CHARS))}</p>' for note in notes if note),
        *calls,
        f"<p>All {row.calls:,} calls are in {CALLS}.</p>" if row.calls > len(calls) else "",
    ]
    line = "".join(f"<span>{cell}</span>" for cell in cells)
    return f'<details><summary class="line">{line}</summary>{"".join(body)}</details>\n'


def _call(call: Record) -> str:
    arguments = json.dumps(call["arguments"], ensure_ascii=False) if call["arguments"] else ""
    typed, text = shorten(f"{call['command']} {arguments}", 500), call["reply"]["text"]
    if len(text) > SHOWN_CHARS:
        text = f"{text[:SHOWN_CHARS]}\n[The rest is in {CALLS}.]"
    style = "" if call["reply"]["ok"] else ' class="refused"'
    return f"<pre{style}><b>&gt; {_text(typed)}</b>\n{_text(text)}</pre>"
