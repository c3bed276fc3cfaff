"""What evidence a run's agent was shown, and which sources failed it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import unquote

from toolrooms.engine.bounds import show
from toolrooms.engine.corpus.documents import url_key
from toolrooms.engine.failures import Failure
from toolrooms.engine.scope import within
from toolrooms.engine.search.registry import corpus_names
from toolrooms.engine.text import shorten
from toolrooms.world.layout import Room
from toolrooms.world.runs.run import Run, RunCall

if TYPE_CHECKING:
    from toolrooms.engine.corpus.segments.index import Index

_FAULTS = ("upstream_failed", "spend_cap", "rate_limited", "internal", "script_failed")

T = TypeVar("T")


def corpora_of(room: Room) -> list[str]:
    return corpus_names(room.engines)


async def gaps(run: Run) -> list[str]:
    """Why a run's forecast is degraded. Empty results and corrected mistakes do not count."""
    found = list(dict.fromkeys(_faults(run.calls))) or list(_all_refused(run))
    if (asof := run.asof) and not any(_addresses(run.calls)):
        begins_later = await _ask_corpora(
            run, "begins later", bool, lambda index: (index.facts.first or asof) > asof
        )
        for name in filter(begins_later.get, begins_later):
            found.append(f"The corpus {name} holds nothing as early as {show(asof)}.")
    return found


async def recall(run: Run, gold_docs: Sequence[str]) -> float | None:
    """The share of `gold_docs` (ids or URLs) that the run saw as hits or read as pages."""
    if not (wanted := set(gold_docs)):
        return None
    addresses = set(_addresses(run.calls))
    ids = {unquote(url.split("/", 3)[-1]) for url in addresses if url.startswith("corpus://")}
    keys = set(map(url_key, [*addresses, *ids]))

    async def was_shown(gold: str) -> bool:
        if gold in ids or url_key(gold) in keys:
            return True
        # A corpus lists a hit by its id, but shows a page that was asked for by its address.
        names = await _ask_corpora(run, f"names of {gold}", list[str], partial(_names, gold, run))
        return any(
            docid in ids or url_key(url) in keys for docid, url in filter(None, names.values())
        )

    return sum([await was_shown(gold) for gold in sorted(wanted)]) / len(wanted)


def _names(gold: str, run: Run, index: "Index") -> list[str]:
    found = index.find(gold, run.asof) or index.find_by("url", url_key(gold), run.asof)
    return [found.docid, found.url] if found else []


async def _ask_corpora(
    run: Run, question: str, shape: type[T], read: Callable[["Index"], T]
) -> dict[str, T]:
    """Ask each corpus of the run's room. Answers are recorded, so a replay needs no corpus."""
    answers = {}
    for name in corpora_of(run.world.layout.rooms[run.room]):
        with suppress(Failure), within(run.asof):
            answers[name] = await run.world.tools.corpora.look_up(name, question, shape, read)
    return answers


def _faults(calls: Sequence[RunCall]) -> Iterator[str]:
    for call in calls:
        error, verb = call.reply["error"], shorten(call.command, 60)
        if error and error["code"] in _FAULTS:
            yield f"{verb}: {shorten(error['message'], 300)}"
        elif not error:
            if partial := call.reply["data"].get("partial"):
                yield f"{verb}: {shorten(str(partial), 300)}"
            for trouble in call.reply["trouble"]:
                if trouble["kind"] == "degraded" or trouble.get("retry_after"):
                    yield f"{verb}: {trouble['source']}: {shorten(trouble['message'], 300)}"


def _all_refused(run: Run) -> Iterator[str]:
    first = ""
    for call in run.calls:
        verb = run.dispatcher.verb_meant(run.visitor, call.command)
        if verb is None or verb.tool or verb.composed:
            if not (error := call.reply["error"]) or error["code"] == "not_found":
                return
            first = first or f"{shorten(call.command, 60)}: {shorten(error['message'], 300)}"
    if first:
        yield f"Every search was refused, the first with {first}"


def _addresses(calls: Sequence[RunCall]) -> Iterator[str]:
    def inside(data: Any) -> Iterator[str]:
        if isinstance(data, dict):
            if isinstance(url := data.get("url"), str) and data.get("text") != "":
                yield url
            data = list(data.values())
        for part in data if isinstance(data, list) else ():
            yield from inside(part)

    return inside([call.reply["data"] for call in calls if call.reply["ok"]])
