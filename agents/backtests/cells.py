"""One record of a question file, read into an item. What is wrong with it is a ValueError."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import sha256
from typing import Any

from toolrooms.agents.backtests.columns import columns_of
from toolrooms.agents.backtests.items import BacktestItem
from toolrooms.engine.bounds import parse_instant, show
from toolrooms.engine.corpus.inputs.fields import field_key
from toolrooms.engine.corpus.inputs.jsonl import DECODER
from toolrooms.engine.text import one_line
from toolrooms.world.runs.question_types import TYPES, binary, figures

MAX_ID_CHARS = 300
_BLANK = {"", "-", "n/a", "#n/a", "na", "nan", "nat", "none", "null"}
_ALSO_ANSWERS = {"None", "none", "Na", "Nat"}
_TYPE_NAMES = {"multiple_choice": "choice", "numeric": "number", "string": "text"}
_LIST_MARKS = (r"\|", r"\n", ";", r",(?!\d{3}\b)")
_YES_OR_NO = re.compile(r"\W*(will|would|is|are|was|were|do|does|did|has|have|had|can)\b", re.I)


class Cells:
    def __init__(self, record: Mapping[str, Any], date_format: str = "") -> None:
        self.columns, self._date_format = columns_of(tuple(record)), date_format
        self._values = {field: record[name] for field, name in self.columns.used.items()}
        self.question = self._text("question")
        self.options = tuple(map(figures.name_of, self._list("options", _LIST_MARKS)))
        self._declared = self._declared_type()
        self._answer_field = "outcome" if self._list("outcome") else "answer"
        self.answers = self._list(self._answer_field)
        if not self.answers and (self.options or self._declared == "text"):
            self.answers = [text for text in _ALSO_ANSWERS if self._values.get("answer") == text]

    def type(self) -> str | None:
        """The question's type, declared or inferred. None if there is no answer to infer from."""
        if self._declared or self.options:
            return self._declared or "choice"
        if self._answer_field == "outcome":
            return "binary"
        form = self._given("answer_type").lower()
        if form.startswith(("binary", "bool", "yes")):
            return "binary"
        if not self.answers:
            return ("number" if form.startswith("num") else "text") if form else None
        if all(binary.yes_or_no(answer) is not None for answer in self.answers):
            return "binary"
        numbers = set(map(figures.number, self.answers))
        if len(numbers) > 1 or None in numbers or form.startswith(("str", "text", "date")):
            return "text"
        return "binary" if numbers <= {0, 1} and not form else "number"

    def unused(self) -> list[str]:
        """The names of the columns that were not used."""
        overruled = self._answer_field == "outcome" and self._values.get("answer")
        return [*self.columns.unused, *([self.columns.used["answer"]] if overruled else [])]

    def may_be_a_count(self) -> bool:
        """Whether an answer of 0 or 1, which was taken for no or yes, could be a number."""
        said = self._declared or self._given("answer_type") or self._answer_field == "outcome"
        is_figure = self.answers and figures.number(self.answers[0]) is not None
        return bool(is_figure and not said and not _YES_OR_NO.match(self.question))

    def item(self, kind: str) -> BacktestItem:
        if not self.question:
            raise ValueError("it has no question")
        if kind == "choice" and len(set(self.options)) < max(2, len(self.options)):
            raise ValueError("a choice needs at least two options, all different: write A|B|C")
        live, name = self._given("asof").lower() == "now", self.id()
        options = self.options if kind == "choice" else ()
        try:
            outcome = TYPES[kind].outcome(self.answers, options) if self.answers else None
        except ValueError as error:
            advice = "; for another kind of question, give its type" if kind == "binary" else ""
            raise ValueError(f"the {self._answer_field} {error}{advice}") from None
        asof, priced = None if live else self._date("asof"), self._date("price_date")
        if asof and priced and priced > asof:
            raise ValueError("its price_date is after its asof")
        return BacktestItem(
            item=name,
            id=name,
            question=self.question,
            asof=asof,
            live=live,
            type=kind,
            options=options,
            background=self._given("background"),
            resolution_criteria=self._given("resolution_criteria"),
            answer_type=one_line(self._given("answer_type")),
            source=one_line(self._text("source")),
            open_date=_shown(self._date("open_date")),
            close_date=_shown(self._date("close_date")),
            resolution_date=_shown(self._date("resolution_date")),
            market_price=self._price(),
            price_date=_shown(priced),
            outcome=outcome,
            gold_docs=tuple(self._list("gold_docs", _LIST_MARKS)),
        )

    def id(self) -> str:
        """The id. With no id column it is a hash of the question, so row order does not matter."""
        if "id" not in self._values:
            return sha256(ascii([self.question, self.options]).encode()).hexdigest()[:10]
        if not (name := one_line(self._text("id"))):
            raise ValueError("it has no id")
        if len(name) > MAX_ID_CHARS:
            raise ValueError(f"its id is over {MAX_ID_CHARS} characters")
        return name

    def _declared_type(self) -> str:
        name = field_key(self._given("type"))
        if (name := _TYPE_NAMES.get(name, name)) and name not in TYPES:
            raise ValueError(f"the type {figures.quoted(name)} is not one of {', '.join(TYPES)}")
        return name

    def _text(self, field: str) -> str:
        if isinstance(value := self._values.get(field), dict | list):
            raise ValueError(f"its {field} must be text or a number")
        return "" if value is None else str(value).strip()

    def _given(self, field: str) -> str:
        """The cell's text, or "" if it is a placeholder for a missing value, such as N/A."""
        return "" if (text := self._text(field)).lower() in _BLANK else text

    def _list(self, field: str, marks: tuple[str, ...] = _LIST_MARKS[:1]) -> list[str]:
        """A cell as a list: a real one, a JSON or Python literal, or text split at a separator."""
        if not isinstance(value := self._values.get(field), list):
            text = self._given(field)
            mark = next((mark for mark in marks if re.search(mark, text)), None)
            if (value := _written_list(text)) is None:
                value = re.split(mark, text) if mark else [text]
        if any(isinstance(one, dict | list) for one in value):
            raise ValueError(f"its {field} must be a list of texts")
        return [text for one in value if one is not None and (text := str(one).strip())]

    def _date(self, field: str) -> datetime | None:
        try:
            return _instant(text, self._date_format) if (text := self._given(field)) else None
        except ValueError as error:
            advice = (
                ", or give --date-format, as in '%d/%m/%Y'" if "/" in text or "." in text else ""
            )
            raise ValueError(f"{self.columns.used[field]}: {error}{advice}") from None

    def _price(self) -> float | None:
        """A contract pays one dollar, so its price in dollars or cents is a probability."""
        if not (text := self._given("market_price")):
            return None
        if (price := figures.fraction(re.sub(r"\s*[¢c]$", "%", text.strip("$£€ ")))) is None:
            shown = figures.quoted(text)
            raise ValueError(f"the market_price {shown} is no probability, such as 0.35 or 35%")
        return price


def _written_list(text: str) -> list[Any] | None:
    if text.startswith("[") and text.endswith("]"):
        with suppress(ValueError, RecursionError):
            return list(DECODER.decode(text))
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            if re.search(r"""' +'|" +\"""", text):  # NumPy's form, whose strings Python would join.
                text = re.sub(r"""(['"])\s+(['"])""", r"\1, \2", text)
            return list(ast.literal_eval(text))
    return None


@lru_cache(4096)
def _instant(text: str, date_format: str) -> datetime:
    if re.fullmatch(r"\d{13}", text):  # pandas writes a date in JSON as Unix milliseconds.
        return parse_instant(datetime.fromtimestamp(int(text) / 1000, UTC))
    if date_format:
        with suppress(ValueError):
            return parse_instant(datetime.strptime(text, date_format))  # noqa: DTZ007
    return parse_instant(text)


def _shown(moment: datetime | None) -> str | None:
    return show(moment) if moment else None
