"""Reading a file of questions into items: a ForecastBench set, CSV or JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from toolrooms.agents.backtests.forecastbench import QuestionSet, ResolutionSet, items_of
from toolrooms.agents.backtests.items import BacktestItem, BacktestItems, fraction
from toolrooms.engine.bounds import parse_instant, show
from toolrooms.engine.corpus.inputs import tables
from toolrooms.engine.corpus.inputs.fields import field_key
from toolrooms.engine.corpus.inputs.jsonl import record_of
from toolrooms.engine.corpus.inputs.options import FIELDS, InputOptions
from toolrooms.engine.corpus.inputs.plan import file_or_pipe
from toolrooms.engine.corpus.inputs.reading import Reading
from toolrooms.engine.corpus.inputs.streams import BadFile, whole_lines
from toolrooms.engine.failures import SetupError
from toolrooms.engine.text import one_line, shorten
from toolrooms.engine.validation import explain

MAX_CHARS = 256_000_000
MAX_ID_CHARS = 300
_JSON_LINES = re.compile(r"\s*(?:(?:#|//).*\s+)*+[{[]")
_BLANK = {"", "-", "n/a", "#n/a", "na", "nan", "none", "null"}
_OUTCOMES = {"yes": 1, "y": 1, "true": 1, "no": 0, "n": 0, "false": 0}
_COLUMNS = ("id", "question", "asof", "background", "outcome", "market_price", "source")
_OPTIONS = InputOptions(FIELDS | {"text": ("question",), "docid": ("id",)})

M = TypeVar("M", bound=BaseModel)
Records = Iterator[tuple[int, Mapping[str, Any] | ValueError]]


def read_items(
    path: Path, resolutions: Path | None, now: datetime, encoding: str = ""
) -> BacktestItems:
    """The items to run, and what was left out. Raises SetupError."""
    with _reading(path, encoding) as reading:
        text = _text(reading)
        if _is_set(text, "resolutions"):
            raise SetupError(f"{path} is a resolution set: give it with --resolutions.")
        if _is_set(text, "questions"):
            items = _forecastbench(_parsed(text, QuestionSet), resolutions)
        elif resolutions:
            raise SetupError(
                f"--resolutions is for ForecastBench sets. Give {path} an outcome column."
            )
        else:
            is_json = _JSON_LINES.match(text) or ".jsonl" in path.suffixes
            items = _own(_json_lines(text) if is_json else tables.records(reading), path)
    if future := sum(item.asof > now for item in items.kept):
        items.left_out["asof is in the future"] = future
        items.kept = [item for item in items.kept if item.asof <= now]
    for name, times in Counter(item.item for item in items.kept).most_common(1):
        if times > 1:
            raise SetupError(f"{path} has the question {shorten(name, 80)} {times} times.")
    if not items.kept:
        why = "".join(f" Left out: {n:,} ({reason})." for reason, n in items.left_out.items())
        raise SetupError(f"{path} has no question to run.{why}")
    return items


@contextmanager
def _reading(path: Path, encoding: str = "") -> Iterator[Reading]:
    try:
        with TemporaryDirectory(prefix="toolrooms-") as folder:
            yield Reading(file_or_pipe(path, Path(folder)), replace(_OPTIONS, encoding=encoding))
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    except BadFile as error:
        fault = str(error).partition("; name it with --field")[0]
        raise SetupError(f"Cannot read {path}: {fault}.") from None


def _text(reading: Reading) -> str:
    parts, size = [], 0
    for line in whole_lines(reading):
        if (size := size + len(line)) > MAX_CHARS:
            raise BadFile(f"it is over {MAX_CHARS:,} characters")
        parts.append(line)
    return "".join(parts)


def _is_set(text: str, key: str) -> bool:
    """Inside a JSON string its quotation marks would be escaped."""
    return text.lstrip().startswith("{") and '"forecast_due_date"' in text and f'"{key}"' in text


def _parsed(text: str, into: type[M]) -> M:
    try:
        return into.model_validate(json.loads(text))
    except ValidationError as invalid:
        raise BadFile(explain(invalid)) from None
    except (ValueError, RecursionError) as error:
        raise BadFile(f"it is not whole JSON ({error})") from None


def _forecastbench(questions: QuestionSet, path: Path | None) -> BacktestItems:
    if path is None:
        return items_of(questions, None)
    with _reading(path) as reading:
        resolutions = _parsed(_text(reading), ResolutionSet)
    asked, resolved = questions.forecast_due_date, resolutions.forecast_due_date
    if resolved and resolved != asked:
        raise SetupError(f"{path} resolves the round of {show(resolved)}, not of {show(asked)}.")
    return items_of(questions, resolutions)


def _json_lines(text: str) -> Records:
    for number, line in enumerate(text.split("\n"), 1):
        if (line := line.strip()) and not line.startswith(("#", "//")):
            try:
                yield number, record_of(line)
            except ValueError as error:
                yield number, error


def _own(records: Records, path: Path) -> BacktestItems:
    found = []
    for number, record in records:
        try:
            if isinstance(record, ValueError):
                raise record
            found.append(_item(record))
        except ValueError as error:
            raise SetupError(f"{path}, line {number}: {error}.") from None
    times = Counter(item.id for item in found)
    # One question may be asked on several dates.
    found = [
        replace(item, item=f"{item.id}/{show(item.asof)}") if times[item.id] > 1 else item
        for item in found
    ]
    resolved = [item for item in found if item.outcome is not None] or found
    return BacktestItems(resolved, +Counter({"no outcome": len(found) - len(resolved)}))


def _item(record: Mapping[str, Any]) -> BacktestItem:
    """Other columns are dropped, since one may give the answer away."""
    named = {field_key(key).replace("as_of", "asof"): value for key, value in record.items()}
    cells = dict.fromkeys(_COLUMNS, "")
    for name in _COLUMNS:
        if isinstance(value := named.get(name), dict | list):
            raise ValueError(f"its {name} must be text or a number")
        if value is not None:
            cells[name] = str(value).strip()
    for name in ("id", "question", "asof"):
        if not cells[name]:
            raise ValueError(f"it has no {name}")
    if len(name := one_line(cells["id"])) > MAX_ID_CHARS:
        raise ValueError(f"its id is over {MAX_ID_CHARS} characters")
    try:
        asof = parse_instant(cells["asof"])
    except ValueError as error:
        raise ValueError(f"asof: {error}") from None
    return BacktestItem(
        item=name,
        id=name,
        question=cells["question"],
        asof=asof,
        background="" if cells["background"].lower() in _BLANK else cells["background"],
        source=one_line(cells["source"]),
        market_price=_price(cells["market_price"]),
        outcome=_outcome(cells["outcome"]),
    )


def _price(text: str) -> float | None:
    if text.lower() in _BLANK:
        return None
    if (price := fraction(text)) is None:
        raise ValueError(f"the market_price {text[:40]!r} is no probability, such as 0.35 or 35%")
    return price


def _outcome(text: str) -> int | None:
    if text.lower() in _BLANK:
        return None
    outcome = _OUTCOMES.get(text.lower(), fraction(text))
    if outcome not in (0, 1):
        raise ValueError(f"the outcome {text[:40]!r} is not 1, 0, yes, no, true, false or empty")
    return int(outcome == 1)
