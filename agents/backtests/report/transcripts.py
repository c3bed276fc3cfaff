"""The calls that the report shows: those of each run, or in an episode those of each day."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from math import inf

from toolrooms.agents.backtests.folder import CALLS
from toolrooms.agents.backtests.report.markup import SHOWN_CHARS, text
from toolrooms.agents.backtests.results import ItemResult
from toolrooms.engine.storage.append_log import Record

SHOWN_CALLS = 50
"""The most calls shown for one run, or one day."""
TOTAL_CHARS = 20_000_000
"""A cap on all calls' text, so that a browser can open the file. The best runs are cut first."""

Part = tuple[str, str]
"""The item under which a run's calls are filed, and the day if it is an episode's."""


class Transcripts:
    def __init__(self, rows: Sequence[ItemResult], calls: Iterable[Record]) -> None:
        """`rows` are in order of priority: the last lose their calls first."""
        self._agents = {row.group: row.agent for row in rows if row.open_on}
        self._counts = Counter[Part]()
        self._shown = defaultdict[Part, list[str]](list)
        ranks: dict[Part, int] = {}
        for row in rows:
            ranks.setdefault((row.group or row.item, ""), len(ranks))
        kept: list[tuple[int, Part]] = []  # A heap, with the lowest priority on top.
        size, cutoff = 0, inf
        for call in calls:
            part = (call["item"], call.get("day", ""))
            self._counts[part] += 1
            rank = ranks.setdefault(part, len(ranks))
            if rank >= cutoff or self._counts[part] > SHOWN_CALLS:
                continue
            if part not in self._shown:
                heappush(kept, (-rank, part))
            self._shown[part].append(shown := _call(call))
            size += len(shown)
            while size > TOTAL_CHARS:
                _, dropped = heappop(kept)
                size, cutoff = size - sum(map(len, self._shown.pop(dropped))), ranks[dropped]

    def of(self, item: str, day: str = "") -> str:
        shown, count = self._shown.get((item, day), []), self._counts[item, day]
        rest = f'<p class="dim">All {count:,} calls are in {CALLS}.</p>'
        return "".join(shown) + (rest if count > len(shown) else "")

    def days(self) -> Iterator[str]:
        days = defaultdict[str, list[str]](list)
        for item, day in self._counts:
            if day:
                days[item].append(day)
        if days:
            yield "<h2>Day by day</h2>"
        for item, own in days.items():
            agent = text(self._agents.get(item, item))
            yield f"<details><summary>{agent}: the calls of {len(own):,} days</summary>"
            for day in own:
                heading = f"{text(day)} <small>{self._counts[item, day]:,} calls</small>"
                yield f"<details><summary>{heading}</summary>{self.of(item, day)}</details>\n"
            yield "</details>"


def _call(call: Record) -> str:
    arguments = json.dumps(call["arguments"], ensure_ascii=False) if call["arguments"] else ""
    typed, reply = f"{call['command']} {arguments}".rstrip(), call["reply"]["text"]
    rest = f"\n[The rest is in {CALLS}.]" if len(reply) > SHOWN_CHARS else ""
    style = "" if call["reply"]["ok"] else ' class="refused"'
    return f"<pre{style}><b>&gt; {text(typed, 500)}</b>\n{text(reply)}{rest}</pre>"
