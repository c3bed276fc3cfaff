"""Reading a file of questions into items, and choosing those that can be run."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from hashlib import sha256
from operator import attrgetter
from pathlib import Path

from toolrooms.agents.backtests import forecastbench
from toolrooms.agents.backtests.cells import Cells
from toolrooms.agents.backtests.items import BacktestItem, BacktestItems
from toolrooms.agents.backtests.question_files import QuestionFile, opened
from toolrooms.engine.bounds import show
from toolrooms.engine.corpus.inputs.options import check_date_format
from toolrooms.engine.failures import SetupError
from toolrooms.engine.text import one_line, shorten

# A folder stores the digest of these, so adding one needs a new format.
_ASKED = attrgetter(
    *("item", "id", "question", "asof", "live", "type", "options", "background"),
    *("resolution_criteria", "answer_type", "source", "open_date", "close_date"),
    *("resolution_date", "market_price", "price_date", "gold_docs"),
)


def read_items(
    path: Path, resolutions: Path | None, now: datetime, encoding: str = "", date_format: str = ""
) -> BacktestItems:
    """The items to run, and what was left out. Raises SetupError."""
    return runnable(read_questions(path, resolutions, encoding, date_format), path, now)


def read_questions(
    path: Path,
    resolutions: Path | None = None,
    encoding: str = "",
    date_format: str = "",
) -> BacktestItems:
    """All the file's items. Raises SetupError."""
    with opened(path, encoding) as file:
        if file.is_set("resolutions"):
            raise SetupError(f"{path} is a resolution set: give it with --resolutions.")
        if file.is_set("questions"):
            items = forecastbench.items_of(file.parsed(forecastbench.QuestionSet), resolutions)
        elif resolutions:
            raise SetupError(
                f"--resolutions is for ForecastBench sets. Give {path} an outcome column."
            )
        else:
            items = own_items(file, path, date_format, {})
    for name, times in Counter(item.item for item in items.kept).most_common(1):
        if times > 1:
            raise SetupError(f"{path} has the question {shorten(name, 80)} {times} times.")
    items.digest = sha256(ascii(list(map(_ASKED, items.kept))).encode()).hexdigest()
    return items


def runnable(items: BacktestItems, path: Path, now: datetime) -> BacktestItems:
    """The items that can run. If any has an outcome, past ones need one. Raises SetupError."""
    any_resolved = items.why_unresolved or any(item.outcome is not None for item in items.kept)
    kept, left_out = [], items.left_out.copy()
    for item in items.kept:
        if items.question_set is not None and item.asof and item.asof.date() == now.date():
            kept.append(replace(item, live=True, live_until=item.asof + timedelta(days=1)))
        elif item.live:
            kept.append(item.at(now))
        elif any_resolved and item.outcome is None:
            left_out[items.why_unresolved.get(item.item, "no outcome")] += 1
        elif item.asof and item.asof > now:
            left_out["asof is in the future"] += 1
        else:
            kept.append(item)
    if not kept:
        why = "".join(f" Left out: {n:,} ({reason})." for reason, n in left_out.items())
        raise SetupError(f"{path} has no question to run.{why}")
    return replace(items, kept=kept, left_out=left_out)


def own_items(
    file: QuestionFile, path: Path, date_format: str, types: Mapping[str, str]
) -> BacktestItems:
    """The items of a file in our own format. `types` gives the types of ids already asked."""
    check_date_format(date_format)
    read: list[tuple[str, Cells, str | None]] = []
    for place, record in file.records():
        with _at(path, place):
            if isinstance(record, ValueError):
                raise record
            cells = Cells(record, date_format)
            read.append((place, cells, types.get(cells.id()) or cells.type()))
    inferred = {kind for _, _, kind in read} - {None, "choice"}
    usual = next(iter(inferred)) if len(inferred) == 1 else None
    found = []
    for place, cells, kind in read:
        with _at(path, place):
            if kind == "binary" and "number" in inferred and not types and cells.may_be_a_count():
                kind = "number"
            found.append(cells.item(kind or usual or "binary"))
    times = Counter(item.id for item in found)
    items = BacktestItems([_named_by_date(item) if times[item.id] > 1 else item for item in found])
    # Such a column never reaches the agent, since it may give the answer away.
    if unused := dict.fromkeys(name for _, cells, _ in read for name in cells.unused()):
        items.warnings.append(f"Columns not used: {shorten(one_line(', '.join(unused)), 1000)}.")
    return items


def _named_by_date(item: BacktestItem) -> BacktestItem:
    """Add the date to an item's name, since one id may be asked on several dates."""
    when = "now" if item.live else item.asof and show(item.asof)
    return replace(item, item=f"{item.id}/{when}") if when else item


@contextmanager
def _at(path: Path, place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise SetupError(f"{path}, {place}: {error}.") from None
