"""The backtest that is being replayed, against which each new item is checked."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from toolrooms.agents.backtests.folder import read_calls, read_rows
from toolrooms.agents.backtests.items import ItemResult
from toolrooms.engine.storage.append_log import Record
from toolrooms.engine.text import shorten


@dataclass
class Replayed:
    rows: dict[str, ItemResult] = field(default_factory=dict)
    _calls: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    """By item, the hashes of each command and of its reply, since the texts may be large."""

    @classmethod
    def read(cls, folder: Path | None, *, exactly: bool) -> Self:
        """Unless it is to be repeated `exactly`, no reply counts as different."""
        if folder is None:
            return cls()
        replayed = cls(read_rows(folder))
        for call in read_calls(folder) if exactly else ():
            replayed._calls.setdefault(call["item"], []).append(_hashes(call))
        return replayed

    def difference(self, item: str, calls: Sequence[Record]) -> str:
        """The first command that got another reply, for as long as the agent repeated itself."""
        for call, (asked, told) in zip(calls, self._calls.get(item, ()), strict=False):
            command, reply = _hashes(call)
            if command != asked:
                break
            if reply != told:
                return shorten(call["command"], 200)
        return ""


def _hashes(call: Record) -> tuple[int, int]:
    command = json.dumps([call["command"], call["arguments"]], sort_keys=True)
    return hash(command), hash(call["reply"]["text"])
