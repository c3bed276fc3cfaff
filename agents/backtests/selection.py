"""Which items a backtest asks, on which dates, in what order, and which share a run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from hashlib import sha256

from toolrooms.agents.backtests.items import BacktestItem, BacktestItems
from toolrooms.engine.bounds import earliest, parse_instant, read_time, show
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


def on_open_dates(items: BacktestItems, now: datetime) -> BacktestItems:
    """Each question once. One with no `asof` is locked at its `open_date`, if it has one.

    Raises SetupError for one that resolves on a date, but has none at which to lock it.
    """
    kept, undated, left_out = [], [], items.left_out.copy()
    for item in items.kept:
        ends = earliest(*map(read_time, (item.resolution_date, item.close_date)))
        if item.asof or item.live or not (item.open_date or ends):
            kept.append(item)
        elif not item.open_date:
            undated.append(item)
        else:
            # As in an episode, it opens no earlier than its price, which tells of that date.
            opens = max(parse_instant(date) for date in (item.open_date, item.price_date) if date)
            if opens > now:
                left_out["opens in the future"] += 1
            elif ends and opens > ends:
                left_out["opens after it resolves or closes"] += 1
            else:
                kept.append(replace(item.with_dated_price(), asof=opens))
    if undated:
        raise SetupError(
            f"Questions that resolve or close on a date, but have no asof or open_date: "
            f"{len(undated):,}, such as {shorten(undated[0].item, 60)}. With no time lock, their "
            "agent could read how they turned out. Give each an asof or open_date, or run them "
            "with --episode START..END. To ask them as plain questions, take those dates out."
        )
    if not kept:
        why = "".join(f" Left out: {n:,} ({reason})." for reason, n in left_out.items())
        raise SetupError(f"There is no question to run.{why}")
    return replace(items, kept=kept, left_out=left_out)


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
    """The items from these sources, or all if none is named. Raises SetupError if unknown."""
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
    """A deterministic shuffle in which every prefix has each source in proportion."""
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
    """Group items by question and `asof`. Two `asof` dates in one run would leak the later."""
    groups = defaultdict[object, list[BacktestItem]](list)
    for item in items:
        groups[item.source, item.id, item.asof, item.live].append(item)
    return [sorted(group, key=lambda item: item.item) for group in groups.values()]
