"""episode.jsonl: what each agent did on each finished day, from which an episode resumes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path

from pydantic import BaseModel, ValidationError

from toolrooms.agents.backtests.results import Cause
from toolrooms.engine.bounds import Instant
from toolrooms.engine.failures import SetupError
from toolrooms.engine.storage.append_log import read_log
from toolrooms.world.rooms.board.entries import Addition, BoardId, Boards, NewEntry
from toolrooms.world.rooms.board.replies import EntrySource
from toolrooms.world.runs.forecast import Forecast
from toolrooms.world.runs.run import Run
from toolrooms.world.standing import Standing

FORMAT = 1


class LoggedForecast(Forecast):
    asof: Instant


class LoggedNote(BaseModel, defer_build=True):
    author: str
    stamp: Instant
    text: str
    source: EntrySource | None


class NoteChanges(BaseModel, defer_build=True):
    removed: list[int] = []
    """Zero-based positions in the previous day's list of entries."""
    added: list[LoggedNote] = []


class DayLived(BaseModel, defer_build=True):
    """One agent's day, or under the name `team`, what was done with the team's board."""

    agent: str
    day: Instant
    forecasts: list[LoggedForecast] = []
    notes: NoteChanges = NoteChanges()
    turns: list[str] = []
    calls: int = 0
    seconds: float = 0
    degraded: list[str] = []
    unrecorded: int = 0
    inexact: str = ""
    left: bool = False
    """Whether the agent exited on this day, on its own or by a `failure`."""
    failure: Cause | None = None
    detail: str = ""


def read_days(path: Path) -> defaultdict[str, list[DayLived]]:
    """Each agent's days, oldest first. A repeated day replaces that day and all later ones."""
    found = defaultdict[str, list[DayLived]](list)
    try:
        for _, line in read_log(path, FORMAT) if path.exists() else ():
            for lived in map(DayLived.model_validate, line["agents"]):
                earlier = found[lived.agent]
                while earlier and earlier[-1].day >= lived.day:
                    earlier.pop()
                earlier.append(lived)
    except (ValidationError, KeyError):
        raise SetupError(f"{path} is damaged: a line is no day of an episode.") from None
    return found


class LoggedBoard:
    """Logs and restores a notebook or team board, since an episode's store is temporary."""

    def __init__(self, board: BoardId, runs: Sequence[Run]) -> None:
        """`runs` are the runs of the agents that write on the board."""
        self._board, self._boards = board, runs[0].dispatcher.part(Boards)
        self._authors = {run.visitor.name: run for run in runs}
        self._logged: list[str] = []

    async def changes(self) -> NoteChanges:
        """The entries added and removed since the last call."""
        entries, _ = await self._boards.page(self._board, None, "", slice(None), newest_first=False)
        before, known = self._logged, set(self._logged)
        self._logged = [entry.id for entry in entries]
        kept = set(self._logged)
        return NoteChanges(
            removed=[place for place, entry in enumerate(before) if entry not in kept],
            added=[LoggedNote(**dict(entry)) for entry in entries if entry.id not in known],
        )

    async def restore(self, days: Iterable[DayLived]) -> None:
        notes: list[LoggedNote] = []
        for lived in days:
            notes = [note for place, note in enumerate(notes) if place not in lived.notes.removed]
            notes += lived.notes.added

        for (name, stamp), own in groupby(notes, lambda note: (note.author, note.stamp)):
            run, drafts = self._authors[name], [NewEntry(note.text, note.source) for note in own]
            room, nobody = run.world.layout.rooms[run.room], Standing(parties=())
            await self._boards.add(Addition(self._board, run.visitor, stamp, drafts, room, nobody))
        await self.changes()
