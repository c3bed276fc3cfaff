"""Which of a SearXNG instance's engines to ask, worked out from the prober's observations."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from toolrooms.engine.clock import Clock
from toolrooms.engine.search.families import Families
from toolrooms.engine.storage.store import Store

SIZE = 8
PER_FAMILY = 2
MARGIN = 0.10
WINDOW_SECONDS = 86400.0
LEAST_PROBES = 5
LEAST_ENGINES = 3
KEPT_PROBES = 500


class Score(NamedTuple):
    hits: int
    probes: int

    @property
    def share(self) -> float:
        return self.hits / self.probes


class SearxngPool:
    def __init__(
        self, instance: str, store: Store | None, clock: Clock, families: Families
    ) -> None:
        self._instance, self._store, self._clock, self._families = instance, store, clock, families
        self._probes: dict[str, list[tuple[float, bool]]] = {}
        self._chosen: list[str] = []
        stored = store.get(("searxng-pool",)) if store else None
        if stored and stored["instance"] == instance:
            self._probes = {name: list(seen) for name, seen in stored["probes"].items()}
            self._chosen = list(stored["chosen"])

    async def record(self, engine: str, hit: bool) -> None:
        now = self._clock.time()
        earlier = [p for p in self._probes.get(engine, ()) if p[0] > now - WINDOW_SECONDS]
        self._probes[engine] = [*earlier, (now, hit)][-KEPT_PROBES:]
        await self._save()

    def scores(self) -> dict[str, Score]:
        """Each engine's record over the last 24 hours."""
        since = self._clock.time() - WINDOW_SECONDS
        recent = {
            name: [hit for at, hit in seen if at > since] for name, seen in self._probes.items()
        }
        return {name: Score(sum(seen), len(seen)) for name, seen in recent.items() if seen}

    def _shares(self) -> dict[str, float]:
        scores = self.scores().items()
        return {name: s.share for name, s in scores if s.probes >= LEAST_PROBES}

    def members(self) -> list[str]:
        """The engines to ask; none if there is too little data, and the instance should choose."""
        shares = self._shares()
        enough = len(shares) >= min(LEAST_ENGINES, len(self._probes))
        return [name for name in self._chosen if name in shares] if enough else []

    async def review(self, candidates: Iterable[str]) -> None:
        """Choose again. Called after a whole round, so that all are judged on the same queries."""
        self._probes = {name: self._probes[name] for name in candidates if name in self._probes}
        self._chosen = choose(
            self._shares(), self._chosen, lambda name: self._families.family(f"searxng/{name}")
        )
        await self._save()

    async def _save(self) -> None:
        if self._store:
            state = {
                "instance": self._instance,
                "probes": dict(self._probes),
                "chosen": self._chosen,
            }
            await self._store.put(("searxng-pool",), state)


def choose(
    shares: Mapping[str, float], sitting: Iterable[str], family: Callable[[str], str]
) -> list[str]:
    """The best engines. A current member is replaced only by one that is better by `MARGIN`."""
    seated = set(sitting)
    order = sorted(shares, key=lambda name: (name not in seated, -shares[name], name))
    pool: list[str] = []
    for name in filter(shares.__getitem__, order):  # Skip engines with no hits.
        kin = [member for member in pool if family(member) == family(name)]
        rivals = kin if len(kin) >= PER_FAMILY else pool if len(pool) >= SIZE else []
        if rivals:
            weakest = min(rivals, key=shares.__getitem__)
            if shares[name] - shares[weakest] < MARGIN - 1e-9:
                continue
            pool.remove(weakest)
        pool.append(name)
    return sorted(pool, key=lambda name: (-shares[name], name))
