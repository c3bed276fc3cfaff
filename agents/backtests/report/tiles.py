"""The headline figures. Those in one tile are all from the same items, which its caption names."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from toolrooms.agents.backtests.report.markup import TYPE_NAMES, text
from toolrooms.agents.backtests.results import ItemResult
from toolrooms.agents.backtests.wording import figure

Figure = tuple[str, str, str]
"""Its name, its value, and what to measure that against."""


def tiles(rows: Sequence[ItemResult], scores: Mapping[str, Any]) -> str:
    agents = (scores.get("episode") or {}).get("by_agent", {})
    shown = [_agent(name if len(agents) > 1 else "Episode", own) for name, own in agents.items()]
    if len(agents) < 2:  # A mean over several agents would be nobody's score.
        shown += [*_types(rows, scores), *_market(scores)]
    counts = "{scored:,} scored · {failed:,} failed · {degraded:,} degraded".format_map(scores)
    cost = ("Cost", f"${scores['dollars']:,.4f}", "through Toolrooms")
    shown.append(_tile(counts, ("Calls", f"{scores['calls']:,}", ""), cost))
    return f'<div class="tiles">{"".join(shown)}</div>'


def _tile(caption: str, *figures: Figure) -> str:
    cells = (
        f"<div>{name}<b>{value}</b><small>{note}</small></div>" for name, value, note in figures
    )
    return f"<section><h3>{text(caption)}</h3>{''.join(cells)}</section>"


def _agent(name: str, own: Mapping[str, Any]) -> str:
    failed = f" · failed on {own['failed_on']}" if own["failed_on"] else ""
    return _tile(
        f"{name} · {own['questions']:,} resolved{failed}",
        ("Over time", figure(own["over_time"]), "1 is perfect"),
        ("Last forecast", figure(own["last"]), "none gets 0"),
    )


def _types(rows: Sequence[ItemResult], scores: Mapping[str, Any]) -> Iterator[str]:
    for name, means in scores["by_type"].items():
        if means["scored"]:
            scored = [row for row in rows if row.type == name and row.outcome is not None]
            figures = _figures(name, means, [row for row in scored if row.forecast is not None])
            yield _tile(f"{TYPE_NAMES[name]} · {means['scored']:,} scored", *figures)


def _figures(kind: str, means: Mapping[str, Any], rows: Sequence[ItemResult]) -> list[Figure]:
    if kind == "binary":
        return [
            ("Brier score", figure(means["brier"]), "0 is best; a coin: 0.25"),
            ("Log score", figure(means["log_score"]), "0 is best; a coin: -0.69"),
        ]
    if kind == "number":
        levels = [list(map(float, row.forecast)) for row in rows if isinstance(row.forecast, dict)]
        claimed = fmean(max(own) - min(own) for own in levels)
        return [
            ("Pinball loss", figure(means["pinball"]), "in the answers' units"),
            ("Coverage", f"{means['coverage']:.1%}", f"its ranges claim {claimed:.0%}"),
        ]
    # Even odds on n options get 1/n on both measures.
    even = fmean(1 / len(row.options) if row.options else 0 for row in rows)
    skill = f"even odds: {even:.2f}" if even else "no answer: 0"
    return [
        ("Brier skill", figure(means["brier_skill"]), f"1 is best; {skill}"),
        ("Accuracy", f"{means['accuracy']:.1%}", f"a guess: {even:.0%}" if even else ""),
    ]


def _market(scores: Mapping[str, Any]) -> Iterator[str]:
    if versus := scores["versus_market"]:
        stale = f"{versus['stale']:,} stale prices" if versus["stale"] else ""
        yield _tile(
            f"Brier score · the {scores['priced']:,} with a price",
            ("Agent", figure(scores["priced_brier"]), "lower is better"),
            ("Market", figure(scores["market_brier"]), stale),
        )
