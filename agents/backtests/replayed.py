"""The backtest that is being replayed, against which each new item is checked."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from toolrooms.agents.backtests.folder import read_calls, read_rows
from toolrooms.agents.backtests.items import BacktestItem
from toolrooms.agents.backtests.results import ItemResult
from toolrooms.engine.bounds import read_time
from toolrooms.engine.failures import SetupError
from toolrooms.engine.storage.append_log import Record
from toolrooms.engine.text import shorten
from toolrooms.engine.upstream.recording import Recording


class _Hashes(NamedTuple):
    """Hashes of one call, kept in place of its texts, which may be large."""

    command: int
    text: int
    evidence: int
    """A hash of its hits' URLs and its page's text, which survive rewording of replies."""

    @classmethod
    def of(cls, call: Record) -> Self:
        command = json.dumps([call["command"], call["arguments"]], sort_keys=True)
        data = call["reply"]["data"]
        hits = data["results"] if isinstance(data.get("results"), list) else []
        addresses = [hit.get("url") for hit in hits if isinstance(hit, dict)]
        page = data.get("text") if "url" in data else None
        return cls(hash(command), hash(call["reply"]["text"]), hash(json.dumps([addresses, page])))


@dataclass
class Replayed:
    rows: dict[str, ItemResult] = field(default_factory=dict)
    _calls: dict[tuple[str, str], list[_Hashes]] = field(default_factory=dict)
    """By item, and in an episode by day."""
    _searched_afresh: str = ""
    """The corpora whose answers the recording lacks, since it has format 1."""
    same_task: bool = False
    """Whether the same agents get the same questions as in the recording, with no --extend."""

    @classmethod
    def read(cls, recording: Recording | None, *, exactly: bool) -> Self:
        """Load a recorded backtest. Its replies are compared with new ones only if `exactly`."""
        if recording is None:
            return cls()
        folder = recording.path.parent
        calls: dict[tuple[str, str], list[_Hashes]] = {}
        for call in read_calls(folder) if exactly else ():
            calls.setdefault((call["item"], call.get("day", "")), []).append(_Hashes.of(call))
        return cls(read_rows(folder), calls, ", ".join(recording.unrecorded_corpora))

    def as_recorded(self, item: BacktestItem) -> BacktestItem:
        """One that was live is replayed as live, on the date that its agent was then told."""
        row = self.rows.get(item.item)
        return replace(item, live=True, asof=read_time(row.asof)) if row and row.live else item

    def repeat_verdicts(self, rows: Sequence[ItemResult]) -> None:
        """Copy the judge's verdicts from the recorded rows, so they survive a change of prompt."""
        for row in rows:
            was = self.rows.get(row.item)
            if was and (was.question, was.outcome) == (row.question, row.outcome):
                known = filter(was.verdicts.__contains__, row.unjudged())
                row.verdicts |= {answer: was.verdicts[answer] for answer in known}

    def difference(self, item: str, calls: Sequence[Record], day: str = "") -> str:
        """The first command whose reply differs from the recording, until the commands diverge.

        Raises SetupError if a corpus that had to be searched afresh gave other evidence.
        """
        first = ""
        for call, was in zip(calls, self._calls.get((item, day), ()), strict=False):
            now, command = _Hashes.of(call), shorten(call["command"], 200)
            if now.command != was.command:
                break
            if self._searched_afresh and now.evidence != was.evidence:
                raise SetupError(
                    f"The recording cannot be replayed exactly: `{command}` now finds other "
                    f"evidence for {shorten(item, 60)}. It is from 0.1.0, which did not record the "
                    f"answers of the corpus {self._searched_afresh}, and this release folds copies "
                    "and splits words otherwise. Add --extend to go on with today's answers."
                )
            if now.text != was.text:
                first = first or command
        return first
