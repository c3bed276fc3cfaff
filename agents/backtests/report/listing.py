"""The list of questions, with the failed and the worst first, and the few that lead the report."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from toolrooms.agents.backtests.folder import FORECASTS
from toolrooms.agents.backtests.report.beliefs import BeliefCharts
from toolrooms.agents.backtests.report.markup import table, text
from toolrooms.agents.backtests.report.transcripts import Transcripts
from toolrooms.agents.backtests.results import ItemResult
from toolrooms.agents.backtests.wording import figure, forecast_text, measure_name, outcome_text
from toolrooms.engine.text import one_line
from toolrooms.world.runs.question_types.question_type import Belief

LEADING = 5
PAGE = 100
"""Rows that are shown at first. A browser is slow to lay out thousands."""
SHOWN_FORECASTS, TOTAL_FORECASTS = 50, 20_000
"""How many dated forecasts are listed in one row, and in all rows."""
_QUESTION_CHARS = 200


@dataclass(frozen=True)
class Column:
    key: str
    """Its class in the style sheet, and its name in the script."""
    heading: str
    cell: Callable[[ItemResult], str]
    first_sort: str = "ascending"
    """Empty if it cannot be sorted by."""


_LABELS = (
    Column("agent", "Agent", lambda row: row.agent),
    Column("source", "Source", lambda row: row.source or "(none)"),
    Column("type", "Type", lambda row: row.type),
)
_ASOF = Column("asof", "As of", lambda row: (row.asof or "–")[:10])
_FORECAST = Column("forecast", "Forecast", lambda row: _brief(row, row.forecast), "")
_MARKET = Column("market", "Market", lambda row: forecast_text(row.market_price))
_OUTCOME = Column("outcome", "Outcome", outcome_text, "")
_BRIER = Column("score", "Brier", lambda row: figure(row.scores.get("brier")), "descending")
_SCORE = Column("score", "Score", lambda row: figure(_score(row)))
_LAST = Column("last", "Last", lambda row: figure(row.reward))


class ItemListing:
    def __init__(self, rows: Sequence[ItemResult]) -> None:
        self.rows = sorted(rows, key=_worst_first)
        self._episode = any(row.open_on for row in rows)
        self._binary = all(row.type == "binary" for row in rows)
        self._score = _BRIER if self._binary and not self._episode else _SCORE
        self._labels = [one for one in _LABELS if len(set(map(one.cell, rows))) > 1]
        self._figures = [
            *([_ASOF] if any(row.asof for row in rows) and not self._episode else []),
            _FORECAST,
            *([_MARKET] if any(row.market_price is not None for row in rows) else []),
            _OUTCOME,
            *([_LAST] if self._episode else []),
            self._score,
        ]

    def worst_and_failed(self) -> str:
        """The top lists of worst and failed items. Each type has a quota, since scales differ."""
        share = LEADING // (len({row.type for row in self.rows}) or 1)
        worst, failed, taken = list[str](), list[str](), Counter[str]()
        for n, row in enumerate(self.rows):
            if row.failure and len(failed) < LEADING:
                said = row.detail.splitlines()
                why = " ".join([f"{_cause(row)}:", *said[:1], *said[1:][-1:]])
                failed.append(self._lead(n, why, ""))
            elif _status(row) == "scored" and taken[row.type] < share and _score(row) != 1:
                taken[row.type] += 1
                said_and_was = f"Forecast {_FORECAST.cell(row)}; outcome {outcome_text(row)}"
                worst.append(self._lead(n, said_and_was, self._score.cell(row)))
        failures = sum(bool(row.failure) for row in self.rows)
        measure = "Brier score" if self._score is _BRIER else "score"
        lists = [
            (f"Worst <small>by {measure}{' over time' if self._episode else ''}</small>", worst),
            (f"Failed <small>{len(failed)} of {failures:,}</small>", failed),
        ]
        shown = (
            f"<section><h2>{h}</h2><ol>{''.join(own)}</ol></section>" for h, own in lists if own
        )
        return f'<div class="pair lead">{"".join(shown)}</div>'

    def _lead(self, number: int, note: str, score: str) -> str:
        row = self.rows[number]
        columns = [*self._labels, *([_ASOF] if row.asof and not self._episode else [])]
        facts = [*(column.cell(row) for column in columns), one_line(note)]
        return (
            f'<li><a href="#row-{number}">{text(row.question, 120)}</a><b>{score}</b>'
            f"<small>{text(' · '.join(facts), 200)}</small></li>"
        )

    def section(self, charts: BeliefCharts, transcripts: Transcripts) -> Iterator[str]:
        yield f'<h2 id="questions">Questions</h2><p class="dim">{self._about_scores()}</p>'
        yield self._filters()
        yield f'<div id="list" class="{"binary" if self._binary else ""}">'
        yield '<div class="line head">'
        yield self._line('<button data-sort="question">Question</button>', _heading)
        yield f'</div><div class="rows" data-page="{PAGE}">'
        numbers = {row.item: n for n, row in enumerate(self.rows)}
        room = TOTAL_FORECASTS
        for n, row in enumerate(self.rows):
            listed = min(len(row.history), SHOWN_FORECASTS, room)
            room -= listed
            # What several rows share is written once, and the script copies it on opening.
            borrowed = [charts.ids.get(row.item)]
            if row.group in numbers and row.group != row.item and not self._episode:
                borrowed.append(f"calls-{numbers[row.group]}")
            yield (
                f'<details id="row-{n}" data-status="{_status(row)}"'
                f"{' data-degraded' if row.degraded and not row.failure else ''}"
                f'{" hidden" if n >= PAGE else ""}><summary class="line">{self._summary(row)}'
                f"</summary>{''.join(_notes(row))}"
                + "".join(f'<div data-copy="{one}"></div>' for one in borrowed if one)
                + _history(row, listed)
                + f'<div id="calls-{n}">{transcripts.of(row.item)}</div></details>\n'
            )
        yield '</div></div><button id="more-rows" class="more" hidden>Show more</button>'

    def _about_scores(self) -> str:
        if self._score is _BRIER:
            return "A Brier score runs from 0, which is perfect, to 1."
        said = (
            "A score of 1 is perfect. It is 1 less the Brier score for yes or no, the Brier skill "
            "for choice and text, and for a number it falls as the pinball loss grows."
        )
        over_time = " Score is its mean over the question's days, and Last that of the last day."
        return said + (over_time if self._episode else "")

    def _filters(self) -> str:
        statuses = Counter(map(_status, self.rows))
        statuses["degraded"] = sum(bool(row.degraded) and not row.failure for row in self.rows)
        menus = [
            *(
                _menu(one.key, one.heading, Counter(map(one.cell, self.rows)))
                for one in self._labels
            ),
            _menu("status", "Status", +statuses),
        ]
        limit = '<label>{}<input name="{}" type="number" step="any"></label>'
        return (
            '<form id="filters" hidden><label class="search">Search'
            '<input name="words" type="search" placeholder="Question or id"></label>'
            f"{''.join(menus)}"
            f"{limit.format(f'{self._score.heading} from', 'least')}"
            f"{limit.format(f'{self._score.heading} to', 'most')}"
            '</form><p id="count" class="dim" role="status"></p>'
        )

    def _line(self, question: str, content: Callable[[Column], str]) -> str:
        labels, figures = (
            "".join(f'<span class="{one.key}">{content(one)}</span>' for one in columns)
            for columns in (self._labels, self._figures)
        )
        return (
            f'{question}<span class="labels">{labels}</span><span class="figures">{figures}</span>'
        )

    def _summary(self, row: ItemResult) -> str:
        marks = [
            f"failed: {_cause(row)}" if row.failure else "",
            "degraded" if row.degraded and not row.failure else "",
            "may remember" if row.may_remember else "",
        ]
        question = text(row.question, _QUESTION_CHARS)
        question += "".join(f" <mark>{mark}</mark>" for mark in marks if mark)
        return self._line(
            f'<span class="question">{question}</span>', lambda one: text(one.cell(row), 80)
        )


def _score(row: ItemResult) -> float | None:
    """In an episode a failure scores 0. Elsewhere it is in no score."""
    if row.open_on:
        return row.reward_over_time
    return None if row.forecast is None else row.reward


def _status(row: ItemResult) -> str:
    return "failed" if row.failure else "unresolved" if row.outcome is None else "scored"


def _worst_first(row: ItemResult) -> tuple[int, float]:
    return ("failed", "scored", "unresolved").index(_status(row)), _score(row) or 0


def _cause(row: ItemResult) -> str:
    return (row.failure or "").replace("_", " ")


def _brief(row: ItemResult, belief: Belief | None) -> str:
    """The likeliest answer, or the range of a number."""
    if not isinstance(belief, dict):
        return forecast_text(belief)
    if row.type == "number":
        ends = dict.fromkeys((min(belief.values()), max(belief.values())))
        return " to ".join(f"{value:.12g}" for value in ends)
    answer = max(belief, key=belief.__getitem__)
    return f"{belief[answer]:.2f} {answer}"


def _whole(row: ItemResult, belief: Belief) -> str:
    if not isinstance(belief, dict):
        return f"{belief:.12g}"
    digits = 12 if row.type == "number" else 4
    return " · ".join(f"{name} = {value:.{digits}g}" for name, value in belief.items())


def _heading(column: Column) -> str:
    if not column.first_sort:
        return column.heading
    first = f'data-first="{column.first_sort}"'
    return f'<button data-sort="{column.key}" {first}>{column.heading}</button>'


def _menu(key: str, heading: str, counts: Counter[str]) -> str:
    options = (
        f'<option value="{text(name, 80)}">{text(name, 40)} ({counts[name]:,})</option>'
        for name in sorted(counts)
    )
    every = '<option value="">All</option>'
    return f'<label>{heading}<select name="{key}">{every}{"".join(options)}</select></label>'


def _notes(row: ItemResult) -> Iterator[str]:
    """What an opened row shows above its calls."""
    facts = [row.item, *(f"{measure_name(name)} {figure(one)}" for name, one in row.scores.items())]
    if row.resolution_date:
        facts.append(f"resolves on {row.resolution_date}")
    if row.recall is not None:
        facts.append(f"recall {figure(row.recall)}")
    if not row.group:
        facts += [f"{row.seconds:.1f} s", f"${row.dollars:.4f}"]
    elif not row.open_on:
        facts.append("its run was shared")
    yield f'<p class="dim facts">{text(" · ".join(facts))}</p>'
    if len(row.question) > _QUESTION_CHARS:
        yield f'<p class="note whole">{text(row.question)}</p>'
    notes = [
        f"Options: {' | '.join(row.options)}" if row.options else "",
        "" if row.forecast is None else f"Forecast: {_whole(row, row.forecast)}",
        f"Outcome: {outcome_text(row)}" if isinstance(row.outcome, list) else "",
        *(
            f"The judge found {answer} {'right' if same else 'wrong'}."
            for answer, same in row.verdicts.items()
        ),
        row.reason,
        row.detail,
        *row.degraded,
    ]
    yield from (f'<p class="note">{text(note)}</p>' for note in notes if note)


def _history(row: ItemResult, listed: int) -> str:
    """A table of the row's latest `listed` forecasts."""
    if (made := len(row.history)) < 2:
        return ""
    latest = row.history[made - listed :]
    lines = ([past.asof, _brief(row, past.forecast), past.reason] for past in latest)
    shown = table(["Date", "Forecast", "Reason"], lines) if listed else ""
    rest = f'<p class="dim">All {made:,} forecasts are in {FORECASTS}.</p>'
    return shown + (rest if listed < made else "")
