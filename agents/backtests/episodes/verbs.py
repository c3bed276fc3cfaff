"""The verbs of an episode: `questions`, `next_day` and the notebook's."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

from pydantic import BaseModel, Field

from toolrooms.agents.backtests.episodes.calendar import Participant
from toolrooms.agents.backtests.episodes.timetable import revealed_at
from toolrooms.agents.backtests.items import BacktestItem
from toolrooms.agents.backtests.prompts import prompt
from toolrooms.agents.backtests.results import ItemResult
from toolrooms.agents.backtests.wording import outcome_text
from toolrooms.engine.bounds import show
from toolrooms.engine.failures import Denied, NotFound
from toolrooms.engine.text import one_line, shorten, suggestion
from toolrooms.world.call import Call
from toolrooms.world.rooms.board.verbs import NOTEBOOK
from toolrooms.world.runs.forecast import as_typed
from toolrooms.world.runs.question_types.question_type import Belief, Outcome
from toolrooms.world.verb import Args, Text, verb
from toolrooms.world.view import Line, Result

LISTED = 500


class EpisodeQuestion(BaseModel, defer_build=True):
    item: str
    id: str
    question: str
    type: str
    options: list[str]
    resolution_date: str | None
    open: bool
    forecast: Belief | None
    """The reading agent's current forecast."""
    outcome: Outcome | None = None
    """None until it has resolved."""
    resolved_to: str = ""
    """The outcome in words."""
    score: float | None = None

    @classmethod
    def of(cls, item: BacktestItem, reader: Participant) -> Self:
        made = reader.run.forecasts.made.get(item.item)
        forecast = made[-1].forecast.belief if made else None
        shown = cls(**item.for_agent(), open=item.item in reader.calendar.open, forecast=forecast)
        if (at := revealed_at(item)) and at <= reader.calendar.today:
            row = ItemResult.of(item)
            shown.outcome, shown.resolved_to = item.outcome, outcome_text(row)
            shown.score = row.reward_of(forecast)
        return shown

    def line(self) -> Line:
        return Line(f"{self.item}: {one_line(self.question)} ({'; '.join(self.facts())})")

    def facts(self) -> Iterator[str]:
        if self.outcome is not None:
            yield f"resolved: {self.resolved_to}"
        else:
            yield f"one of {' | '.join(self.options)}" if self.options else self.type
            if not self.open:
                yield "closed"
            if self.resolution_date:
                yield f"resolves on {self.resolution_date}"
        yield "no forecast" if self.forecast is None else f"you said {as_typed(self.forecast)}"
        if self.score is not None:
            yield f"score {self.score:.4g}"


class QuestionsArgs(Args):
    item: Text = Field("", description="One question's name, to read its background and criteria.")
    resolved: bool = Field(False, description="true lists those that have resolved instead.")
    page: int = Field(1, ge=1)


class QuestionList(Result):
    asof: str
    questions: list[EpisodeQuestion]
    total: int
    resolved: bool = False
    whole: str = ""
    """For a question asked for by name: its full text, without the answer."""
    next: str = ""

    def lines(self) -> Sequence[Line]:
        if self.whole:
            [one] = self.questions
            return [Line(f"Item {one.item} ({'; '.join(one.facts())})", "title"), Line(self.whole)]
        heading = f"{'Resolved' if self.resolved else 'Open'} questions: {self.total:,}"
        return [Line(heading, "title"), *(one.line() for one in self.questions)]

    def next_steps(self) -> Sequence[str]:
        return [self.next] if self.next else []


@verb("questions", safe=True)
async def questions(call: Call, args: QuestionsArgs, reader: Participant) -> QuestionList:
    """List the questions that are open today, with your forecasts. Name one to read all of it."""
    calendar, today = reader.calendar, show(reader.calendar.today)
    if args.item:
        name = args.item if args.item in calendar.shown else args.item.removeprefix("item:")
        if not (item := calendar.shown.get(name)):
            near = suggestion(name, list(calendar.shown))
            raise NotFound(f"There is no item {shorten(name, 80)}.{near}")
        one, whole = EpisodeQuestion.of(item, reader), prompt([replace(item, asof=None)])
        return QuestionList(asof=today, questions=[one], total=1, whole=whole)
    items = calendar.resolved() if args.resolved else list(calendar.open.values())
    end = args.page * LISTED
    if args.page > 1 and end - LISTED >= len(items):
        raise NotFound(f"There is no page {args.page}: there are {len(items):,} questions.")
    following = f"questions page:{args.page + 1}{' resolved:true' if args.resolved else ''}"
    return QuestionList(
        asof=today,
        questions=[EpisodeQuestion.of(item, reader) for item in items[end - LISTED : end]],
        total=len(items),
        resolved=args.resolved,
        next=following if end < len(items) else "",
    )


class NewDay(Result):
    asof: str
    ended: bool
    """The episode is over."""
    resolved: list[EpisodeQuestion]
    opened: list[EpisodeQuestion]
    open: int
    heard: list[str]

    def lines(self) -> Sequence[Line]:
        lines = [Line(said) for said in self.heard]
        if self.ended:
            return [*lines, Line("That was the last day. The episode is over.", "title")]
        lines.append(Line(f"It is now {self.asof}. Open questions: {self.open:,}", "title"))
        for heading, listed in (("Resolved:", self.resolved), ("New:", self.opened)):
            if listed:
                lines += [Line(heading, "title"), *(one.line() for one in listed)]
        return lines


@verb("next_day", safe=True, changes=True)
async def next_day(call: Call, args: Args, reader: Participant) -> NewDay:
    """End your day. The date moves on, and you learn what has resolved. Your forecasts stand."""
    calendar = reader.calendar
    if calendar.over:
        raise Denied("The episode is over.")
    yesterday, known = calendar.today, set(calendar.shown)
    await reader.wait_for_tomorrow()
    opened = [item for name, item in calendar.open.items() if name not in known]
    return NewDay(
        asof=show(calendar.today),
        ended=calendar.over,
        resolved=[EpisodeQuestion.of(item, reader) for item in calendar.resolved(yesterday)],
        opened=[EpisodeQuestion.of(item, reader) for item in opened],
        open=len(calendar.open),
        heard=reader.take_unheard(),
    )


# An episode's world is a scratch one, so its boards hold only what its own agents wrote.
_NOTES = {one.name: replace(one, safe=True) for one in NOTEBOOK if one.name != "notebook export"}
EPISODE_VERBS = (questions, next_day, *_NOTES.values())
SOLO_VERBS = (*EPISODE_VERBS, _NOTES["notebook note"].renamed("note"))
