"""Pinning a backtest's corpora as they were at its start, and checking that they are unchanged."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from datetime import datetime
from typing import TYPE_CHECKING

from toolrooms.engine.bounds import parse_instant, show
from toolrooms.engine.corpus.segments.files import FORMAT
from toolrooms.engine.failures import Failure, SetupError
from toolrooms.engine.tools import Tools
from toolrooms.engine.upstream.recording import Recording

if TYPE_CHECKING:
    from toolrooms.engine.corpus.segments.index import Index


class HeldCorpora:
    """`last_date` is the latest date visited. A digest at that date covers all earlier ones."""

    def __init__(self, tools: Tools, last_date: datetime, holds: ExitStack) -> None:
        self._directory, self._recorder = tools.corpora.directory, tools.recorder
        self._last_date, self._holds = last_date, holds
        self._held: dict[str, Index] = {}
        self._used: set[str] = set()
        self._replayed: set[str] = set()
        self._opening = asyncio.Lock()

    async def open(self, name: str) -> "Index":
        """The pinned index. Its first use records a digest of what is visible in it."""
        if name not in self._used:
            async with self._opening:
                if name not in self._used:
                    index = await self._index(name)
                    digest = await asyncio.to_thread(index.digest_at, self._last_date)
                    await self._recorder.used_corpus(name, show(self._last_date), digest)
                    self._used.add(name)
        return self._held[name]

    def is_dated(self, name: str) -> bool:
        return bool(self._held[name].facts.span) if name in self._held else name in self._replayed

    async def hold(self, names: Iterable[str] | None) -> None:
        """Pin these corpora, or with None all of them. Errors are left until one is used."""
        directory = self._directory
        for name in directory.names() if names is None else names:
            with suppress(Failure):
                # Opening would index a built-in one or migrate an old one, which may go unused.
                if names is not None or (
                    not directory.is_built_in(name)
                    and (await asyncio.to_thread(directory.describe, name))[1] == FORMAT
                ):
                    await self._index(name)

    async def check_resumable(self, own: Recording) -> None:
        """Raise SetupError if a corpus has changed since the finished items used it."""
        advice = "Restore it, or choose another --out."
        await self._check_visible(own, advice)
        for name in await self._differing(own, advice):
            raise SetupError(f"{_left_out(own, name)}, which has changed since. {advice}")

    async def check_replayable(self, replayed: Recording, warn: Callable[[str], None]) -> None:
        """Check the corpora against a recording, and copy its digests. Raises SetupError."""
        advice = "Restore it, or leave out --replay."
        if not self._recorder.offline:
            await self._check_visible(replayed, advice)
        changed = await self._differing(replayed, advice)
        for name in replayed.unrecorded_corpora:
            if name in changed:
                warn(f"{_left_out(replayed, name)}, which has changed since.")
            elif not self._recorder.offline:  # Without --extend, other hits stop the replay.
                warn(f"{_left_out(replayed, name)}, which this release may rank otherwise.")
        for (name, asof), digest in replayed.visible.items():
            self._replayed.add(name)
            await self._recorder.used_corpus(name, asof, digest, new=False)

    async def _check_visible(self, made: Recording, advice: str) -> None:
        for (name, asof), digest in made.visible.items():
            used = f"{made.path.parent} used the corpus {name}"
            index = await self._needed(name, used, advice)
            if await asyncio.to_thread(index.digest_at, parse_instant(asof)) != digest:
                what = f"its documents or vectors up to {asof} have changed"
                raise SetupError(f"{used}, and {what}. {advice}")

    async def _differing(self, made: Recording, advice: str) -> list[str]:
        """The changed corpora of a format 1 recording, which has only a digest of each whole."""
        names, known_by_date = [], {name for name, _ in made.visible}
        for name, digest in made.unrecorded_corpora.items():
            index = await self._needed(name, _left_out(made, name), advice)
            if index.digest != digest and name not in known_by_date:
                names.append(name)
        return names

    async def _needed(self, name: str, why: str, advice: str) -> "Index":
        try:
            return await self._index(name)
        except Failure as failure:
            raise SetupError(f"{why}. {failure.message.rstrip('.')}. {advice}") from None

    async def _index(self, name: str) -> "Index":
        if name not in self._held:
            holding = self._directory.hold(name)
            self._held[name] = await asyncio.to_thread(self._holds.enter_context, holding)
        return self._held[name]


def _left_out(made: Recording, name: str) -> str:
    return f"{made.path.parent} is from 0.1.0 and does not hold the answers of the corpus {name}"
