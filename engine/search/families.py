"""Grouping engines into families that share an index, by how much their results overlap."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence

from toolrooms.engine.search.fusion import hit_identity
from toolrooms.engine.search_providers.provider import Hit
from toolrooms.engine.storage.store import Store

SAME_FAMILY = 0.6
LEAST_QUERIES = 3
KEPT_QUERIES = 30
RECENT_QUESTIONS = 256
DEPTH = 10
_SHORT_LIST = 5

Pair = tuple[str, str]


class Families:
    def __init__(
        self, store: Store | None, index: Callable[[str], str], learning: bool = True
    ) -> None:
        """`index` gives one name to engines that are known beforehand to share an index."""
        self._store, self._index, self._learning = store, index, learning
        stored = store.items(("engine-overlap",)) if store else []
        self._overlaps: dict[Pair, dict[str, float]] = {
            (first, second): dict(seen) for _, (first, second, seen) in stored
        }
        self._recent: dict[str, dict[str, set[str]]] = {}
        self._heads: dict[str, str] = {}
        self.version = 0
        """Changes whenever the grouping does."""
        self._regroup()

    def observe(self, question: str, rankings: Mapping[str, Sequence[Hit]]) -> None:
        """Compare each engine's links with those that others gave for the same question."""
        if not self._learning:
            return
        digest = _digest(question)
        known = self._recent.setdefault(digest, {})
        if len(self._recent) > RECENT_QUESTIONS:
            del self._recent[next(iter(self._recent))]
        changed = False
        for engine, links in self._links(rankings).items():
            if known.get(engine) != links:
                known[engine] = links
                for other in known.keys() - {engine}:
                    pair = (min(engine, other), max(engine, other))
                    changed |= self._record(pair, digest, overlap(links, known[other]))
        if changed:
            self._regroup()

    def _record(self, pair: Pair, digest: str, share: float) -> bool:
        seen = self._overlaps.setdefault(pair, {})
        if seen.get(digest) == share:
            return False
        seen[digest] = share
        if len(seen) > KEPT_QUERIES:
            del seen[next(iter(seen))]
        if self._store:
            key, record = ("engine-overlap", _digest("\n".join(pair))), (*pair, list(seen.items()))
            self._store.submit(lambda txn: txn.put(key, record))
        return True

    def _regroup(self) -> None:
        heads: dict[str, str] = {}
        for pair, seen in self._overlaps.items():
            if len(seen) >= LEAST_QUERIES and sum(seen.values()) / len(seen) >= SAME_FAMILY - 1e-9:
                kept, lost = sorted(heads.setdefault(engine, engine) for engine in pair)
                heads = {engine: kept if head == lost else head for engine, head in heads.items()}
        if heads != self._heads:
            self._heads = heads
            self.version += 1

    def family(self, engine: str) -> str:
        """The name of an engine's family. All modes of one service are in the same family."""
        engine = self._index(engine)
        return self._heads.get(engine, engine)

    def group(self, engines: Iterable[str]) -> tuple[tuple[str, ...], ...]:
        groups: dict[str, list[str]] = {}
        for engine in dict.fromkeys(engines):
            groups.setdefault(self.family(engine), []).append(engine)
        return tuple(map(tuple, groups.values()))

    def learnt(self) -> tuple[tuple[str, ...], ...]:
        """Every family of more than one engine."""
        return self.group(sorted(self._heads))

    def _links(self, rankings: Mapping[str, Sequence[Hit]]) -> dict[str, set[str]]:
        links: dict[str, set[str]] = {}
        for name, hits in rankings.items():
            for hit in hits:
                for engine in hit.via or (name,):
                    if len(own := links.setdefault(self._index(engine), set())) < DEPTH:
                        own.add(hit_identity(hit))
        return links


def finders(hit: Hit) -> list[str]:
    """The engines that found a hit, with a metasearch replaced by those behind it."""
    behind = {engine.partition("/")[0] for engine in hit.via}
    return [name for name in hit.engines if name.partition(":")[0] not in behind] + list(hit.via)


def overlap(first: set[str], second: set[str]) -> float:
    """The share of the shorter list that is in the other. Very short lists are discounted."""
    shorter, longer = sorted((len(first), len(second)))
    return len(first & second) / min(longer, max(shorter, _SHORT_LIST))


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=12).hexdigest()
