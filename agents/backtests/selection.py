"""Which items a backtest asks, on which dates, in what order, and which share a run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from hashlib import sha256

from toolrooms.agents.backtests.items import BacktestItem, BacktestItems
from toolrooms.engine.bounds import earliest, read_time, show
from toolrooms.engine.failures import SetupError
from toolrooms.engine.intervals import seconds_in
from toolrooms.engine.text import shorten

MAX_ITEMS = 1_000_000


def step_of(every: str) -> timedelta:
    try:
        if (seconds := seconds_in(every)) < 3600:
            raise ValueError("it must be at least 1h")
    except ValueError as error:
        raise SetupError(f"--every {shorten(every, 40)}: {error}.") from None
    return timedelta(seconds=round(seconds))


def on_each_date(
    items: BacktestItems,
    every: str,
    now: datetime,
    span: tuple[datetime, datetime] | None = None,
) -> BacktestItems:
    """Each question once for each date on which it is open, counted from its own first date.

    With a `span`, the dates are counted from its start and go no further than its end.
    """
    kept: dict[str, BacktestItem] = {}
    left_out, step = items.left_out.copy(), step_of(every)
    for item in sorted(items.kept, key=lambda item: (item.asof is not None, item.asof)):
        name = item.id if items.question_set is None else item.item
        if not (dated := [item] if item.live else list(_dated(item, name, step, now, span))):
            left_out["open on no date of --every"] += 1
        kept.update((one.item, one) for one in dated)  # A later row of one id has a later price.
        if len(kept) > MAX_ITEMS:
            raise SetupError(f"--every {every} makes over {MAX_ITEMS:,} items. Take longer steps.")
    if not kept:
        raise SetupError(f"No question is open on any date of --every {every}.")
    return replace(items, kept=list(kept.values()), left_out=left_out)


def _dated(
    item: BacktestItem,
    name: str,
    step: timedelta,
    now: datetime,
    span: tuple[datetime, datetime] | None,
) -> Iterator[BacktestItem]:
    opens = item.asof or read_time(item.open_date)
    ends = earliest(*map(read_time, (item.resolution_date, item.close_date, item.resolved_on)))
    if not (span or (opens and ends)):
        lacks = "resolution_date" if opens else "asof"
        raise SetupError(
            f"--every asks a question from its asof until its resolution_date, and "
            f"{shorten(item.item, 60)} has no {lacks}."
        )
    asof, last = span or (opens or now, now)
    priced = item.with_dated_price()
    while asof <= min(last, now) and not (ends and asof >= ends):
        if not (opens and asof < opens):
            yield replace(priced, item=f"{name}/{show(asof)}", asof=asof)
        asof += step


def of_sources(items: Sequence[BacktestItem], sources: Sequence[str]) -> list[BacktestItem]:
    """All of them, if no source is named. Raises SetupError for one that no item has."""
    known = {item.source.casefold(): item.source for item in items}
    wanted: set[str] = set()
    for given in sources:
        for name in [given] if given.casefold() in known else map(str.strip, given.split(",")):
            if name.casefold() not in known:
                listed = shorten(", ".join(sorted(filter(None, known.values()))), 300) or "none"
                raise SetupError(f"--source {shorten(name, 60)}: the sources are {listed}.")
            wanted.add(name.casefold())
    return [item for item in items if not wanted or item.source.casefold() in wanted]


def shuffled_across_sources(items: Sequence[BacktestItem]) -> list[BacktestItem]:
    """A fixed order, of which any beginning is a sample that holds each source in proportion."""
    sources = defaultdict[str, list[BacktestItem]](list)
    for item in sorted(items, key=lambda item: sha256(ascii(item.item).encode()).digest()):
        sources[item.source].append(item)
    places = {
        item.item: (rank / len(own), source)
        for source, own in sources.items()
        for rank, item in enumerate(own)
    }
    return sorted(items, key=lambda item: places[item.item])


def grouped(items: Sequence[BacktestItem]) -> list[list[BacktestItem]]:
    """A question's resolution dates together. Never two `asof` dates: one would show the other."""
    groups = defaultdict[object, list[BacktestItem]](list)
    for item in items:
        groups[item.source, item.id, item.asof, item.live].append(item)
    return [sorted(group, key=lambda item: item.item) for group in groups.values()]
