"""Calibration, and the scores of each source. Agents and types are never mixed in one figure."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import sqrt

from toolrooms.agents.backtests.report.markup import TYPE_NAMES, colour, legend, table
from toolrooms.agents.backtests.results import ItemResult, by_agent
from toolrooms.agents.backtests.scores import Bin, by_source, by_type, calibration
from toolrooms.agents.backtests.wording import figure, measure_name
from toolrooms.world.runs.question_types import TYPES

_PLOT, _MARGIN = 260, 46


def breakdown(rows: Sequence[ItemResult]) -> str:
    agents = by_agent(rows)
    bins = {name: calibration(own) for name, own in agents.items()}
    plot = (
        f'<section class="calibration">{_calibration(bins)}</section>' if any(bins.values()) else ""
    )
    tables = "".join(_source_tables(rows, several_agents=len(agents) > 1))
    return f'<div class="pair">{plot}<section><h2>By source</h2>{tables}</section></div>'


def _calibration(agents: Mapping[str, Sequence[Bin]]) -> str:
    def x(share: float) -> float:
        return round(_MARGIN + share * _PLOT, 1)

    def y(share: float) -> float:
        return round(12 + (1 - share) * _PLOT, 1)

    parts = [f'<path class="truth" d="M{x(0)} {y(0)}L{x(1)} {y(1)}"/>']
    for tick in (0, 0.25, 0.5, 0.75, 1):
        parts += [
            f'<path class="grid" d="M{x(tick)} {y(0)}V{y(1)}M{x(0)} {y(tick)}H{x(1)}"/>',
            f'<text x="{x(tick)}" y="{y(0) + 22}" text-anchor="middle">{tick:.0%}</text>',
            f'<text x="{x(0) - 10}" y="{y(tick) + 4}" text-anchor="end">{tick:.0%}</text>',
        ]
    most = max(one.items for bins in agents.values() for one in bins)
    parts += [
        f'<circle class="{colour(n)}" cx="{x(one.forecast)}" cy="{y(one.observed)}" '
        f'r="{3 + 6 * sqrt(one.items / most):.1f}"><title>{one.items:,} forecast at about '
        f"{one.forecast:.0%}; {one.observed:.0%} happened</title></circle>"
        for n, bins in enumerate(agents.values())
        for one in bins
    ]
    return (
        '<h2>Calibration</h2><svg viewBox="0 0 330 300" role="img" aria-label="Calibration plot">'
        f'{"".join(parts)}</svg><p class="dim">{legend(agents) if len(agents) > 1 else ""} '
        "Across: the forecast of yes, in bins of ten points. Up: how often it happened. "
        "A larger dot holds more items.</p>"
    )


def _source_tables(rows: Sequence[ItemResult], several_agents: bool) -> Iterator[str]:
    for name, kind in TYPES.items():
        groups = defaultdict[tuple[str, str], list[ItemResult]](list)
        for row in rows:
            if row.type == name:
                groups[row.source, row.agent].append(row)
        lines, priced = [], []
        for (source, agent), own in sorted(groups.items()):
            label = (
                " · ".join(filter(None, [source, agent if several_agents else ""])) or "(no source)"
            )
            means, market = by_type(own)[name], by_source(own)[source]
            counts = (f"{means[key]:,}" for key in ("scored", "failed"))
            lines.append([label, *counts, *(figure(means[key]) for key in kind.measures)])
            if market["priced"]:
                both = (figure(market[key]) for key in ("priced_brier", "market_brier"))
                priced.append([label, f"{market['priced']:,}", *both])
        if lines:
            measures = map(measure_name, kind.measures)
            yield table([TYPE_NAMES[name], "Scored", "Failed", *measures], lines)
        if priced:
            yield table(["With a price", "Scored", "Agent's Brier", "Market's Brier"], priced)
