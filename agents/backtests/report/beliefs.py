"""Belief over time: a chart for each question that was forecast, or open, on several dates."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from toolrooms.agents.backtests.report.markup import colour, legend, text
from toolrooms.agents.backtests.results import ItemResult
from toolrooms.agents.backtests.wording import outcome_text
from toolrooms.engine.bounds import parse_instant, show
from toolrooms.world.runs.question_types import TYPES
from toolrooms.world.runs.question_types.number import quantile
from toolrooms.world.runs.question_types.question_type import Belief
from toolrooms.world.runs.question_types.text import TextType

FIRST_SHOWN = 6
MAX_CHARTS = 2000
MAX_ANSWERS = 4
"""Lines in a chart of one agent's answers. Among several agents, each has one line."""
_LEFT, _RIGHT, _TOP, _BOTTOM = 54, 312, 10, 110
_instant = lru_cache(maxsize=10_000)(parse_instant)  # Rows share their dates.


class Point(NamedTuple):
    at: datetime
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Track:
    """One line. Each point's value holds until the next, and the last until `until`."""

    name: str
    points: list[Point]
    until: datetime


class BeliefCharts:
    def __init__(self, rows: Sequence[ItemResult]) -> None:
        """The charts follow the order of `rows`."""
        questions = defaultdict[Hashable, list[ItemResult]](list)
        for row in rows:
            if row.asof:
                key = (row.source, row.id, row.type, row.resolution_date, outcome_text(row))
                questions[key].append(row)
        dated = [own for own in questions.values() if _spans_dates(own)]
        self._charted, self._total = dated[:MAX_CHARTS], len(dated)
        self.ids = {row.item: f"chart-{n}" for n, own in enumerate(self._charted) for row in own}
        """The id of each item's chart."""

    def section(self) -> Iterator[str]:
        if not self._charted:
            return
        cut = f"the worst {MAX_CHARTS:,} of {self._total:,}" if self._total > MAX_CHARTS else ""
        yield f'<h2>Belief over time <small>{cut}</small></h2><div class="charts">'
        for n, own in enumerate(self._charted):
            hidden = " hidden" if n >= FIRST_SHOWN else ""
            yield f'<figure id="chart-{n}"{hidden}>{_chart(own)}</figure>\n'
        yield '</div><button id="more-charts" class="more" hidden>Show more charts</button>'


def _dated(row: ItemResult) -> dict[datetime, Belief]:
    """A row's forecasts by date. Format 1 has no history, so only its last one."""
    if row.history or row.forecast is None or not row.asof:
        return {_instant(past.asof): past.forecast for past in row.history}
    return {_instant(row.asof): row.forecast}


def _dates(rows: Sequence[ItemResult]) -> set[datetime]:
    return {_instant(day) for row in rows for day in (row.asof, *row.open_on[:1]) if day}


def _spans_dates(rows: Sequence[ItemResult]) -> bool:
    return len(_dates(rows)) > 1 and any(map(_dated, rows))


def _chart(rows: Sequence[ItemResult]) -> str:
    first, agents = rows[0], sorted({row.agent for row in rows}, key=lambda name: (len(name), name))
    tracks = []
    for agent in agents:
        own = [row for row in rows if row.agent == agent]
        beliefs = dict(
            sorted((one for row in own for one in _dated(row).items()), key=lambda p: p[0])
        )
        until = max(_instant(row.failed_on or row.asof or "") for row in own)
        for name, points in _lines(own, beliefs, MAX_ANSWERS if len(agents) == 1 else 1).items():
            tracks.append(Track(f"{agent}: {name}" if len(agents) > 1 else name, points, until))
    truth = None if isinstance(first.outcome, list) else first.outcome
    key = legend(track.name for track in tracks)
    if truth is not None:
        key += f' <span class="key truth">outcome: {outcome_text(first)}</span>'
    dates = _dates(rows)
    return (
        f"<figcaption>{text(first.question, 200)}</figcaption>"
        f"{_drawing(tracks, min(dates), max(dates), truth, first.type == 'number')}"
        f'<p class="dim">{key}</p>'
    )


def _lines(
    rows: Sequence[ItemResult], beliefs: Mapping[datetime, Belief], most: int
) -> dict[str, list[Point]]:
    """One agent's chart lines, by label."""
    spread = {at: belief for at, belief in beliefs.items() if isinstance(belief, dict)}
    if isinstance(kind := TYPES[rows[0].type], TextType):
        return _answer_lines(kind, rows, spread, most)
    if spread:
        ranges = [
            Point(at, quantile(belief, 0.5), min(belief.values()), max(belief.values()))
            for at, belief in spread.items()
        ]
        return {"median and range": ranges}
    return {
        "chance of yes": [
            Point(at, p, p, p) for at, p in beliefs.items() if not isinstance(p, dict)
        ]
    }


def _answer_lines(
    kind: TextType,
    rows: Sequence[ItemResult],
    beliefs: Mapping[datetime, Mapping[str, float]],
    most: int,
) -> dict[str, list[Point]]:
    """Lines for the right answer, with its wordings merged, and then for the likeliest others."""
    names: dict[str, str] = {}
    right = []
    if isinstance(outcome := rows[0].outcome, list):
        right = [f"{outcome[0]} (right)"]
        judged = (answer for row in rows for answer, same in row.verdicts.items() if same)
        names = dict.fromkeys(map(kind.key, [*outcome, *judged]), right[0])
    shares = {at: defaultdict[str, float](float) for at in beliefs}
    totals = defaultdict[str, float](float)
    for at, belief in beliefs.items():
        for answer, share in belief.items():
            name = names.setdefault(kind.key(answer), answer)
            shares[at][name] += share
            totals[name] += share
    shown = list(dict.fromkeys([*right, *sorted(totals, key=lambda name: -totals[name])]))[:most]
    return {name: [Point(at, *[own[name]] * 3) for at, own in shares.items()] for name in shown}


def _drawing(
    tracks: Sequence[Track], start: datetime, end: datetime, truth: float | None, numbers: bool
) -> str:
    low, high = 0.0, 1.0
    if numbers:
        values = [v for track in tracks for point in track.points for v in (point.low, point.high)]
        values += [] if truth is None else [truth]
        low, high = min(values), max(values)
        if low == high:
            low, high = low - (abs(low) or 1) / 10, high + (abs(high) or 1) / 10

    def x(at: datetime) -> float:
        return round(_LEFT + (at - start) / (end - start) * (_RIGHT - _LEFT), 1)

    def y(value: float) -> float:
        return round(_BOTTOM - (value - low) / (high - low) * (_BOTTOM - _TOP), 1)

    parts = []
    for tick in (low, (low + high) / 2, high):
        label = _short(tick) if numbers else f"{tick:.0%}"
        parts += [
            f'<path class="grid" d="M{_LEFT} {y(tick)}H{_RIGHT}"/>',
            f'<text x="{_LEFT - 6}" y="{y(tick) + 4}" text-anchor="end">{label}</text>',
        ]
    parts += [
        f'<text x="{_LEFT}" y="{_BOTTOM + 18}">{show(start)}</text>',
        f'<text x="{_RIGHT}" y="{_BOTTOM + 18}" text-anchor="end">{show(end)}</text>',
        "" if truth is None else f'<path class="truth" d="M{_LEFT} {y(truth)}H{_RIGHT}"/>',
    ]
    for n, track in enumerate(tracks):
        if not (points := track.points):
            continue
        ends = [*(point.at for point in points[1:]), max(track.until, points[-1].at)]
        steps = list(zip(points, ends, strict=True))
        if numbers:
            boxes = (f"M{x(p.at)} {y(p.low)}V{y(p.high)}H{x(to)}V{y(p.low)}Z" for p, to in steps)
            parts.append(f'<path class="range {colour(n)}" d="{"".join(boxes)}"/>')
        line = "".join(f"V{y(point.value)}H{x(to)}" for point, to in steps)
        dots = "".join(f"M{x(point.at)} {y(point.value)}h0" for point in points)
        parts += [
            f'<path class="belief {colour(n)}" d="M{x(points[0].at)} {y(points[0].value)}{line}"/>',
            f'<path class="dots {colour(n)}" d="{dots}"/>' if len(points) <= 40 else "",
        ]
    drawn = "".join(parts)
    return f'<svg viewBox="0 0 320 134" role="img" aria-label="Forecasts by date">{drawn}</svg>'


def _short(value: float) -> str:
    """A number short enough for an axis label."""
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if size <= abs(value) < size * 1000:
            return f"{value / size:.4g}{suffix}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e6 else f"{value:.4g}"
