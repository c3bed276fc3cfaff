"""The world that `--corpus NAME` stands for, which needs no world file."""

from collections.abc import Iterable

from toolrooms.engine.corpus.segments.files import NAME
from toolrooms.engine.failures import Failure, SetupError
from toolrooms.engine.text import shorten
from toolrooms.engine.tools import Tools
from toolrooms.world.rooms.search.kits import search_room
from toolrooms.world.spec import WorldSpec

CORPUS_ROOM = "library"


def corpus_world(*names: str) -> WorldSpec:
    """One room, whose `find`, `archive` and `wiki` ask these corpora and nothing else."""
    if not names:
        raise SetupError("Name at least one corpus.")
    for name in names:
        if not NAME.fullmatch(name):
            raise SetupError(f"{shorten(name, 80)!r} is no corpus name: see toolrooms corpus list.")
    room = search_room(
        title="Library",
        description=f"Search {', '.join(names)} with `find`, and open a hit with `read`.",
        verbs={"search": "find", "fetch": "archive"},
        engines=[f"corpus:{name}" for name in dict.fromkeys(names)],
    )
    return WorldSpec(start=CORPUS_ROOM, rooms={CORPUS_ROOM: room})


def require_corpora(tools: Tools, names: Iterable[str], *, dated: bool) -> None:
    """Raises one SetupError at the start, where every search would otherwise fail."""
    for name in names:
        try:
            has_dates = tools.corpora.directory.is_dated(name)
        except Failure as failure:
            raise SetupError(failure.message) from None
        if dated and not has_dates:
            raise SetupError(f"The corpus {name} has no dates, so it cannot be read as of one.")
