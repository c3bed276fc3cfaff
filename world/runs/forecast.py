"""`forecast` and `answer`, with which a visitor says what it believes."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from toolrooms.engine.failures import Denied, NotFound, Usage
from toolrooms.engine.text import clean, shorten, suggestion
from toolrooms.world.call import Call
from toolrooms.world.dispatch.placeholders import Given
from toolrooms.world.dispatch.syntax import Syntax
from toolrooms.world.runs.question_types import TYPES
from toolrooms.world.runs.question_types.question_type import Belief, QuestionType
from toolrooms.world.verb import Verb
from toolrooms.world.view import Line, Result

ANSWERING = ("forecast", "answer", "next_day")
"""The verbs that a run may still use once it has reached its limit of calls."""
_SHAPES = tuple(dict.fromkeys(one.argument for one in TYPES.values()))
_REASON = {"default": "", "description": "Why, in a few sentences.", "type": "string"}
_TEXT = {"description": "The answer alone, with no sentence around it.", "type": "string"}
_ITEM = {"description": "The name of the question that this is for.", "type": "string"}


class Asked(NamedTuple):
    """What a run knows of a question: enough to check a forecast, and never the outcome."""

    item: str = ""
    type: str = "binary"
    options: tuple[str, ...] = ()


class Forecast(Result):
    """It has one of `probability`, `probabilities` and `quantiles`."""

    probability: float | None = None
    probabilities: dict[str, float] | None = None
    quantiles: dict[str, float] | None = None
    reason: str
    item: str = ""

    @property
    def belief(self) -> Belief:
        return self.probabilities or self.quantiles or self.probability or 0.0

    def lines(self) -> Sequence[Line]:
        return [Line(f"Your forecast is {as_typed(self.belief)}. A later one would replace it.")]


class DatedForecast(NamedTuple):
    asof: datetime
    """The visitor's time lock when it was made, or with no lock, the time."""
    forecast: Forecast


class Forecasts:
    """A run's questions and what it has forecast. With none, it takes one probability."""

    def __init__(self, asked: Iterable[Asked] = ()) -> None:
        self.asked = {one.item: one for one in asked} or {"": Asked()}
        self.why_closed: Callable[[str], str | None] = lambda item: None
        """For a run in which time passes: the refusal, if that item takes no forecast now."""
        self.made: dict[str, list[DatedForecast]] = {}
        """By item, oldest first. Of those made on one date, only the last is kept."""
        self.last: Forecast | None = None

    def meant(self, item: object) -> Asked:
        if item is None and len(self.asked) == 1:
            item = next(iter(self.asked))
        if (found := self.asked.get(str(item))) is None:
            names = [name for name in self.asked if not self.why_closed(name)]
            listed = f" The items: {shorten(', '.join(names), 500)}." if any(names) else ""
            if item is None:
                raise Usage(f"Say which question with item:NAME.{listed}")
            name = shorten(clean(str(item)), 80)
            raise NotFound(f"There is no item {name}.{suggestion(name, names) or listed}")
        if refusal := self.why_closed(found.item):
            raise Denied(refusal)
        return found

    def keep(self, forecast: Forecast, asof: datetime) -> Forecast:
        made = self.made.setdefault(forecast.item, [])
        if made and made[-1].asof == asof:
            made.pop()
        made.append(DatedForecast(asof, forecast))
        self.last = forecast
        return forecast


def as_typed(belief: Belief) -> str:
    if isinstance(belief, dict):
        return " ".join(f"{name}={figure:.12g}" for name, figure in belief.items())
    return f"{belief:.12g}"


def verbs_for(asked: Collection[Asked]) -> tuple[Verb, ...]:
    """A run's `forecast` and `answer` verbs, with only the arguments that its questions need."""
    types = tuple(TYPES[name] for name in sorted({one.type for one in asked} or {"binary"}))
    several = len(asked) > 1
    forecast = _forecast_verb(types, several)
    return (forecast, _answer_verb(several)) if asked else (forecast,)


@cache
def _forecast_verb(types: tuple[QuestionType, ...], several: bool) -> Verb:
    shapes = {one.argument: one.schema for one in types}
    wanted = "; or ".join(one.wanted for one in types)
    return _verb(
        "forecast",
        _forecast,
        f"Give {wanted}. The last one counts.",
        f"{' | '.join(one.syntax for one in types)} [<reason>]",
        shapes | {"reason": _REASON},
        list(shapes) if len(shapes) == 1 else [],
        several,
    )


@cache
def _answer_verb(several: bool) -> Verb:
    about = "Give one answer, as a forecast of it with certainty. The last one counts."
    inputs = {"text": _TEXT, "reason": _REASON}
    return _verb("answer", _answer, about, "<text> [reason:...]", inputs, ["text"], several)


def _verb(
    name: str,
    handler: Any,
    about: str,
    syntax: str,
    inputs: dict[str, Any],
    required: list[str],
    several: bool,
) -> Verb:
    if several:
        syntax, required = f"item:<name> {syntax}", ["item", *required]
        inputs = {"item": _ITEM} | inputs
    schema = {"additionalProperties": False, "properties": inputs, "required": required}
    return Verb(
        name,
        handler,
        about,
        returns=Forecast,
        safe=True,
        changes=True,
        destructive=False,
        built_in=True,
        parts={"forecasts": Forecasts},
        schema=schema | {"type": "object"},
        syntax=syntax,
    )


async def _forecast(call: Call, given: Given, forecasts: Forecasts) -> Forecast:
    values, line = _arguments(call, given, (*_SHAPES, "reason"))
    asked = forecasts.meant(values.get("item"))
    kind, reason = TYPES[asked.type], values.get("reason", "")
    try:
        if wrong := [name for name in _SHAPES if name in values and name != kind.argument]:
            raise ValueError(f"this question takes {kind.argument}, not {wrong[0]}")
        if line and kind.argument not in values:
            values[kind.argument], line = kind.split(line)
        if kind.argument not in values:
            raise ValueError(f"it has no {kind.argument}")
        belief = kind.check(values[kind.argument], asked.options)
    except ValueError as error:
        raise _refused(error, asked, forecasts) from None
    return _keep(call, forecasts, asked, belief, f"{line} {reason}")


async def _answer(call: Call, given: Given, forecasts: Forecasts) -> Forecast:
    values, line = _arguments(call, given, ("text", "reason"))
    asked, text = forecasts.meant(values.get("item")), values.get("text", line)
    if text == "" or isinstance(text, dict | list):
        raise Usage(f"Give one answer. Usage: {call.verb.usage}")
    try:
        belief = TYPES[asked.type].certain(str(text).strip(), asked.options)
    except ValueError as error:
        raise _refused(error, asked, forecasts) from None
    return _keep(call, forecasts, asked, belief, str(values.get("reason", "")))


def _arguments(call: Call, given: Given, names: Sequence[str]) -> tuple[dict[str, Any], str]:
    """The named arguments, and the rest of the typed line."""
    names = (*names, "item")
    if given.named is None:
        values = Syntax(names, rest="line").read(given.line, given.placeholders)
        return values, values.pop("line").strip()
    if unknown := [name for name in given.named if name not in names]:
        name = shorten(clean(unknown[0]), 40)
        raise Usage(f"{call.verb.name} has no argument {name}. Usage: {call.verb.usage}")
    return {name: value for name, value in given.named.items() if value not in (None, "", {})}, ""


def _refused(error: ValueError, asked: Asked, forecasts: Forecasts) -> Usage:
    kind = TYPES[asked.type]
    example = kind.example(asked.options)
    item = {"item": asked.item} if len(forecasts.asked) > 1 else {}
    named = json.dumps(item | {kind.argument: example}, ensure_ascii=False)
    typed = f"item:{json.dumps(asked.item, ensure_ascii=False)} " if item else ""
    return Usage(
        f"Not recorded: {error}. For example: `forecast {typed}{as_typed(example)}`, "
        f"or by name, {named}"
    )


def _keep(call: Call, forecasts: Forecasts, asked: Asked, belief: Belief, reason: str) -> Forecast:
    fields = {TYPES[asked.type].argument: belief, "reason": clean(reason).strip()}
    forecast = Forecast.model_validate(fields | {"item": asked.item})
    lock = call.world.time_lock(call.entity, call.room)
    return forecasts.keep(forecast, lock or call.world.clock.now())
