"""The `watch` kit: searches that are asked again every so often."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from toolrooms.engine.bounds import Instant, from_unix
from toolrooms.engine.failures import NotFound, Usage
from toolrooms.engine.intervals import interval
from toolrooms.engine.search_providers.provider import Hit, Sort
from toolrooms.engine.text import OneLine, shorten
from toolrooms.world.call import Call
from toolrooms.world.dispatch.limits import check_may_outlast
from toolrooms.world.rooms.board.verbs import board_in, check_own, stamp_of
from toolrooms.world.rooms.search.hits import Engines
from toolrooms.world.rooms.watch.replies import Destination, WatchList, WatchRun, WatchView
from toolrooms.world.rooms.watch.watches import Watch, Watches
from toolrooms.world.state.entity import LastSearch, ShownHit
from toolrooms.world.verb import Args, Number, Positional, Verb, verb
from toolrooms.world.view import Said

SHORTEST = "15m"
MAX_HITS = 20
FIRST_LISTED = 8


def _unbounded(query: str) -> str:
    if re.search(r"(?<!\S)(before|asof):", query, re.IGNORECASE):
        raise ValueError("a watch looks for what is new, so it takes no before: or asof:")
    return query


class WatchArgs(Args):
    query: Annotated[OneLine, Positional(rest=True), AfterValidator(_unbounded)] = Field(
        description="What to search for."
    )
    every: Annotated[str, interval(SHORTEST)] = Field(
        "6h", description=f"How often, as in 30m, 6h or 1d; at least {SHORTEST}."
    )
    to: Destination | None = Field(None, description="board or tell; the board if there is one.")
    engine: Engines = Field("", max_length=400)
    after: Instant | None = Field(None, description="Nothing earlier, nor anything undated.")
    sort: Sort | None = Field(None, description="`date` for newest first.")
    lang: OneLine = Field("", max_length=20, description="Only this language, such as `de`.")
    limit: int | None = Field(
        None, ge=1, le=MAX_HITS, description="Look only at so many of the best."
    )


@verb("watch add", tool=True, changes=True)
async def add(call: Call, args: WatchArgs, watches: Watches) -> WatchRun:
    """Search now, and again every so often. Only hits that are new are then reported."""
    check_own(call, "Watches are")
    check_may_outlast(call)
    has_board = board_in(call.world.layout, call.room, call.entity) is not None
    if args.to == "board" and not has_board:
        raise Usage("This room has no board. Use to:tell.")
    options = args.model_dump(mode="json", exclude={"query", "every", "to"}, exclude_defaults=True)
    watch = Watch(
        owner=call.entity.id,
        room=call.room.id,
        generation=call.room.spec.generation,
        query=args.query,
        options={name: str(value) for name, value in options.items()},
        every=args.every,
        to=args.to or ("board" if has_board else "tell"),
        stamp=stamp_of(call),
    )
    watch, hits = await watches.add(call, watch)
    return _shown(call, watches, watch, hits, first=True)


@verb("watch list")
async def list_(call: Call, args: Args, watches: Watches) -> WatchList:
    """List your watches in every room, with any source that is failing."""
    return WatchList(watches=[_view(call, watches, watch) for watch in _own(call, watches)])


class OneArgs(Args):
    number: Number


@verb("watch run", tool=True, changes=True)
async def run(call: Call, args: OneArgs, watches: Watches) -> WatchRun:
    """Run a watch of yours now, and see what is new."""
    check_may_outlast(call)
    watch, hits = await watches.run(_numbered(call, watches, args.number).key, call)
    return _shown(call, watches, watch, hits, first=False)


def _shown(call: Call, watches: Watches, watch: Watch, hits: list[Hit], first: bool) -> WatchRun:
    listed = hits[:FIRST_LISTED] if first else hits
    numbered = (ShownHit(hit.url, hit.title, hit.published, call.used) for hit in listed)
    call.entity.last_search = LastSearch(watch.bound, tuple(numbered))
    view = _view(call, watches, watch)
    return WatchRun(watch=view, first=first, results=listed, total=len(hits), asof=watch.bound)


@verb("watch stop", changes=True, destructive=True)
async def stop(call: Call, args: OneArgs, watches: Watches) -> Said:
    """End a watch of yours. What it reported stays."""
    watch = _numbered(call, watches, args.number)
    await watches.stop(watch)
    return Said(text=f"Stopped watch {watch.number}: {shorten(watch.query, 100)}")


def _own(call: Call, watches: Watches) -> list[Watch]:
    check_own(call, "Watches are")
    lock, room = call.bound, call.session.limits.room
    own = [watch for watch in watches.of(call.entity.id) if room in (None, watch.room)]
    return [watch for watch in own if not lock or watch.stamp <= lock]


def _numbered(call: Call, watches: Watches, number: int) -> Watch:
    for watch in _own(call, watches):
        if watch.number == number:
            return watch
    raise NotFound(f"You have no watch {number}. watch list shows yours.")


def _view(call: Call, watches: Watches, watch: Watch) -> WatchView:
    job = None if call.bound else watches.scheduler.jobs.get(watch.key)
    return WatchView(
        **dict(watch) | {"last_run": watch.last_run if job else None},
        next_run=from_unix(job.due) if job else None,
    )


def watch_commands() -> list[Verb]:
    return [add, list_, run, stop]
